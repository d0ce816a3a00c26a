"""Running a case through the library, the estimators and the command."""

import contextlib
import io
import itertools
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from scipy import sparse

import tanglewood as tw
from tanglewood._cli import run
from tests.combinations.features import FILES, MATRICES, PACKED, ROWS, Case
from tests.combinations.worlds import MAX_SIZE, MIN_SIZE, SOURCES, longest_gap

PATTERN = "C{at}-{n}"
NOT_INHERITED = ("--items", "--add-to", "--scheduler")


def text_of(one):
    return "-__-".join(map(str, one)) if isinstance(one, tuple) else str(one)


class Outcome(NamedTuple):
    """What a run gave. Ids are text, as a file has them."""

    tables: list  # for each cut, a mapping of id to its cluster's name or label, or to None
    h: Any = None
    data: Any = None  # as `verify` takes it
    labels: Any = None  # of the first cut, by id, where the interface numbers the clusters
    summary: Any = None
    files: tuple = ()  # the command's input


def columns_of(table):
    names = [name for name in table if name.startswith("cluster")]
    ids = list(map(text_of, table["id"]))
    cells = (table[name].astype(object) for name in names)
    columns = [
        {
            one: None if pd.isna(name) or name == "" else text_of(name)
            for one, name in zip(ids, column, strict=True)
        }
        for column in cells
    ]
    if "address" in table:  # the cuts come loosest first
        assert table["address"].fillna("").tolist() == [
            ".".join(itertools.takewhile(bool, (column[one] for column in columns))) for one in ids
        ]
    return columns


def pair_frame(pairs, dtype=None):
    """Put pairs under the names that Splink gives them."""
    columns = {}
    for end, side in enumerate("lr"):
        ends = [pair[end] for pair in pairs]
        if ends and isinstance(ends[0], tuple):
            columns[f"source_dataset_{side}"], ends = ([one[at] for one in ends] for at in (0, 1))
        columns[f"unique_id_{side}"] = ends
    return pd.DataFrame(
        columns | ({"score": np.array([pair[2] for pair in pairs], dtype)} if dtype else {})
    )


def id_frame(ids):
    is_sourced = isinstance(ids[0], tuple)
    return pd.DataFrame(ids, columns=["source_dataset", "unique_id"] if is_sourced else ["id"])


def edges_of(world):
    """Give a network's edges as a user has them: without their sides."""
    if world.case.bipartite:
        return [(a[1], b[1], 1) for a, b, _ in map(sorted_ends, world.pairs)]
    return world.pairs


def sorted_ends(pair):
    return *sorted(pair[:2]), pair[2]


def as_frame(world, labels):
    case = world.case
    if world.pairs is not None:
        return pair_frame(edges_of(world), case.dtype if case.kind == "pairs" else None)
    index = None if labels is None else pd.Index(labels, tupleize_cols=False)
    names = [
        f"{'locus' if case.kind == 'profiles' else 'x'}{at}" for at in range(world.values.shape[1])
    ]
    return pd.DataFrame(world.values, index, index if case.kind in MATRICES else names)


def written(world, path, labels):
    """Save the input in its container, and give the file's name."""
    case, path = world.case, f"{path}.{world.case.container}"
    if case.container in ("npy", "memmap"):
        np.save(path := path.replace("memmap", "npy"), world.values)
        return path
    frame = as_frame(world, list(range(len(world.ids))) if labels is None else labels)
    if world.pairs is None:
        frame = frame.set_axis(list(map(str, frame.columns)), axis=1).reset_index(names="id")
    getattr(frame, f"to_{case.container}")(path, index=False)
    return path


class Input(NamedTuple):
    data: Any
    ids: Any  # what the builder must be told
    paths: tuple = ()


