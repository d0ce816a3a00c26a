"""Adding items to a hierarchy of points or profiles, by comparing only pairs with a new item."""

from dataclasses import fields

import numpy as np

from tanglewood._engines.metrics.levels import checked_forest
from tanglewood._engines.mst.choosing import Algorithm, grown_forest
from tanglewood._ids.id_types import IdList
from tanglewood._inputs.row_hashes import ROW_HASH, are_same
from tanglewood._kinds.measured import Measured, Prepared, check_algorithm
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Int32s, Links, arange, renumbered
from tanglewood._runtime.messages import counted, note, warn
from tanglewood._runtime.workers import Workers, spans

STARTING_OVER = "starting over"  # how the warning begins


class _StartOverError(Exception):
    """Why the earlier work cannot be used."""


def added_to(
    earlier: Record | None,
    kind: Measured,
    data: object,
    ids: IdList | None,
    workers: Workers,
    algorithm: Algorithm = "auto",
) -> Record:
    """Give what building from all the data would, with an earlier record's work if that can be."""
    if earlier is None:
        return kind.build(data, ids, workers, algorithm)
    check_algorithm(algorithm)
    prepared = kind.prepare(data, ids, workers)
    metric, rank = prepared.metric, prepared.rank
    try:
        known, new = _known_work(earlier, prepared, workers)
    except _StartOverError as cause:
        warn(f"{STARTING_OVER}, since {cause}")
        return kind.record(prepared, workers, algorithm)
    n_new = len(prepared.ids) - earlier.n_items
    note(f"adding {counted(n_new, 'new item')} to {earlier.n_items:,}")
    costs = grown_forest(metric, known, new, workers, rank, prepared.kind.highest_cost(metric))
    return prepared.record(checked_forest(metric, costs, rank, prepared.row_name, workers))


def _known_work(earlier: Record, prepared: Prepared, workers: Workers) -> tuple[Links, Int32s]:
    """Give the earlier forest and the new items, by their rows in the metric."""
    kind, metric, ids = prepared.kind, prepared.metric, earlier.ids
    now, then = (
        {**one.origin(), "up_to": None, "drop_missing": None} for one in (kind, earlier.kind)
    )
    if kind.linkage != "single" or kind.min_samples > 1:
        raise _StartOverError("a new item can change any level, except under plain single linkage")
    if earlier.kind.name != kind.name:
        raise _StartOverError(f"the earlier hierarchy is from {earlier.kind.name}")
    differing = [one.name for one in fields(kind) if now.get(one.name) != then.get(one.name)]
    if earlier.bound < (np.inf if kind.up_to is None else kind.up_to):
        differing.append("up_to")
    for name in differing[:1]:
        values = f"{getattr(earlier.kind, name)}, and is {getattr(kind, name)} now"
        raise _StartOverError(f"the earlier hierarchy had other options: {name} was {values}")
    if ROW_HASH not in earlier.extras:
        raise _StartOverError("the earlier hierarchy has no hashes of its rows")
    if ((place := prepared.ids.find(ids.values)) < 0).any():
        raise _StartOverError(f"the item {ids.item(int(place.argmin()))!r} is no longer there")
    is_same = are_same(earlier.extras[ROW_HASH], prepared.extras[ROW_HASH][place])
    if not is_same.all():
        raise _StartOverError(f"the row of {ids.item(int(is_same.argmin()))!r} has changed")
    if (np.diff(prepared.ids.rank[place[ids.order]]) < 0).any():
        raise _StartOverError("the new ids change the order of the earlier ones")
    row = prepared.row[place]
    if ((row < 0) != earlier.not_compared).any():
        raise _StartOverError("the new items change which loci count")
    a, b, level = renumbered(earlier.forest, row)
    parts = workers.map(lambda at: metric.pairs(a[at], b[at]), spans(a.size, 1 << 12))
    costs = np.concatenate([np.empty(0), *parts])
    costs = np.sqrt(costs) ** 2 if metric.is_rooted else costs
    if not np.array_equal(metric.to_levels(costs), level):
        raise _StartOverError("the new items change the distances between the earlier ones")
    return Links(a, b, costs), np.delete(arange(metric.n_items), row[row >= 0])
