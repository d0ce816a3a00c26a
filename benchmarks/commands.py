"""Whole processes, from a file to a table."""

import atexit
import io
import pickle
import shutil
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from benchmarks.checks import same_table
from benchmarks.harness import DATA, Case, command, process, workload
from benchmarks.points import allele_profiles, same_as_quitefast

README_EXAMPLE = ["points", Path(__file__).parents[1] / "examples/points.csv", "--at", "0.5"]
YERSINIA = DATA / "profiles/yersinia_cgmlst.tsv.gz"
YERSINIA_CLUSTERS = {0: 3776, 2: 2772, 5: 2137, 10: 1789, 20: 1336, 50: 834, 100: 640, 200: 528}
YERSINIA_AT = ",".join(map(str, reversed(YERSINIA_CLUSTERS)))

PANDAS_AND_SCIPY = f"""
import sys, numpy, pandas
from scipy.cluster.hierarchy import fcluster, linkage
calls = pandas.read_csv(sys.argv[1], sep="\\t", index_col=0)
Z = linkage(numpy.ascontiguousarray(calls, float), "single", "hamming")
cuts = {{t: fcluster(Z, (t + 0.5) / calls.shape[1], "distance") for t in ({YERSINIA_AT})}}
pandas.DataFrame(cuts, calls.index).to_csv(sys.stdout)
"""
PAIRS_WITH_SCIPY = """
import sys, numpy, pandas
from scipy.sparse import coo_array, csgraph
pairs = pandas.read_csv(sys.argv[1], engine="pyarrow")
ends, ids = pandas.factorize(pandas.concat([pairs.a, pairs.b]))
a, b = ends.reshape(2, -1)[:, pairs.score >= 0.5]
graph = coo_array((numpy.ones(a.size), (a, b)), (len(ids), len(ids)))
pandas.Series(csgraph.connected_components(graph, directed=False)[1], ids).to_csv(sys.stdout)
"""
READ_PARQUET = """
import pathlib, sys, pyarrow.parquet
for part in pathlib.Path(sys.argv[1]).iterdir():
    for batch in pyarrow.parquet.ParquetFile(part).iter_batches(1 << 20): pass
"""


@cache
def scratch():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


def first_run():
    return command(*README_EXAMPLE, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch()))


def fresh_process():
    np.save(scratch() / "X.npy", np.random.default_rng(0).standard_normal((10**6, 2)))
    points = f"numpy.load({str(scratch() / 'X.npy')!r})"
    ours = f"import numpy, tanglewood; answer = tanglewood.from_points({points}); answer.cut(at=1)"
    peer = f"import numpy, quitefastmst; answer = quitefastmst.mst_euclid({points})"

    def answer_of(program):
        """Run it once more, untimed, to hand its answer over."""
        path = scratch() / "answer.pickle"
        saving = f"import pickle; out = open({str(path)!r}, 'wb'); pickle.dump(answer, out)"
        process(sys.executable, "-c", f"{program}; {saving}; out.close()")
        return pickle.loads(path.read_bytes())

    return Case(
        partial(process, sys.executable, "-c", ours),
        {"quitefastmst": partial(process, sys.executable, "-c", peer)},
        lambda *_: same_as_quitefast(answer_of(ours), answer_of(peer)),
    )


workload(
    "start-import",
    "`import tanglewood`",
    lambda: Case(lambda: process(sys.executable, "-c", "import tanglewood")),
    seconds=0.3,
)
workload("start-help", "`tanglewood --help`", lambda: Case(lambda: command("--help")), seconds=0.6)
workload(
    "start-example",
    "The README's example",
    lambda: Case(lambda: command(*README_EXAMPLE)),
    seconds=2,
)
workload("start-first", "The same, first run ever", lambda: Case(first_run), seconds=20)
workload("start-2d", "2-D, 1M, in a new process", fresh_process, ratio=2)

