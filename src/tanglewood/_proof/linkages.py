"""Complete, average, weighted and Ward linkage, checked by Lance and Williams' recurrences.

Each cluster's values with all others are worked out from those of its two parts. Its merge must be
at its value with its partner, and no cluster that stood beside it may have been nearer than that.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._kinds.measured import Measurer
from tanglewood._proof.claim import Claim, VerificationError, warn_if_long
from tanglewood._runtime.arrays import Float64s, Int32s, Links, arange
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.messages import number
from tanglewood._runtime.sets import find, singletons
from tanglewood._runtime.workers import spans

_METHODS = ("complete", "average", "weighted", "ward")
_ROUNDING = 1e-9
_CELLS = 1 << 21


class _Nodes(NamedTuple):
    """The items, then a node for each merge. Ward's values are squares."""

    parts: Int32s  # (merge, the larger part or the other)
    size: Float64s
    ended_by: Int32s  # the merge that takes it in; the number of merges for a root
    value: Float64s  # of each merge, and then what two roots must stay above


def check_merges(claim: Claim, measure: Measurer, method: str) -> str:
    """Check every merge of two clusters against every other pair of clusters."""
    n_items, record, power = claim.n_items, claim.record, 2 if method == "ward" else 1
    if n_items < 2:
        return f"{method} linkage"
    warn_if_long("check each merge", n_items**2 * (measure.metric.seconds_per_pair + 1e-8))
    level = np.append(claim.links.level, record.bound)
    unit = 2.0 ** -np.frexp(abs(level[level < np.inf]).max(initial=0))[1]
    n_nodes = n_items + level.size - 1
    nodes = _Nodes(
        np.empty((level.size - 1, 2), np.int32),
        np.ones(n_nodes),
        np.full(n_nodes, level.size - 1, np.int32),
        (level * unit) ** power,
    )
    order = np.empty(n_nodes, np.int32)
    _arrange(claim.links, nodes, singletons(n_items), np.empty(n_nodes, np.int32), order)
    slack = (1e-13 * unit if measure.vectors is not None else 0.0) ** power  # cosine's own noise
    rows, state = np.empty((n_items.bit_length() + 2, n_nodes)), (0, 0, -1, -1, 0.0)
    items, everyone = order[order < n_items], arange(n_items)
    claim.workers.stage("Checking merges", n_items)
    for band in spans(n_items, max(8, _CELLS // n_items)):
        values = np.ascontiguousarray((measure.block(items[band], everyone) * unit) ** power)
        state = _check(_METHODS.index(method), nodes, order, values, rows, state[:2], slack)
        claim.workers.advance(len(values))
        if state[2] >= 0:
            raise _failure(claim, nodes, state[2], state[3], state[4] ** (1 / power) / unit)
    claim.accept_links()
    return f"working out the {method} linkage of all pairs of clusters, up to rounding"


def _failure(claim: Claim, nodes: _Nodes, one: int, other: int, value: float) -> VerificationError:
    record, member = claim.record, np.append(arange(claim.n_items), claim.links.a)
    a, b = record.ids.item(member[one]), record.ids.item(member[other])
    merge = min(nodes.ended_by[one], nodes.ended_by[other])
    then = "never merges them"
    if merge < claim.links.level.size:
        whom = "them" if nodes.ended_by[one] == nodes.ended_by[other] else "one with another"
        then = f"merges {whom} at {number(record.flip(claim.links.level[merge]))}"
    cause = f"the clusters of {a} and {b} are at {record.flip(value):.12g}"
    return VerificationError(f"{cause}, but the hierarchy {then}", (a, b))


@kernel
def _arrange(links: Links, nodes: _Nodes, above: Int32s, start: Int32s, order: Int32s) -> None:
    """List the nodes, each after its parts and the larger part first, so that few rows are held."""
    n_items = above.size
    for item in range(n_items):
        start[item] = item  # at first, the node that each set has become
    for merge in range(links.level.size):
        a, b = find(above, links.a[merge]), find(above, links.b[merge])
        x, y = start[a], start[b]
        if nodes.size[x] < nodes.size[y]:
            x, y = y, x
        nodes.parts[merge, 0], nodes.parts[merge, 1] = x, y
        nodes.ended_by[x] = nodes.ended_by[y] = merge
        nodes.size[n_items + merge] = nodes.size[x] + nodes.size[y]
        above[b], start[a] = a, n_items + merge
    placed = 0
    for node in range(order.size - 1, -1, -1):
        count = 2 * int(nodes.size[node]) - 1
        if nodes.ended_by[node] == links.level.size:
            start[node], placed = placed, placed + count
        order[start[node] + count - 1] = node
        if node >= n_items:
            x, y = nodes.parts[node - n_items, 0], nodes.parts[node - n_items, 1]
            start[x], start[y] = start[node], start[node] + 2 * int(nodes.size[x]) - 1


@inline
def _recur(method: int, nodes: _Nodes, merge: int, to_x: float, to_y: float, k: float) -> float:
    """Give the value between a merge's cluster and one of k items, from those of its parts."""
    n, m = nodes.size[nodes.parts[merge, 0]], nodes.size[nodes.parts[merge, 1]]
    if method == 0:
        return max(to_x, to_y)
    if method == 3:
        return ((n + k) * to_x + (m + k) * to_y - k * nodes.value[merge]) / (n + m + k)
    return (n * to_x + m * to_y) / (n + m) if method == 1 else (to_x + to_y) / 2


@kernel
def _check(
    method: int,
    nodes: _Nodes,
    order: Int32s,
    values: Float64s,
    rows: Float64s,
    state: tuple[int, int],
    slack: float,
) -> tuple[int, int, int, int, float]:
    """Go on while there are `values` of items. Gives the state, and any two nodes at fault."""
    (at, depth), n_items, n_merges, taken = state, values.shape[1], len(nodes.parts), 0
    while at < order.size and (order[at] >= n_items or taken < len(values)):
        node = order[at]
        if node < n_items:
            row, depth = rows[depth], depth + 1
            for item in range(n_items):
                row[item] = values[taken, item]
            for merge in range(n_merges):
                x, y = row[nodes.parts[merge, 0]], row[nodes.parts[merge, 1]]
                row[n_items + merge] = _recur(method, nodes, merge, x, y, 1.0)
            taken += 1
        else:
            row, depth = rows[depth - 2], depth - 1
            for other in range(row.size):
                row[other] = _recur(
                    method, nodes, node - n_items, row[other], rows[depth, other], nodes.size[other]
                )
        for other in range(row.size):
            end = min(nodes.ended_by[node], nodes.ended_by[other])
            if other != node and max(node, other) - n_items < end:  # they stood side by side
                claimed = nodes.value[end]
                room = abs(claimed) * _ROUNDING + slack if claimed < np.inf else 0.0
                are_merged = nodes.ended_by[node] == nodes.ended_by[other] < n_merges
                if row[other] < claimed - room or (are_merged and not row[other] <= claimed + room):
                    return at, depth, as_int64(node), other, row[other]
        at, depth = at + 1, depth - (nodes.ended_by[node] == n_merges)
    return at, depth, -1, -1, 0.0