def input_of(world, name):
    """Put the input in its container. Ids that are given overrule labels in another order."""
    case, ids = world.case, world.ids
    own = None if ids == list(range(len(ids))) else ids
    holds_ids = case.container in ("frame", "csv", "parquet") or (
        world.pairs is not None and case.container != "sparse"
    )
    given = ids if case.ids_given else None if holds_ids else own
    labels = own and own[::-1] if case.ids_given and not case.exclusion else own
    if case.container in FILES:
        paths = [written(world, name, labels)]
        if case.replace:  # an earlier file has three of the ids, with the rows of others
            paths.insert(0, written(world.taken([3, 4, 5]), f"stale_{name}", (labels or ids)[:3]))
        return Input(None if case.interface == "command" else read(world, paths), given, paths)
    if case.container == "memmap":
        return Input(np.load(written(world, name, None), mmap_mode="r"), given)
    if case.container == "frame":
        return Input(as_frame(world, labels), given)
    if case.kind == "pairs":
        a, b, scores = zip(*world.pairs, strict=True)
        return Input((list(a), list(b), np.array(scores, case.dtype)), given)
    if case.kind != "network":
        wrap = sparse.csr_array if case.container == "sparse" else np.array
        return Input(wrap(world.values), given)
    if case.container == "array":
        return Input([pair[:2] for pair in edges_of(world)], given)
    if case.bipartite:
        rows, columns = ([one for one in ids if one[0] == side] for side in (0, 1))
        cells = [(rows.index(a), columns.index(b)) for a, b, _ in map(sorted_ends, world.pairs)]
        return Input(sparse.coo_array((np.ones(len(cells)), np.transpose(cells))), rows + columns)
    ends = tuple([ids.index(pair[end]) for pair in world.pairs] for end in (0, 1))
    return Input(sparse.coo_array((np.ones(len(world.pairs)), ends), (len(ids),) * 2), given)


def read(world, paths):
    case = world.case
    options = {"exclude": world.excluded} if case.exclusion else {}
    options |= {"replace": True} if case.replace else {}
    if case.kind == "points":
        metric = case.metric if case.metric in PACKED else None
        return tw.io.read_points(*paths, metric=metric, drop_missing=case.not_compared, **options)
    options |= {"bipartite": True} if case.bipartite else {}
    if case.kind == "pairs":
        options["similarity"] = "score"
    return getattr(tw.io, f"read_{'matrix' if case.kind in MATRICES else case.kind}")(
        *paths, **options
    )


def metric_of(case):
    return longest_gap if case.metric == "function" else case.metric


def earlier_and_later(world):
    """Split off what an earlier run had. Old pairs are not given again, but old rows are."""
    if world.pairs is None:
        return world.taken(range(len(world.ids) - 5)), world
    old, new = world.taken(range(len(world.ids))), world.taken(range(len(world.ids)))
    old.case = new.case = Case(world.case, ids_given=True) if world.case.verdicts else world.case
    old.pairs, new.pairs = world.pairs[::2], world.pairs[1::2]
    return old, new


def build(world, expected, name, client, add_to=None):
    """Call a builder, and give its result and its data."""
    case, (data, ids, _) = world.case, input_of(world, name)
    if case.exclusion and ids is not None:
        ids = [one for one in ids if one not in world.excluded]
    options = {"ids": ids} | ({"client": client} if case.dask else {})
    options |= {"add_to": add_to} if add_to else {}
    options |= {"up_to": expected.up_to} if case.up_to else {}
    options |= {"linkage": case.linkage} if case.linkage != "single" else {}
    options |= {"absent": world.absent} if case.absent else {}
    options |= {"omega": "C4", "bipartite": True} if case.bipartite else {}
    options |= {"min_samples": case.min_samples} if case.min_samples > 1 else {}
    options |= {"algorithm": case.algorithm} if case.algorithm != "auto" else {}
    home = tw.distributed if case.dask else tw
    if case.kind == "points":
        return home.from_points(data, metric=metric_of(case), **options), data
    if case.kind in MATRICES:
        return tw.from_matrix(data, similarity=world.sign < 0, **options), data
    if case.kind != "pairs":
        return getattr(home, f"from_{case.kind}")(data, **options), data
    kept = world.without_excluded()
    options |= {"same": kept.same, "different": kept.different} if case.verdicts else {}
    options |= {"one_per_source": [SOURCES[0]]} if case.sources else {}
    if isinstance(data, tuple):
        return tw.from_pairs(*data[:2], similarity=data[2], **options), data
    if case.dask and case.container == "frame":
        ends = ([name for name in data if name.endswith(side)] for side in ("_l", "_r"))
        parts = dd.from_pandas(data, npartitions=2)
        ends = [names if len(names) > 1 else names[0] for names in ends]
        return home.from_pairs(parts, *ends, similarity="score", **options), data
    return home.from_pairs(data, similarity="score", **options), data


