"""The table of features, where each applies, and the combinations that stop by name.

A new feature gets a row in `FEATURES`, its meaning in `worlds.py`, and its spelling for each
interface in `interfaces.py`.
"""

from collections.abc import Callable
from typing import NamedTuple

ESTIMATORS = ("AgglomerativeClustering", "HDBSCAN", "DBSCAN")
TABLES = ("csv", "parquet")
FILES = (*TABLES, "npy")
ROWS = ("points", "profiles")
MATRICES = ("distances", "similarities")
MEASURED = (*ROWS, *MATRICES)
PACKED = ("bits", "tanimoto")
FLOATS = ("float64", "float32", "float16", "longdouble")


class Case(dict):
    """A value for each feature."""

    __getattr__ = dict.__getitem__

    def __str__(self):
        """Name the values that are not their feature's first."""
        return " ".join(
            f"{name}={value}"
            for name, value in self.items()
            if name in SHAPING or value != FEATURES[name].values[0]
        )


class Feature(NamedTuple):
    values: tuple
    applies: Callable = lambda case, value: True


def switch(applies):
    """A feature that is off, or on where an interface has a way to ask for it."""
    return Feature((False, True), lambda case, is_on: not is_on or applies(case))


def choice(values, applies):
    """A feature whose first value is the default, and whose others apply all alike."""
    return Feature(values, lambda case, value: value == values[0] or applies(case))


def has_kind(case, kind):
    return case.interface not in ESTIMATORS or kind in ("points", "distances")


def has_container(case, container):
    if case.interface == "command" and container not in FILES:
        return False
    if case.interface in ESTIMATORS and container in FILES:
        return False
    if container in ("memmap", "npy"):
        return case.kind in ("points", *MATRICES) or (case.kind, container) == (
            "profiles",
            "memmap",
        )
    if container == "sparse":
        return case.kind not in ("profiles", "pairs")
    return container != "parquet" or case.kind not in MATRICES


def has_dtype(case, dtype):
    if case.kind == "network":
        return dtype == "int64"
    if case.container == "csv":
        return dtype in ("float64", "int64")
    if case.container in ("parquet", "sparse"):
        return dtype not in ("float16", "longdouble")
    return True


def has_cut(case, cut):
    if case.interface == "AgglomerativeClustering":
        return cut in ("at", "n_clusters")
    if case.interface == "HDBSCAN":
        return cut in ("at", "min_size", "stable")
    if case.interface == "DBSCAN":
        return cut == "dbscan"
    if cut == "stable":  # a network's own choice is its communities, which no definition fixes
        return case.kind != "network"
    return cut != "dbscan"


def has_ids(case, ids):
    if case.kind in ("pairs", "network"):
        has_two_parts = case.kind == "pairs" or case.container in ("array", "sparse")
        return ids != "tuples" or has_two_parts
    if case.interface in ESTIMATORS:
        return ids == "positions" or (case.container == "frame" and ids != "tuples")
    if case.container == "npy":
        return ids == "positions" or case.interface == "library"
    return ids != "tuples" or case.container not in FILES


def has_metric(case, metric):
    if metric in PACKED and (case.dtype in FLOATS or case.container == "sparse"):
        return False
    is_spelled = (metric, case.interface) != ("function", "command")
    return metric == "euclidean" or (case.kind == "points" and is_spelled)


def is_listed(case):
    """Tell whether only some pairs have a value."""
    return case.kind not in MEASURED or (case.kind in MATRICES and case.container == "sparse")


def can_skip_rows(case):
    if case.kind == "profiles":
        return True
    return case.kind == "points" and case.dtype in FLOATS


def is_builder(case):
    return case.interface in ("library", "command")


FEATURES = {
    # These five shape a case, and whether a later value applies depends on them alone.
    "interface": Feature(("library", "command", *ESTIMATORS)),
    "kind": Feature((*MEASURED, "pairs", "network"), has_kind),
    "container": Feature(("array", "frame", "sparse", "memmap", *FILES), has_container),
    "dtype": Feature((*FLOATS, "int64", "uint8"), has_dtype),
    "cut": Feature(
        ("at", "several", "n_clusters", "max_size", "min_size", "stable", "dbscan"), has_cut
    ),
    "ids": Feature(("positions", "shuffled", "integers", "text", "tuples"), has_ids),
    "ids_given": switch(
        lambda case: case.interface == "library" or case.kind in ("pairs", "network")
    ),
    "metric": Feature(
        ("euclidean", "manhattan", "cosine", "hamming", "jaccard", "canberra", "function", *PACKED),
        has_metric,
    ),
    "width": choice((3, 20), lambda case: case.kind == "points"),
    "algorithm": choice(
        ("auto", "kd_tree", "all_pairs"),
        lambda case: (case.interface, case.kind) == ("library", "points"),
    ),
    "linkage": choice(
        ("single", "complete", "average", "weighted", "ward"),
        lambda case: case.interface not in ("HDBSCAN", "DBSCAN"),
    ),
    "absent": switch(lambda case: is_builder(case) and case.kind not in ROWS),
    "bipartite": switch(lambda case: case.kind == "network"),
    "min_samples": choice(
        (1, 3),
        lambda case: (
            case.kind in ("points", *MATRICES) and case.interface != "AgglomerativeClustering"
        ),
    ),
    "weights": switch(lambda case: case.interface in ("HDBSCAN", "DBSCAN")),
    "not_compared": switch(can_skip_rows),
    "duplicates": switch(lambda case: True),
    "up_to": switch(lambda case: is_builder(case) and case.kind in ROWS),
    "add_to": switch(lambda case: is_builder(case) and case.kind in (*ROWS, "pairs")),
    "verdicts": switch(lambda case: case.kind == "pairs"),
    "sources": switch(lambda case: case.kind == "pairs"),
    "exclusion": switch(
        lambda case: (
            case.container in TABLES or (case.container, case.interface) == ("npy", "command")
        )
    ),
    "replace": switch(lambda case: case.kind in ROWS and case.container in TABLES),
    # Under "inherited", the command is given only its input and the previous run.
    "names": Feature(
        ("smallest id", "pattern", "previous", "inherited"),
        lambda case, names: (
            names == "smallest id"
            or case.interface == "command"
            or (case.interface == "library" and names != "inherited")
        ),
    ),
    "oldest": switch(is_builder),
    "address": switch(is_builder),
    "saving": Feature(
        ("none", "file", "pickle"),
        lambda case, saving: (
            saving == "none"
            or (case.interface != "DBSCAN" and (saving, case.interface) != ("pickle", "command"))
        ),
    ),
    "dask": switch(
        lambda case: (
            is_builder(case)
            and case.kind not in MATRICES
            and (case.kind != "pairs" or case.container not in ("array", "memmap"))
        )
    ),
}
SHAPING = tuple(FEATURES)[:5]


