"""Scored pairs on Dask: a hierarchy for each partition, then `combine`."""

import itertools
import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from dask import delayed
from distributed import Client, Future
from numpy.typing import ArrayLike

from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._ids.id_types import IdList, objects
from tanglewood._ids.ids import are_integers, ascending_order
from tanglewood._inputs.pair_values import one_direction
from tanglewood._kinds.pairs import Pairs, combined, given_pairs
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import (
    Array,
    Int32s,
    Links,
    inverse_permutation,
    join_links,
    renumbered,
)
from tanglewood._runtime.text import packed
from tanglewood._runtime.workers import Workers
from tanglewood._tables.column_names import folded
from tanglewood._tables.pair_tables import PairTables
from tanglewood.distributed._cluster import Cluster, Lazy
from tanglewood.hierarchy import Hierarchy

if TYPE_CHECKING:
    import pandas as pd

ColumnNames: TypeAlias = str | list[str]  # of one end: several, for ids such as (source, id)
Batch: TypeAlias = tuple[IdList, IdList, ArrayLike]  # the two ends, and the values


def from_pairs(
    frame: Lazy | PairTables,
    a: ColumnNames | None = None,
    b: ColumnNames | None = None,
    *,
    distance: str | None = None,
    similarity: str | None = None,
    ids: IdList | None = None,
    client: Client | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Do what `tanglewood.from_pairs` does, for columns of a Dask data frame.

    Parameters
    ----------
    frame : Dask data frame
        Or what `io.read_pairs` gives: the workers then read several Parquet parts themselves.
    a, b : str or list of str
        The column of each end, or several for ids such as (source, id).
    distance, similarity : str
        The column of the scores. Give one of the two.
    ids : sequence of ids
        All the items, also those in no pair.
    client : distributed.Client
        By default Dask's current one.
    threads : int
        For the work that stays on this machine.

    References
    ----------
    Lattanzi, Moseley, Suri and Vassilvitskii, *Filtering: a method for solving graph problems in
    MapReduce*.
    """
    if isinstance(frame, PairTables):
        kind, tables = given_pairs(frame, None, distance, similarity, None)
        assert isinstance(tables, PairTables)
        with Workers(threads, progress) as workers:
            record = _from_tables(kind, tables, ids, Cluster(client, workers), workers)
            return Hierarchy(record.read_from(tables))
    if not hasattr(frame, "to_delayed"):
        raise ValueError(f"frame must be a Dask data frame, got {type(frame).__name__}")
    score, is_similarity = one_direction(distance, similarity)
    wanted: list[Any] = [
        name for end in (a, b, score) for name in (end if isinstance(end, list) else [end])
    ]
    if missing := [name for name in wanted if name not in frame.columns]:
        raise ValueError(f"the frame has no column {missing[0]!r}, only {list(frame.columns)}")
    # As for a local frame, these names let `verify` and `why` read the frame again.
    kind = Pairs(is_similarity=is_similarity, score=folded(str(score)), columns=wanted[:-1])
    with Workers(threads, progress) as workers:
        cluster = Cluster(client, workers)
        link = delayed(partial(_link_partition, [a, b, score], kind), pure=False)
        parts = frame[list(dict.fromkeys(wanted))].to_delayed()
        futures = cluster.client.compute([link(part, at) for at, part in enumerate(parts)])
        record = cluster.reduce(_combined, futures, "Linking pairs")
        return Hierarchy(combined([record], ids, workers))


def from_pair_batches(
    batches: Iterable[Batch],
    *,
    similarity: bool = False,
    ids: IdList | None = None,
    client: Client | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Do what `tanglewood.from_pair_batches` does, with a few batches at a time on the workers.

    Parameters
    ----------
    batches, similarity, ids
        As for `tanglewood.from_pair_batches`.
    client : distributed.Client
        By default Dask's current one.
    threads : int
        For the work that stays on this machine.

    References
    ----------
    Lattanzi, Moseley, Suri and Vassilvitskii, *Filtering: a method for solving graph problems in
    MapReduce*.
    """
    with Workers(threads, progress) as workers:
        records = _records(Pairs(is_similarity=bool(similarity)), batches, Cluster(client, workers))
        return Hierarchy(combined(records, ids, workers))


def _from_tables(
    kind: Pairs, tables: PairTables, ids: IdList | None, cluster: Cluster, workers: Workers
) -> Record:
    """Have the workers read typed parts themselves, or else read here and send them batches."""
    kind, roles = replace(kind, score=tables.score_name), tables.first
    parts_stand_alone = roles.table.stored_type(0) and not (roles.sources or tables.exclusion)
    if len(tables.parts) > 1 and parts_stand_alone:
        parts = (replace(tables, parts=[part]) for part in tables.parts)
        futures = [cluster.submit(_link_pickled, kind, pickle.dumps(part)) for part in parts]
        records: Iterable[Record] = [cluster.reduce(_combined, futures, "Linking pairs")]
    else:
        records = _records(kind, tables, cluster)
    record = combined(records, tables.like_ends(ids), workers)
    if ids is None:
        tables.check_ends(record.ids.values)
    return record


def _records(kind: Pairs, batches: Iterable[Batch], cluster: Cluster) -> Iterator[Record]:
    """Yield each batch's record, with at most two batches on their way to each thread."""
    yield _link(kind, [([], [], [])])  # so that there is one even if no batch comes
    running: deque[Future] = deque()
    for batch in batches:  # pickled as soon as it comes, since its producer may reuse the arrays
        running.append(cluster.submit(_link_pickled, kind, pickle.dumps([batch])))
        if len(running) > 2 * cluster.n_threads:
            yield cluster.result(running.popleft())
    yield from map(cluster.result, running)


def _link(kind: Pairs, batches: Iterable[Batch]) -> Record:
    with Workers(1) as workers:
        record = kind.build(batches if isinstance(batches, list) else iter(batches), None, workers)
        links = kind.pair_values(record, iter(batches), None, workers)
        return _for_any_order(record, links, workers)


def _link_pickled(kind: Pairs, batches: bytes) -> Record:
    return _link(kind, pickle.loads(batches))


def _link_partition(
    columns: list[ColumnNames | None], kind: Pairs, part: "pd.DataFrame", at: int
) -> Record:
    a, b, score = columns
    try:
        return _link(kind, [(part[a], part[b], part[score])])
    except ValueError as error:
        raise ValueError(f"in partition {at}, {error}") from None


def _combined(records: list[Record]) -> Record:
    with Workers(1) as workers:
        record = combined(records, None, workers)
        links = (renumbered(part.forest, record.ids.find(part.ids.values)) for part in records)
        return _for_any_order(record, links, workers)


def _for_any_order(part: Record, batches: Iterable[Links], workers: Workers) -> Record:
    """Add to a part's forest the tied links that would win if other parts' ids reorder its own."""
    forests = [GrowingForest(part.n_items, workers, rank) for rank in _other_ranks(part.ids.values)]
    if forests:  # or else the batches need not be read again
        for links in batches:
            for forest in forests:
                forest.add(links)
    return replace(part, forest=join_links([part.forest, *(forest.links for forest in forests)]))


def _other_ranks(ids: Array) -> list[Int32s]:
    """Give each order that the ids may have in the whole, besides the one that they have here.

    Text that is all integers sorts as numbers, but only if it is so in every part. That holds for
    each field of a tuple by itself.
    """
    if ids.dtype != object or not ids.size:
        return []
    keys: list[list[Array]] = []  # for each field: its own order, and any other that it may have
    for field in zip(*ids, strict=True) if isinstance(ids[0], tuple) else [ids]:
        is_in_doubt = isinstance(field[0], str) and are_integers(packed(list(field)))
        if not is_in_doubt and field is ids:
            return []
        distinct, alphabetical = np.unique(objects(list(field)), return_inverse=True)
        own = inverse_permutation(ascending_order(distinct))[alphabetical]
        keys.append([own, alphabetical] if is_in_doubt else [own])
    others = itertools.islice(itertools.product(*keys), 1, None)  # the first is their own
    return [inverse_permutation(np.lexsort(choice[::-1])) for choice in others]
