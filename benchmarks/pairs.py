"""Scored pairs in memory."""

import pickle
from functools import partial

import numpy as np
import pandas as pd

import tanglewood as tw
from benchmarks.checks import Forest, in_positions, same_hierarchy, same_table
from benchmarks.harness import Case, cut_in_the_middle, tree_cost, workload

THRESHOLDS = np.linspace(0.05, 0.95, 10).round(2).tolist()


def random_pairs(n_items, n_pairs):
    rng = np.random.default_rng(0)
    return rng.integers(0, n_items, n_pairs), rng.integers(0, n_items, n_pairs), rng.random(n_pairs)


def record_pairs(n_items, n_pairs):
    """Records in small groups, as blocking gives them, with one pair in fifty between groups."""
    rng = np.random.default_rng(1)
    a, b = rng.integers(0, n_items // 5, n_pairs) * 5 + rng.integers(0, 5, (2, n_pairs))
    b[::50] = rng.integers(0, n_items, b[::50].size)
    shuffle = rng.permutation(n_items)
    return shuffle[a], shuffle[b], rng.random(n_pairs)


def as_text(ends, n_items):
    return pd.Series(np.char.mod("rec-%d", np.arange(n_items))).take(ends).reset_index(drop=True)


def ten_million(kind):
    import higra

    a, b, distance = random_pairs(10**6, 10**7)
    if kind == "sparse":
        a, b = a * 1_000_003, b * 1_000_003
    elif kind == "text":
        a, b = as_text(a, 10**6), as_text(b, 10**6)

    def peer():
        ends, ids = (a, b), None
        if kind in ("sparse", "text"):
            codes, ids = pd.factorize(pd.concat(map(pd.Series, ends)))
            ends = np.split(codes, 2)
        return ends, ids, higra.bpt_canonical((*ends, 10**6), distance)

    def agree(h, answer):
        ends, ids, (tree, levels) = answer
        forest = Forest(*(end[tree.mst_edge_map] for end in ends), levels[10**6 :])
        return same_hierarchy(h, in_positions(h, forest, ids))

    def with_tree():
        h = tw.from_pairs(a, b, distance=distance)
        h.tree  # noqa: B018 (it is built on first use)
        return cut_in_the_middle(h)

    if kind == "tree":
        return Case(with_tree, {"higra": peer}, agree)
    name = "higra" if kind == "dense" else "pandas + higra"
    return Case(
        lambda: cut_in_the_middle(tw.from_pairs(a, b, distance=distance)),
        {name: peer},
        agree,
        remark=tree_cost,
    )


workload("pairs", "10M pairs on 1M items", partial(ten_million, "dense"), ratio=8)
workload("pairs-tree", "The same, with the whole tree", partial(ten_million, "tree"), ratio=2)
workload("pairs-sparse-ids", "10M pairs, sparse integer ids", partial(ten_million, "sparse"))
workload("pairs-text-ids", "The same, text ids", partial(ten_million, "text"))


def thresholds():
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n = 2_000_000
    a, b, score = record_pairs(n, 5_000_000)

    def labels(at):
        kept = score >= at
        return connected_components(
            coo_array((score[kept], (a[kept], b[kept])), (n, n)), directed=False
        )[1]

    return Case(
        lambda: tw.from_pairs(a, b, similarity=score, ids=range(n)).table(at=THRESHOLDS),
        {"SciPy, ten calls": lambda: [labels(at) for at in THRESHOLDS]},
        lambda table, columns: same_table(table.set_index("id"), pd.DataFrame(columns).T),
    )


def splink_thresholds():
    from splink import DuckDBAPI
    from splink.internals.clustering import cluster_pairwise_predictions_at_multiple_thresholds

    n = 2_000_000
    a, b, score = record_pairs(n, 5_000_000)
    edges = pd.DataFrame({"id_l": as_text(a, n), "id_r": as_text(b, n), "match_probability": score})
    nodes = pd.DataFrame({"id": as_text(np.arange(n), n)})

    def peer():
        return cluster_pairwise_predictions_at_multiple_thresholds(
            nodes, edges, DuckDBAPI(), "id", match_probability_thresholds=THRESHOLDS
        ).as_pandas_dataframe()

    def agree(*tables):
        return np.array_equal(*(table.set_index("id").sort_index() for table in tables))

    def ours():
        return tw.from_pairs(edges.id_l, edges.id_r, similarity=score, ids=nodes.id).table(
            at=THRESHOLDS
        )

    return Case(ours, {"Splink": peer}, agree)


def support():
    a, b, score = record_pairs(2_000_000, 5_000_000)

    def build(**options):
        return lambda: cut_in_the_middle(tw.from_pairs(a, b, similarity=score, **options))

    return Case(build(support="triangle"), {"our plain linkage": build()}, other_job="no support")


workload("pairs-thresholds", "5M pairs on 2M items, table of 10 thresholds", thresholds, ratio=5)
workload("pairs-splink", "The same, text ids", splink_thresholds)
workload("pairs-support", "The same pairs, triangle support", support, ratio=0.2)


def verdicts():
    a, b, score = record_pairs(2_000_000, 5_000_000)
    judged = np.flatnonzero(a != b)[:: a.size // 12_000][:10_000]
    pairs = list(zip(a[judged].tolist(), b[judged].tolist(), strict=True))
    same = set(np.ravel(pairs[::2]).tolist())
    rules = {"same": pairs[::2], "different": [p for p in pairs[1::2] if not same.issuperset(p)]}
    return Case(
        lambda: cut_in_the_middle(tw.from_pairs(a, b, similarity=score, **rules)),
        {"our plain linkage": lambda: cut_in_the_middle(tw.from_pairs(a, b, similarity=score))},
        other_job="no verdicts",
    )


def one_per_source():
    from splink import DuckDBAPI, Linker, SettingsCreator

    n, sources = 400_000, np.array(["crm", "web", "shop", "mail", "post"])
    a, b, score = record_pairs(n, 1_000_000)
    source = sources[np.random.default_rng(2).integers(0, 5, n)]
    nodes = pd.DataFrame({"source_dataset": source, "unique_id": np.arange(n)})
    ends = [nodes.take(end).reset_index(drop=True) for end in (a, b)]
    edges = ends[0].join(ends[1], lsuffix="_l", rsuffix="_r").assign(match_probability=score)
    edges = edges[edges.source_dataset_l != edges.source_dataset_r]

    def peer():
        database = DuckDBAPI()
        tables = [
            database.register(rows, dataset_display_name=name)
            for name, rows in nodes.groupby("source_dataset")
        ]
        linker = Linker(tables, SettingsCreator("link_only"), log_level="ERROR")
        scored = linker.table_management.register_table_predict(database.register(edges))
        found = linker.clustering.cluster_using_single_best_links(scored, list(sources), 0.5)
        return found.as_pandas_dataframe()

    def ours():
        h = tw.from_pairs(edges, similarity="match_probability", one_per_source=list(sources))
        return h.table(at=0.5)

    def agree(table, found):
        found = found.set_index(found.source_dataset + "-__-" + found.unique_id.astype(str))
        # The peer also lists the records that are in no pair, each of which must be alone.
        unpaired = found.index.difference(table.id).to_series()
        ours = pd.concat([table.set_index("id")["cluster_0.5"], unpaired]).to_frame()
        return same_table(ours, found[["cluster_id"]])

    return Case(ours, {"Splink": peer}, agree)


workload("pairs-verdicts", "The same pairs, 10,000 verdicts", verdicts, ratio=1 / 3)
workload("pairs-sources", "800k pairs from 5 sources, one per source", one_per_source, ratio=10)


def partition_task():
    a, b, score = random_pairs(2_000_000, 20_000_000)
    return Case(partial(tw.from_pairs, a, b, similarity=score, threads=1), remark=pickled_size)


def merge_task():
    a, b, score = (np.split(column, 8) for column in random_pairs(2_000_000, 32_000_000))
    parts = [tw.from_pairs(*ends, similarity=s) for *ends, s in zip(a, b, score, strict=True)]
    return Case(partial(tw.combine, parts, threads=1), remark=pickled_size)


def pickled_size(h):
    return f"sends on {len(pickle.dumps(h)) / 1e6:.0f} MB"


workload("task-partition", "One thread: a partition of 20M pairs on 2M items", partition_task)
workload("task-merge", "One thread: merging 8 forests on 2M items", merge_task)
