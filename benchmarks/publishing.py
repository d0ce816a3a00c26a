"""Writing measured rows into the manual: the full table, the leading rows and their chart."""

import re
import sys
from pathlib import Path

from benchmarks.harness import WORKLOADS

DOCS = Path(__file__).parents[1] / "docs"
HEADER = [
    "| Name | Workload | Ours | Fastest peer | Ratio | Target | Peak MB, ours / peer | Also |",
    "|---|---|--:|---|--:|---|--:|---|",
]
OPENING = """# All benchmarks

`python -m benchmarks --write` makes this page. [Performance](performance.md) has the hardware and
the method. A peer's whole answer is checked against ours, unless its row says "Another job".

"""
LEADING_HEADER = ["| Job | Ours | Fastest peer | Ratio |", "|---|--:|---|--:|"]
LEADING = {
    "points-2d": "Single linkage, 1M points in the plane",
    "start-2d": "The same, timing a whole new process",
    "hdbscan-2d": "HDBSCAN, 500k points in the plane",
    "dbscan": "DBSCAN, 500k points in the plane",
    "ward-2d": "Ward linkage, 50k points in the plane",
    "average-matrix": "Average linkage, a matrix of 10k items",
    "listed-average-1m": "Average linkage, a graph of 1M items",
    "minilm": "60k sentence embeddings, every level",
    "minilm-hnsw": "The same, near-duplicates only",
    "bits-64-perceptual-8": "1M image hashes, within 8 bits",
    "file-yersinia": "Allele profiles, file to table",
    "pairs-tree": "10M scored pairs, with the whole tree",
    "file-pairs": "5M scored pairs, CSV file to table",
    "motif-triangle-enron": "Triangles of the Enron network",
}


def publish(name, cells, kernels):
    """Replace one row, and keep the others. `kernels` are those of each BLAS that it loaded."""
    page = DOCS / "benchmarks.md"
    lines = page.read_text().splitlines()
    known = dict(re.findall(r"^- BLAS of `(.+)`: (.+)$", page.read_text(), re.MULTILINE))
    for owner in kernels.keys() & known.keys():
        if kernels[owner] != known[owner]:
            print(f"{owner} had {known[owner]}: measure the other rows again", file=sys.stderr)
    rows = {row.split("`")[1]: row[2:-2].split(" | ") for row in lines if row.startswith("| `")}
    rows[name] = cells
    table = [as_row(rows[one]) for one in WORKLOADS if one in rows]
    page.write_text(OPENING + "\n".join([*kernel_lines(known | kernels), "", *HEADER, *table, ""]))
    if name in LEADING:
        leading = [[job, *rows[one][2:5]] for one, job in LEADING.items() if one in rows]
        _replace_table(DOCS / "performance.md", leading)
        _draw(leading, DOCS / "images" / "speeds.png")


def kernel_lines(kernels):
    return [f"- BLAS of `{owner}`: {kernel}" for owner, kernel in sorted(kernels.items())]


def as_row(cells):
    return "| " + " | ".join(cells) + " |"


def _replace_table(page, rows):
    before, _, rest = page.read_text().partition(LEADING_HEADER[0])
    table = "\n".join([*LEADING_HEADER, *map(as_row, rows)])
    page.write_text(before + table + "\n\n" + rest.partition("\n\n")[2])


def _draw(rows, path):
    from matplotlib.figure import Figure

    jobs, _, peers, ratios = zip(*rows, strict=True)
    figure = Figure((8.5, 5), layout="constrained")
    ax = figure.subplots()
    bars = ax.barh(jobs, [float(ratio[:-1]) - 1 for ratio in ratios], 0.65, 1, color="#2f6f5e")
    names = [peer.rpartition(",")[0].replace("`", "").split(" sesqui")[0] for peer in peers]
    ax.bar_label(bars, list(map(" ".join, zip(ratios, names, strict=True))), padding=4, fontsize=9)
    ax.set(xscale="log", xlim=(1, 3000), xlabel="Times as fast as the peer, on two cores")
    ax.set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100], [f"{tick}x" for tick in ticks])
    ax.minorticks_off()
    ax.tick_params(left=False)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110, bbox_inches="tight")