ONE_LINE = "import numba; numba.njit(lambda x: x + 1)(1)"
FIRST_CALLS = {
    "2d": ("200k points in the plane", "from_points(random((200_000, 2))).cut(at=1)"),
    "wide": ("5,000 x 64 points", "from_points(random((5000, 64))).cut(at=1)"),
    "ward": ("Ward, 20k x 2", "from_points(random((20_000, 2)), linkage='ward')"),
    "average": ("average, 20k x 2", "from_points(random((20_000, 2)), linkage='average')"),
    "bounded": ("5,000 x 64, `up_to`", "from_points(random((5000, 64)), up_to=2)"),
    "near": ("20k x 2, then `near`", "from_points(X := random((20_000, 2))).near(X, X, k=3)"),
    "dbscan": ("DBSCAN, 20k x 2", "sklearn.DBSCAN(0.01).fit(random((20_000, 2)))"),
    "profiles": ("profiles", "from_profiles((random((2000, 300)) * 3 + 1).astype(int))"),
    "verdicts": ("verdicts", "from_pairs([0, 1], [1, 2], distance=[1, 2], different=[(0, 2)])"),
    "communities": ("communities", "communities((random((9000, 2)) * 900).astype(int))"),
}


def first_call(call):
    module = "tanglewood" + ".sklearn" * call.startswith("sklearn")
    program = f"from numpy.random import random; import {module}; tanglewood.{call}"

    def ours():
        return process(
            sys.executable, "-c", program, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch())
        )

    peers = {"numba compiling one line": lambda: process(sys.executable, "-c", ONE_LINE)}
    return Case(ours, peers, other_job="it only compiles")


for name, (title, call) in FIRST_CALLS.items():
    target = 1 / 4 if name == "2d" else None
    workload(f"first-{name}", f"First run ever: {title}", partial(first_call, call), ratio=target)


def printed_table(finished):
    return pd.read_csv(io.StringIO(finished.output), index_col=0)


def printed_clusters(finished):
    return printed_table(finished).filter(like="cluster_")


def components(distances, thresholds):
    """Give the single-linkage clusters of a square frame of distances, at each threshold."""
    cuts = {at: connected_components(distances.to_numpy() <= at)[1] for at in thresholds}
    return pd.DataFrame(cuts, distances.index)


def yersinia_distances():
    """Count the loci at which both samples have a call, and differ. A missing call is 0."""
    calls = pd.read_csv(YERSINIA, sep="\t", index_col=0)
    alleles = np.ascontiguousarray(calls, np.int32)
    is_called = alleles > 0
    rows = [((alleles != own) & is_called & (own > 0)).sum(axis=1) for own in alleles]
    return pd.DataFrame(np.array(rows), calls.index, calls.index)


def yersinia():
    def agree(finished, _):
        ours, thresholds = printed_clusters(finished), sorted(YERSINIA_CLUSTERS, reverse=True)
        has_known_counts = ours.nunique().tolist() == [YERSINIA_CLUSTERS[at] for at in thresholds]
        return has_known_counts and same_table(ours, components(yersinia_distances(), thresholds))

    return Case(
        lambda: command("profiles", YERSINIA, "--min-called", 0, "--at", YERSINIA_AT),
        {"pandas + SciPy": lambda: process(sys.executable, "-c", PANDAS_AND_SCIPY, YERSINIA)},
        agree,
        other_job="it counts a missing call as an allele, so ours is checked by a literal count",
    )


def listeria():
    """The peer, a typing tool, only writes the distances; clustering them is left out."""
    path, folder = scratch() / "alleles.tsv", scratch() / "dists"
    calls = pd.read_csv(DATA / "profiles/listeria_alleles.tsv.gz", sep="\t", dtype=str)
    calls.to_csv(path, sep="\t", index=False)

    def agree(finished, _):
        distances = pd.read_csv(folder / "results.text", sep="\t", index_col=0)
        return same_table(printed_clusters(finished), components(distances, [7]))

    options = ["-o", folder, "-d", "hamming", "-p", 2, "--skip", "--force"]
    peer = partial(process, "profile_dists", "-q", path, "-r", path, *options)
    ours = partial(command, "profiles", path, "--min-called", 0, "--at", 7)
    return Case(
        ours,
        {"profile_dists": peer},
        agree,
        other_job="only the distances, whose clusters are checked",
    )


def yersinia_matrix():
    path, folder = scratch() / "matrix.tsv", scratch() / "gas"
    yersinia_distances().to_csv(path, sep="\t")

    def agree(finished, _):
        theirs = pd.read_csv(folder / "clusters.text", sep="\t", index_col=0).filter(like="level_")
        return same_table(printed_clusters(finished), theirs)

    options = ["-m", "single", "-f", "-i", path, "-t", YERSINIA_AT, "-o", folder]
    peers = {"gas mcluster": partial(process, "gas", "mcluster", *options)}
    return Case(partial(command, "matrix", path, "--at", YERSINIA_AT), peers, agree)


