"""The commands, from a file to a file, beside what pandas takes to read the input."""

import contextlib
import io
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.commands import scratch
from benchmarks.growth import RNG, door
from benchmarks.growth.building import hubs, named, square
from benchmarks.growth.duplicates import hash_table
from benchmarks.pairs import as_text
from benchmarks.points import allele_profiles
from tanglewood._cli import run


def command(*words):
    with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.redirect_stdout(said):
        assert (
            run([str(scratch() / word[1:]) if word[0] == "@" else word for word in words]) == 0
        ), said.getvalue()


def keyed(values, names="s{}"):
    return pd.DataFrame(values).add_prefix("c").rename_axis("id").rename(names.format).reset_index()


def points(n):
    return pd.DataFrame({"id": as_text(np.arange(n), n), "x": RNG.random(n), "y": RNG.random(n)})


def pairs(n):
    return pd.DataFrame(dict(zip("abd", named(n), strict=True)))


TABLES = {
    "points": (30_000, points, ["--auto"]),
    "pairs": (30_000, pairs, ["--distance", "d", "--at", "0.1,0.2"]),
    "network": (30_000, lambda n: pd.DataFrame(hubs(n), columns=["source", "target"]), ["--auto"]),
    "matrix": (200, lambda n: keyed(square(RNG.random(n)), "c{}"), ["--at", "0.001"]),
    "profiles": (500, lambda n: keyed(allele_profiles(n, 500, 0.01)), ["--at", "7"]),
}
FORMS = {  # a suffix, and how pandas writes and reads it
    ".csv": (pd.DataFrame.to_csv, pd.read_csv),
    ".quoted.csv": (partial(pd.DataFrame.to_csv, quoting=1, lineterminator="\r\n"), pd.read_csv),
    ".comma.csv": (
        partial(pd.DataFrame.to_csv, sep=";", decimal=","),
        partial(pd.read_csv, sep=";", decimal=","),
    ),
    ".parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
}


def written(make, suffix, n):
    FORMS[suffix][0](make(n), scratch() / f"input{suffix}", index=False)
    return scratch() / f"input{suffix}"


for name, (usual, make, options) in TABLES.items():
    for suffix, (_, read) in FORMS.items():
        door(
            f"command {name} {suffix}",
            usual,
            partial(written, make, suffix),
            lambda path, words=(name, *options): command(*words, str(path), "-o", "@output.csv"),
            is_quadratic=usual < 1000,
            reading=read,
        )


def saved(n):
    path = written(pairs, ".csv", n)
    command(
        "pairs", str(path), "--distance", "d", "--at", "0.1", "--save", "@h.tw", "-o", "@old.csv"
    )
    return path


for words in [
    ("cut", "@h.tw", "--at", "0.1", "-o", "@output.csv"),
    ("cut", "@h.tw", "--at", "0.1", "--previous", "@old.csv", "-o", "@output.csv"),
    ("why", "@h.tw", "rec-1", "rec-2"),
    ("export", "@h.tw", "@links.csv"),
    ("history", "@h.tw", "-o", "@output.csv"),
    ("verify", "@h.tw", "@input.csv"),
]:
    door(
        " ".join(["command", words[0], *(word for word in words if word == "--previous")]),
        30_000,
        saved,
        lambda _, words=words: command(*words),
        reading=pd.read_csv,
    )


def weekly(n):
    """Save all but the newest samples, and write their metadata and a list to leave out."""
    frame = keyed(allele_profiles(n, 500, 0.01))
    frame[: -n // 20].to_csv(scratch() / "old.csv", index=False)
    frame.to_csv(scratch() / "input.csv", index=False)
    frame.id[:9].to_csv(scratch() / "out.csv", index=False)
    facts = {"country": RNG.choice(["PT", "ES"], n), "year": RNG.integers(2001, 2020, n)}
    frame[["id"]].assign(**facts).to_csv(scratch() / "facts.csv", index=False)
    command("profiles", "@old.csv", "--at", "7", "--save", "@old.tw", "-o", "@output.csv")
    command("profiles", "@input.csv", "--at", "7", "--save", "@h.tw", "-o", "@output.csv")
    return scratch() / "input.csv"


def reviewed(n):
    frame = pairs(n)
    frame.to_csv(scratch() / "input.csv", index=False)
    rejected = frame[frame.a != frame.b][: n // 30].drop(columns="d")
    rejected.assign(verdict="different").to_csv(scratch() / "verdicts.csv", index=False)
    return scratch() / "input.csv"


PROFILES, PAIRS = "profiles @input.csv --at 7", "pairs @input.csv --distance d --at 0.1"
for make, usual, line in [
    (weekly, 500, f"{PROFILES} --linkage complete"),
    (weekly, 500, f"{PROFILES} --up-to 9 --save @bounded.tw"),
    (weekly, 500, f"{PROFILES} --add-to @old.tw --previous @old.tw --names C{{n}}"),
    (weekly, 500, f"{PROFILES} --exclude @out.csv"),
    (weekly, 500, f"{PROFILES} --metadata @facts.csv --date year --summary @s.csv"),
    (weekly, 500, f"{PROFILES} --describe country --metadata @facts.csv --report @r.html"),
    (weekly, 500, "near @h.tw @input.csv --within 7"),
    (weekly, 500, "near @h.tw @input.csv --id s3 --k 9"),
    (weekly, 500, "profiles @input.csv --previous @old.tw --moves @m.csv --changes @c.csv"),
    (weekly, 500, f"{PROFILES} --deduplicate"),
    (reviewed, 30_000, f"{PAIRS} --linkage average --absent 1"),
    (reviewed, 30_000, f"{PAIRS} --address --deduplicate"),
    (partial(written, hash_table, ".csv"), 50_000, "points @input.csv --metric bits --at 4"),
    (partial(written, points, ".csv"), 30_000, "points @input.csv --n-clusters 2,3,4"),
    (reviewed, 30_000, f"{PAIRS} --verdicts @verdicts.csv"),
    (reviewed, 30_000, f"{PAIRS} --truth @verdicts.csv --sweep @s.csv"),
    (partial(written, points, ".csv"), 30_000, "points @input.csv --at 0.1 --linkage ward"),
    (
        partial(written, points, ".csv"),
        10_000,
        "points @input.csv --at 0.01 --map --report @r.html",
    ),
]:
    door(
        f"command {line.split()[0]} {line.split('--', 1)[1].replace('@', '')}"[:39],
        usual,
        make,
        lambda _, line=line: command(*line.split(), "-o", "@output.csv"),
        is_quadratic=usual < 1000,
        reading=pd.read_csv,
    )