def saved_copy(h, case):
    if case.saving == "file":
        h.save("copy.tw")
        return tw.load("copy.tw")
    return pickle.loads(pickle.dumps(h)) if case.saving == "pickle" else h


def cut_options(expected):
    cut = expected.case.cut
    if cut in ("n_clusters", "max_size"):
        return {cut: expected.n_clusters if cut == "n_clusters" else MAX_SIZE}
    if cut == "stable":
        return {}
    return {"at": expected.thresholds} | ({"min_size": MIN_SIZE} if cut == "min_size" else {})


def by_id(ids, labels):
    return {
        text_of(one): None if label < 0 else int(label)
        for one, label in zip(ids, labels, strict=True)
    }


def through_library(world, expected, client):
    case, where = world.case, cut_options(expected)
    if not case.add_to:
        h, data = build(world, expected, "input", client)
    else:
        old, new = earlier_and_later(world)
        earlier, _ = build(old, expected, "old", client)
        h, data = build(new, expected, "input", client, earlier if case.kind in ROWS else None)
        if case.kind == "pairs":
            h, data = tw.combine([earlier, h]), input_of(world, "whole").data
    if case.cut == "stable":
        labels = where["labels"] = h.stable_clusters(min_size=MIN_SIZE)
    else:
        labels = h.cut(**where | ({"at": expected.at} if "at" in where else {}))
    rules = {"on_merge": "oldest"} if case.oldest else {}
    named = h.named(**where, **rules, pattern=None if case.names == "smallest id" else PATTERN)
    if case.names == "previous":
        named = h.named(**where, previous=saved_copy(named, case))
    h = saved_copy(named, case)
    labels = by_id(h.ids, labels) if case.names == "smallest id" else None
    return Outcome(columns_of(h.table(address=case.address)), h, data, labels)


def through_estimator(world, expected, client):
    case, X = world.case, input_of(world, "input").data
    options = {"metric": "precomputed" if case.kind in MATRICES else metric_of(case)}
    if case.interface == "AgglomerativeClustering":
        by_count = case.cut == "n_clusters"
        options |= {
            "n_clusters": expected.n_clusters if by_count else None,
            "linkage": case.linkage,
        }
        options["distance_threshold"] = None if by_count else expected.at
        model = tw.sklearn.AgglomerativeClustering(**options).fit(X)
    elif case.interface == "DBSCAN":
        model = tw.sklearn.DBSCAN(expected.at, min_samples=case.min_samples, **options)
        model.fit(X, sample_weight=world.weights)
    else:
        model = tw.sklearn.HDBSCAN(MIN_SIZE, case.min_samples, **options)
        model.fit(X, sample_weight=world.weights)
    model = pickle.loads(pickle.dumps(model)) if case.saving == "pickle" else model
    labels = model.labels_
    if case.interface == "HDBSCAN" and case.cut != "stable":
        labels = model.dbscan_clustering(expected.at, MIN_SIZE if case.cut == "min_size" else 1)
    table = by_id(world.ids, labels)
    if case.interface == "DBSCAN":
        return Outcome([table])
    is_numbered = not (case.weights and case.cut == "at")  # lone repeats would take numbers too
    return Outcome([table], saved_copy(model.hierarchy_, case), X, table if is_numbered else None)


