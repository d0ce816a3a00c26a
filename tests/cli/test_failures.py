"""Bad requests, and runs that are cut short."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tanglewood

PAIRS = "pairs pairs.csv --similarity match_probability"
HOME = {"PYTHONPATH": str(Path(tanglewood.__file__).parents[1])}

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def snapshot():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def start(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, *arguments], env=os.environ | HOME, stderr=subprocess.PIPE, **options
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("points absent.csv", "absent.csv: No such file"),
        ("points points.csv --at x", "--at takes numbers"),
        ("points points.csv --at nan", "--at takes numbers"),
        ("points points.csv --at -1", "negative"),
        ("points points.csv --at 1 --n-clusters 2", "only one of"),
        ("points points.csv --n-clusters 0", "--n-clusters must be"),
        ("points points.csv --n-clusters 999 --save h.tw", "--n-clusters is 999"),
        ("points points.csv --nonsense", "--nonsense"),
        ("points points.csv --columns x,z", "'z', but the columns are id, x, y"),
        ("points points.csv --metric great_circle", "--columns"),
        ("points points.csv --p 3", "--metric minkowski"),
        ("points points.csv --metric minkowski --p 0", "above 0"),
        ("points points.csv --at 1 -o t.csv --sweep T.csv", "would overwrite --sweep"),
        ("points points.csv -o t.csv", "needs a cut"),
        ("points points.csv --at 1 --changes c.csv", "--previous"),
        ("points absent.csv --metric nonsense", "nonsense"),
        ("points absent.csv --at 1 -o t.doc", ".parquet or .xlsx"),
        ("points absent.csv --at 1 -o nowhere/t.csv", "no folder nowhere"),
        ("points points.csv --at 1 -o ./points.csv", "overwrite the input points.csv"),
        ("points points.csv --save link.csv", "overwrite the input points.csv"),
        ("points points.csv --at 1 --previous truth.csv -o truth.csv", "overwrite the input"),
        ("points points.csv --at 1 -o t.csv --summary t.csv", "would overwrite --summary"),
        ("points - --at 1 --previous=-", "only one input"),
        ("pairs pairs.csv", "either --distance"),
        ("pairs pairs.csv --distance match_weight", "--similarity"),
        ("pairs pairs.csv --distance 2 --columns 1,2", "cannot be the score"),
        (f"{PAIRS} --auto", "--auto needs distances"),
        (f"{PAIRS} --truth metadata.csv", "two columns"),
        (f"{PAIRS} --at 0.5 --previous truth.csv --previous-columns who", "'who'"),
        ("profiles profiles_week1.tsv --min-called 95", "share from 0 to 1"),
        ("matrix points.csv", "points.csv"),
        ("network absent.csv --motif trangle", "triangle"),
        ("network absent.csv --motif K4:0", "weight of K4"),
        ("network network.csv --motif '0-1 2-3'", "disconnected"),
        ("points points.csv --previous absent.tw -o t.csv", "error: absent.tw: "),
        ("points points.csv --at 1 --day-first", "dates in --metadata"),
        ("points points.csv --map", "--report"),
        ("points points.csv --up-to -1", "error: --up-to cannot be negative"),
        (f"{PAIRS} --at 0.5 --one-per-source ,", "source"),
        ("cut points.csv --at 1", "not a saved hierarchy"),
        ("export points.csv points.csv", "overwrite"),
    ],
)
def test_a_bad_request_gets_one_message_and_writes_nothing(command, line, message, has_symlinks):
    (Path.symlink_to if has_symlinks else Path.hardlink_to)(Path("link.csv"), "points.csv")
    before = snapshot()
    found = command(line, status=2)
    assert message in found.err.splitlines()[-1]
    assert (found.out, found.err.count("error:"), snapshot()) == ("", 1, before)


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
@pytest.mark.parametrize(
    "line",
    [
        *(f"{name} truth.csv" for name in ("points", "matrix", "profiles", "network")),
        "pairs truth.csv --distance 3",
        "network network.csv --items truth.csv",
        *(f"{PAIRS} --{name} truth.csv" for name in ("items", "add-to", "truth", "metadata")),
    ],
)
def test_no_output_replaces_an_input_under_another_name(command, line, link, has_symlinks):
    if link == "symlink_to" and not has_symlinks:
        pytest.skip("needs symbolic links")
    getattr(Path("link.csv"), link)("truth.csv")
    before = snapshot()
    for option in ("output", "save", "report", "summary", "changes", "sweep", "suspects"):
        outputs = {"report": "r.html", option: "link.csv"}
        given = " ".join(f"--{name} {path}" for name, path in outputs.items())
        found = command(f"{line} --at 1 --previous metadata.csv {given}", status=2)
        assert f"--{option} link.csv would overwrite the input truth.csv" in found.err
    assert snapshot() == before


@posix
@pytest.mark.parametrize(
    ("line", "stream", "mode"),
    [
        ("points - --at 1 -o points.csv", "stdin", "rb"),
        ("points points.csv --at 1", "stdout", "ab"),
        ("matrix distances.tsv --at 1 --summary points.csv", "stdout", "ab"),
    ],
)
def test_a_redirected_file_is_not_replaced(command, line, stream, mode):
    before = snapshot()
    with Path("points.csv").open(mode) as file:
        process = start("-m", "tanglewood", *line.split(), **{stream: file})
        err = process.communicate()[1]
    assert (process.returncode, b"standard" in err, snapshot()) == (2, True, before)


def test_mostly_poor_samples_stop_the_run(command):
    poor = b"id,x,y\na,1,LNF\nb,LNF,1\nc,1,1\n"
    assert "--min-called" in command("profiles - --at 1", status=2, stdin=poor).err


def test_help_loads_no_engine():
    script = (
        "import sys; from tanglewood._cli import run; run(['pairs', '--help']);"
        "sys.exit(' '.join({'numba', 'numpy', 'pandas', 'scipy'} & set(sys.modules)) or 0)"
    )
    process = start("-c", script, stdout=subprocess.PIPE)
    out, err = process.communicate()
    assert (process.returncode, err, b"--similarity" in out) == (0, b"", True)


@posix
@pytest.mark.parametrize("output", ["-o t.csv", "-o t.xlsx", "-o t.parquet", "--save t.tw"])
def test_a_failed_write_leaves_the_earlier_file(command, output):
    import resource

    command(f"{PAIRS} --at 0.5 {output}")
    before, limits = snapshot(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))  # as if the disk were full
    try:
        found = command(f"{PAIRS} --at 0.9 {output}", status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"{output.split()[1]}: File too large" in found.err
    assert snapshot() == before


@posix
def test_a_closed_pipe_is_quiet(command):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(
        "-m", "tanglewood", *PAIRS.split(), "--at", "0.5", "--save", "h.tw", stdout=writer
    )
    os.close(writer)
    err = process.communicate()[1].decode()
    assert process.returncode == 141
    assert all(line.startswith("tanglewood: ") and "error" not in line for line in err.splitlines())
    assert Path("h.tw").exists()


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_during_a_write_leaves_the_earlier_file(command, name):
    number = getattr(signal, name)
    script = (
        "import signal, time, tanglewood._cli as cli; from tanglewood.io import _writing as writing\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def stall(frame, stream, sep):\n"
        "    stream.write(b'half'); stream.flush(); print('writing', flush=True)\n"
        "    time.sleep(60)\n"
        "writing.write_text_table = stall; cli.main()"
    )
    command(f"{PAIRS} --at 0.5 -o t.csv")
    before = snapshot()
    process = start(
        "-c", script, *PAIRS.split(), "--at", "0.9", "-o", "t.csv", stdout=subprocess.PIPE
    )
    assert process.stdout.readline() == b"writing\n"
    process.send_signal(number)
    err = process.communicate()[1]
    if name == "SIGKILL":  # no process can tidy up after this one, so its hidden draft stays
        (draft,) = snapshot().keys() - before.keys()
        assert (draft.name[0], snapshot()) == (".", before | {draft: b"half"})
        assert command(f"{PAIRS} --at 0.9").out.startswith("id,cluster_0.9")
        return
    assert (process.returncode, snapshot()) == (128 + number, before)
    assert err.endswith(b"tanglewood: stopped\n")
