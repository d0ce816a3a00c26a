"""Stated limits refuse at once: each case runs in a child that has little memory and CPU time."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import tanglewood as tw

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")

# The caps are set after a warm-up, so that compiling does not count against them.
CHILD = """
import json, resource, sys
import networkx as nx, numpy as np
from scipy import sparse
import tanglewood as tw
from tanglewood import motifs, tangles

def star(n_leaves):
    return np.column_stack([np.zeros(n_leaves, int), np.arange(1, n_leaves + 1)])
def unlinked(n_items):
    return tw.from_pairs([], [], distance=[], ids=range(n_items))
def zeros(*shape, dtype=float):
    return np.broadcast_to(dtype(0), shape)
dense = nx.gnp_random_graph(400, 0.8, seed=0)

def outcome(case):
    try:
        return repr(eval(case))
    except ValueError as error:
        return f"{type(error).__name__}: {error}"

for case in json.loads(sys.argv[1]):
    outcome(case)
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**30,) * 2)
for case in json.loads(sys.argv[2]):
    spent = sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
    resource.setrlimit(resource.RLIMIT_CPU, (int(spent) + 10, resource.RLIM_INFINITY))
    print(json.dumps([case, outcome(case)]), flush=True)
"""
WARM_UP = [
    "unlinked(2)",
    "tw.from_network(star(70_000), 'triangle')",
    "tw.from_network(star(70_000), 'P3')",
    "motifs.pair_weights(star(300), 'P3')",
    "tw.from_network(star(30), 'star8')",
    "tw.from_network(nx.complete_graph(24), 'K20')",
    "tw.from_network(nx.complete_graph(9), ['C7', 'K8'])",
]
ITEMS = "TooLargeError: 2,000,000,000 items are more than the limit"
MEMORY = r"TooLargeError: .* needs about [\d,.]+ GB of memory"
CASES = {
    "tw.from_points(zeros(2 * 10**9))": ITEMS,
    "unlinked(2 * 10**9)": ITEMS,
    "tw.from_matrix(sparse.coo_array((2 * 10**9,) * 2))": ITEMS,
    "tw.from_network(sparse.coo_array((2 * 10**9,) * 2))": ITEMS,
    "tw.from_profiles(zeros(2 * 10**9, 3, dtype=np.int8))": ITEMS,
    "tw.from_points(zeros(10**8, 3))": MEMORY,
    "tw.from_points(sparse.coo_array((10**5, 10**6)), metric='chebyshev')": MEMORY,
    "tw.from_points(sparse.coo_array((10**5, 10**6))).links.level.size": "99999$",
    "unlinked(9 * 10**8)": MEMORY,
    "tw.from_matrix(sparse.coo_array((9 * 10**8,) * 2))": MEMORY,
    "tw.from_network(sparse.coo_array((9 * 10**8,) * 2))": MEMORY,
    "tw.from_matrix(zeros(70_000, 70_000))": MEMORY,
    "tw.from_profiles(zeros(10**6, 10**5, dtype=np.int8))": MEMORY,
    "unlinked(70_000).to_ultrametric()": "TooLargeError: .* needs about 39.2 GB",
    "motifs.pair_weights(star(70_000), 'P3', max_seconds=None)": MEMORY,
    "tw.from_network(star(3), 'K999999999')": ".*limit",
    "tw.from_network(star(3), '0-1-2-3-4-5-6-7-8-9-10-11-12-2')": ".*limit is 12",
    "tw.from_network(star(3), nx.grid_2d_graph(30, 30))": ".*limit",
    "motifs.audit(nx.connected_components, max_vertices=8)": "TooLargeError: .*limit is 7",
    "tw.from_network(nx.complete_graph(70), 'K20')": "TooLargeError: .*overflow",
    "tw.from_network(star(30_000), 'star8')": "TooLargeError: .*overflow",
    "tw.from_network(dense, 'C7')": "TooLargeError: .*max_seconds",
    "tw.from_network(dense, 'K12')": "TooLargeError: .*max_seconds",
    "tangles.Connectivity(range(60), len).tangles(1)": "TooLargeError",
    "tw.load('packed.tw')": "TooLargeError: .*over 100 times its size",
    "tw.load('large.tw')": MEMORY,
    # These fit only because nothing is stored for each pair of leaves.
    "tw.from_network(star(50_000), 'triangle').links.level.size": "0$",
    "int(tw.from_network(star(70_000), 'P3').links.level.sum()) // 2": "2449965000$",
}


def write_archive(path, real_bytes, claimed_bytes):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("level.npy", bytes(real_bytes))
        archive.getinfo("level.npy").file_size = claimed_bytes


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    write_archive(folder / "packed.tw", 1000, 10**12)
    with (folder / "large.tw").open("wb") as stream:
        stream.write(b"PK")
        stream.seek(10**9)  # a hole, which takes no room on the disk
        write_archive(stream, 1000, 9 * 10**10)
    command = [sys.executable, "-c", CHILD, json.dumps(WARM_UP), json.dumps(list(CASES))]
    search_path = {"PYTHONPATH": str(Path(tw.__file__).parents[1])}
    done = subprocess.run(
        command, cwd=folder, env=os.environ | search_path, capture_output=True, text=True
    )
    found = dict(map(json.loads, done.stdout.splitlines()))
    return lambda case: found.get(case, f"the child ended with {done.returncode}: {done.stderr}")


@pytest.mark.parametrize(("case", "expected"), CASES.items(), ids=CASES)
def test_under_caps_on_memory_and_time(outcomes, case, expected):
    assert re.match(expected, outcomes(case)), outcomes(case)