class Refusal(NamedTuple):
    """Two features that stop together. The manual lists `these`, `those` and `instead`."""

    these: str
    those: str
    instead: str
    holds: Callable
    message: str  # a pattern that the error must hold


def is_ruled(case):
    return case.verdicts or case.sources


def drops_missing(case):
    return case.interface == "HDBSCAN" or case.container in FILES


REFUSALS = [
    Refusal(
        "A linkage other than single",
        "`min_samples`",
        "Use one of the two",
        lambda case: case.linkage != "single" and case.min_samples > 1,
        "min.samples has no meaning",
    ),
    Refusal(
        "Weighted or Ward's linkage",
        "Scored pairs, a network or a sparse matrix",
        "Use complete or average linkage",
        lambda case: case.linkage in ("weighted", "ward") and is_listed(case),
        "needs every pair|--linkage",
    ),
    Refusal(
        "Average linkage without `absent`",
        "Scored pairs or a sparse matrix",
        "Say what a pair that is not listed counts as",
        lambda case: (
            case.linkage == "average"
            and is_listed(case)
            and not (case.absent or case.kind == "network")
        ),
        "needs a value for the pairs that are not listed",
    ),
    Refusal(
        "`absent`",
        "A linkage other than average, or a dense matrix",
        "Leave it out",
        lambda case: case.absent and (case.linkage != "average" or not is_listed(case)),
        "absent",
    ),
    Refusal(
        "A linkage other than single, on scored pairs",
        "`support`, verdicts, `one_per_source`, `add_to` or `combine`",
        "Use single linkage, or build from all the pairs",
        lambda case: (
            case.linkage != "single" and case.kind == "pairs" and (is_ruled(case) or case.add_to)
        ),
        "has no links to support or forbid|cannot be combined or added to|not --add-to",
    ),
    Refusal(
        "Ward's linkage",
        "Similarities, a metric other than Euclidean, or the estimator's `precomputed`",
        "Use average linkage, or `from_matrix` for Euclidean distances",
        lambda case: (
            case.linkage == "ward"
            and (
                case.metric != "euclidean"
                or case.kind == "similarities"
                or (case.kind == "distances" and case.interface in ESTIMATORS)
            )
        ),
        "Ward",
    ),
    Refusal(
        "Stable clusters",
        "Similarities",
        "Cut at a threshold",
        lambda case: case.cut == "stable" and case.kind in ("similarities", "pairs"),
        "needs? distances",
    ),
    Refusal(
        "Stable clusters, or `max_size` without `at`",
        "`up_to`",
        "Build the whole hierarchy",
        lambda case: case.cut in ("stable", "max_size") and case.up_to,
        "up.to",
    ),
    Refusal(
        "A point with a missing value",
        "An array or frame, except in `HDBSCAN`",
        "Drop the row, or read a file with `drop_missing`",
        lambda case: case.not_compared and case.kind == "points" and not drops_missing(case),
        "[Nn]a[Nn]|empty|missing",
    ),
    Refusal(
        "`one_per_source`",
        "Ids of one part",
        "Give each end as a source and an id",
        lambda case: case.sources and case.ids != "tuples",
        "needs to know each record's source",
    ),
    Refusal(
        "Verdicts, or `one_per_source`",
        "`add_to` or `combine`",
        "Build from all the pairs",
        lambda case: is_ruled(case) and case.add_to,
        "cannot be (combined or )?added to",
    ),
    Refusal(
        "Dask",
        "A linkage other than single; `add_to` or `algorithm` for rows; verdicts or sources",
        "Run it on one machine",
        lambda case: (
            case.dask
            and (
                case.linkage != "single"
                or (case.add_to and case.kind in ROWS)
                or case.algorithm != "auto"
                or is_ruled(case)
            )
        ),
        "single linkage|--scheduler|keyword argument '(linkage|absent|add_to|algorithm|same|one_)",
    ),
]


def refusals_of(case):
    return [refusal for refusal in REFUSALS if refusal.holds(case)]


def manual_table():
    """Write the table that the manual shows."""
    rows = [("This", "With", "Instead"), ("---",) * 3, *(refusal[:3] for refusal in REFUSALS)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows).replace(" --- ", "---")
