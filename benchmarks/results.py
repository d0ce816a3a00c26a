"""Asking a large hierarchy questions: tangles, pictures and the proof."""

import io
from functools import partial

import numpy as np

import tanglewood as tw
from benchmarks.commands import scratch
from benchmarks.harness import Case, duration, workload
from benchmarks.points import blobs

LEVEL = 0.01


def _kappa(h):
    return tw.tangles.max_linkage(h, scale=0.05)


def _drawn(h, X):
    from matplotlib.figure import Figure

    figure = Figure()
    tw.plot(h, at=LEVEL, ax=figure.subplots())
    figure.savefig(io.BytesIO())


QUESTIONS = {
    "tangles": ("all tangles at a level", 1, lambda h, X: len(tw.tangles.at_level(h, LEVEL))),
    "member": (
        "a membership test",
        1,
        lambda h, X: np.arange(len(h)) in tw.tangles.at_level(h, LEVEL)[0],
    ),
    "kappa": ("one value of κ", 1, lambda h, X: _kappa(h)(np.arange(len(h) // 2))),
    "width": (
        "branch decomposition and width",
        1,
        lambda h, X: _kappa(h).branch_decomposition().width,
    ),
    "max-size": ("cut by `max_size`", 1, lambda h, X: h.cut(max_size=50)),
    "plot": ("dendrogram drawn", 3, _drawn),
    "verify": ("`verify`", 60, tw.verify),
}


def question(ask):
    import dataclasses

    X = blobs(10**6, 2)
    record = tw.from_points(X)._record
    return Case(lambda: ask(tw.Hierarchy(dataclasses.replace(record)), X))  # with nothing cached


for name, (title, seconds, ask) in QUESTIONS.items():
    workload(f"ask-{name}", f"1M points: {title}", partial(question, ask), seconds=seconds)


def report_case(h, **options):
    from benchmarks.report_timing import measure

    path = scratch() / "report.html"

    def remark(_):
        opening, moving = measure(path)
        return (
            f"opens in {duration(opening)} (target 3 s); slowest move {duration(moving)} (100 ms)"
        )

    return Case(lambda: tw.report(h, path, **options), remark=remark)


def report():
    return report_case(tw.from_points(blobs(100_000, 2)))


def tenth_report():
    """The page of a job that has three named cuts and metadata, and gains 1,000 items a run."""
    import pandas as pd

    X, n, h = blobs(100_000, 2), np.arange(100_000), None
    ids = np.char.mod("LM-%06d", n).tolist()
    for stop in range(91_000, 100_001, 1000):
        built = tw.from_points(X[:stop], ids=ids[:stop])
        h = built.named(at=[0.02, 0.01, 0.04], pattern="C{at}-{n}", previous=h)
    metadata = pd.DataFrame({"id": ids, "region": np.char.mod("region %d", n % 6)})
    metadata["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(n // 50, "D")
    return report_case(h, metadata=metadata, date="seen")


workload("report", "100k points: report written", report)
workload("report-changes", "100k points, tenth run of three cuts: report written", tenth_report)