def command(*words):
    """Run the command in this process, and give what it prints. A failure is a ValueError."""
    out, err = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = run(list(map(str, words)))
    if status:
        raise ValueError(f"status {status}: {err.getvalue().splitlines()[-1]}")
    return out.buffer.getvalue().decode()


def text_table(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def building_words(world, expected, name, client):
    case, (_, ids, paths) = world.case, input_of(world, name)
    words = ["matrix" if case.kind in MATRICES else case.kind, *paths]
    words += {
        "points": ["--metric", case.metric],
        "similarities": ["--similarity"],
        "pairs": ["--similarity", "score"],
    }.get(case.kind, [])
    words += ["--drop-missing"] if case.not_compared and case.kind == "points" else []
    words += ["--linkage", case.linkage] if case.linkage != "single" else []
    words += ["--absent", world.absent] if case.absent else []
    words += ["--replace"] if case.replace else []
    words += ["--bipartite"] if case.bipartite else []
    words += ["--up-to", expected.up_to] if case.up_to else []
    words += ["--scheduler", client.scheduler.address] if case.dask else []
    words += ["--one-per-source", SOURCES[0]] if case.sources else []
    if case.kind in ("points", *MATRICES):
        words += ["--min-samples", case.min_samples]
    if case.ids_given:
        id_frame(ids).to_csv("items.csv", index=False)
        words += ["--items", "items.csv"]
    if case.exclusion:
        id_frame(world.excluded).to_csv("erased.csv", index=False)
        words += ["--exclude", "erased.csv"]
    if case.verdicts:
        verdicts = ["same"] * len(world.same) + ["different"] * len(world.different)
        frame = pair_frame([*world.same, *world.different]).assign(verdict=verdicts)
        frame.to_csv("verdicts.csv", index=False)
        words += ["--verdicts", "verdicts.csv"]
    return words


def through_command(world, expected, client):
    case, cut = world.case, []
    for name, value in cut_options(expected).items():
        cut += [f"--{name.replace('_', '-')}={','.join(map(str, np.atleast_1d(value)))}"]
    cut += ["--auto", "--min-size", MIN_SIZE] if case.cut == "stable" else []
    files, adding = [], []
    if case.add_to:
        old, world = earlier_and_later(world)
        words = building_words(old, expected, "old", client)
        command(*words, "--save", "old.tw")
        files, adding = words[1:2] if case.kind == "pairs" else [], ["--add-to", "old.tw"]
    words = [*building_words(world, expected, "input", client), *adding]
    naming = [] if case.names == "smallest id" else ["--names", PATTERN]
    naming += ["--on-merge", "oldest"] if case.oldest else []
    paths = words[1 : 2 + case.replace]
    if case.names in ("previous", "inherited"):
        command(*words, *cut, *naming, "--save", "previous.tw")
        naming = ["--previous", "previous.tw"]
    if case.names == "inherited":
        again = [words[at : at + 2] for at, word in enumerate(words) if word in NOT_INHERITED]
        words, cut = [words[0], *paths, *itertools.chain(*again)], []
    address = ["--address"] if case.address else []
    saving = ["--save", "saved.tw", "--summary", "summary.csv"] if case.saving == "file" else []
    printed = command(*words, *cut, *naming, *address, *saving)
    if not saving:
        return Outcome(columns_of(text_table(printed)))
    assert command("cut", "saved.tw", *address) == printed
    summary = text_table(Path("summary.csv").read_text())
    h, files = tw.load("saved.tw"), (*files, *paths)
    return Outcome(columns_of(text_table(printed)), h, summary=summary, files=files)


def outcome_of(world, expected, client):
    ways = {"library": through_library, "command": through_command}
    return ways.get(world.case.interface, through_estimator)(world, expected, client)