def write_rows(path, header, blocks):
    import pyarrow
    import pyarrow.csv

    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
    with path.open("wb") as stream:
        stream.write("\t".join(header).encode() + b"\n")
        for block in blocks:
            pyarrow.csv.write_csv(pyarrow.table(list(block.T), header), stream, options)
    return path


def many_profiles():
    rows = np.column_stack([np.arange(50_000, dtype=np.int32), allele_profiles(50_000, 3000, 0.01)])
    header = ["sample", *(f"locus{at}" for at in range(3000))]
    path = write_rows(scratch() / "profiles.tsv", header, np.array_split(rows, 10))
    return Case(lambda: command("profiles", path, "--at", "4,7,15"))


def matrix_blocks(n):
    x, y = np.random.default_rng(0).integers(0, 400, (2, n), np.int16)
    for top in range(0, n, 2000):
        yield top, abs(x[top : top + 2000, None] - x) + abs(y[top : top + 2000, None] - y)


def text_matrix():
    blocks = (
        np.column_stack([np.arange(top, top + len(block), dtype=np.int16), block])
        for top, block in matrix_blocks(30_000)
    )
    path = write_rows(scratch() / "matrix.tsv", ["id", *map(str, range(30_000))], blocks)
    return Case(lambda: command("matrix", path, "--at", 2))


def mapped_matrix():
    import tracemalloc

    import tanglewood as tw

    matrix = np.lib.format.open_memmap(scratch() / "D.npy", "w+", np.float32, (30_000, 30_000))
    for top, block in matrix_blocks(30_000):
        matrix[top : top + len(block)] = block

    def own_memory(_):
        tracemalloc.start()
        tw.from_matrix(matrix)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return f"allocates at most {peak / 2**20:,.0f} MB"

    return Case(lambda: tw.from_matrix(matrix).cut(at=2), remark=own_memory)


def parquet_pairs(is_text):
    import pyarrow
    import pyarrow.compute
    import pyarrow.parquet

    rng, folder = np.random.default_rng(0), scratch() / "parts"
    folder.mkdir()
    for part in range(40):
        ends = [pyarrow.array(end) for end in rng.integers(0, 5 * 10**6, (2, 5 * 10**6))]
        if is_text:
            ends = [
                pyarrow.compute.binary_join_element_wise("rec", end.cast("string"), "-")
                for end in ends
            ]
        table = pyarrow.table([*ends, rng.random(5 * 10**6)], ["a", "b", "score"])
        pyarrow.parquet.write_table(table, folder / f"{part}.parquet")
    options = ["--similarity", "score", "--at", 0.99, "-o", scratch() / "clusters.parquet"]
    reading = {"only reading them": lambda: process(sys.executable, "-c", READ_PARQUET, folder)}
    return Case(lambda: command("pairs", folder, *options), reading, other_job="it only reads")


def pairs_in_csv():
    from benchmarks.pairs import as_text, record_pairs

    a, b, score = record_pairs(2_000_000, 5_000_000)
    ends = {"a": as_text(a, 2_000_000), "b": as_text(b, 2_000_000)}
    pd.DataFrame(ends | {"score": score}).to_csv(path := scratch() / "pairs.csv", index=False)

    def agree(*finished):
        return same_table(*map(printed_table, finished))

    peer = {"pandas + SciPy": lambda: process(sys.executable, "-c", PAIRS_WITH_SCIPY, path)}
    ours = partial(command, "pairs", path, "--similarity", "score", "--at", 0.5)
    return Case(ours, peer, agree, least_runs=9)


workload("file-pairs", "5M pairs of text ids in CSV, file to table", pairs_in_csv, ratio=2.4)
workload("file-yersinia", "Yersinia profiles, file to table", yersinia, ratio=6)
workload("file-listeria", "Listeria profiles, file to table", listeria, ratio=2)
workload("file-matrix", "Yersinia matrix as TSV, 8 thresholds", yersinia_matrix, ratio=5)
workload("large-profiles", "50,000 x 3,000 profiles, file to table", many_profiles, seconds=60)
workload("large-text-matrix", "30,000 x 30,000 TSV, file to table", text_matrix)
workload("large-mapped-matrix", "30,000 x 30,000 float32, memory-mapped", mapped_matrix)
workload(
    "large-pairs", "200M Parquet pairs on 5M integer ids", partial(parquet_pairs, False), seconds=30
)
workload("large-pairs-text", "The same, text ids", partial(parquet_pairs, True))
