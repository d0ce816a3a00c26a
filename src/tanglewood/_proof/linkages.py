"""Complete, average, weighted and Ward linkage, checked by Lance and Williams' recurrences.

Each cluster's values with all others are worked out from those of its two parts. Its merge must be
at its value with its partner, and no cluster that stood beside it may have been nearer than that.
"""

import enum
from typing import NamedTuple

import numpy as np

from tanglewood._kinds.measured import Measurer
from tanglewood._proof.claim import Claim, VerificationError, warn_if_long
from tanglewood._runtime.arrays import Float64s, Int32s, Links, arange
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.messages import number
from tanglewood._runtime.sets import find, singletons
from tanglewood._runtime.workers import spans

_ROUNDING = 1e-9  # of a recurrence, as a share of its value
_COSINE_NOISE = 1e-13  # of that formula, however small its value
_CELLS = 1 << 21
_NONE = -1


class _Method(enum.IntEnum):
    COMPLETE, AVERAGE, WEIGHTED, WARD = range(4)


class _Nodes(NamedTuple):
    """The items, then a node for each merge. Ward's values are squares."""

    parts: Int32s  # (merge, the larger part or the other)
    size: Float64s
    ended_by: Int32s  # the merge that takes it in; the number of merges for a root
    value: Float64s  # of each merge, and then what two roots must stay above


class _Walk(NamedTuple):
    """The nodes in post-order. Each cluster that waits for its merge has a row on a stack."""

    order: Int32s
    stack: Float64s  # a row holds the cluster's values with all nodes
    at: int = 0  # in `order`
    depth: int = 0  # of the stack


def check_merges(claim: Claim, measure: Measurer, method: str) -> str:
    """Check every merge of two clusters against every other pair of clusters."""
    n_items, power = claim.n_items, 2 if method == "ward" else 1
    if n_items < 2:
        return f"{method} linkage"
    warn_if_long("check each merge", n_items**2 * (measure.metric.seconds_per_pair + 1e-8))

    # Scaled by a power of two, to be near 1, squares and sums cannot overflow.
    level = np.append(claim.links.level, claim.record.bound)
    unit = 2.0 ** -np.frexp(abs(level[level < np.inf]).max(initial=0))[1]
    slack = (_COSINE_NOISE * unit if measure.vectors is not None else 0.0) ** power
    nodes, walk = _arranged(claim, (level * unit) ** power)

    items, everyone = walk.order[walk.order < n_items], arange(n_items)
    claim.workers.stage("Checking merges", n_items)
    for band in spans(n_items, max(8, _CELLS // n_items)):
        values = np.ascontiguousarray((measure.block(items[band], everyone) * unit) ** power)
        at, depth, other, value = _check(_Method[method.upper()], nodes, walk, values, slack)
        if other != _NONE:
            raise _failure(claim, nodes, walk.order[at], other, value ** (1 / power) / unit)
        walk = walk._replace(at=at, depth=depth)
        claim.workers.advance(len(values))
    claim.accept_links()
    return f"working out the {method} linkage of all pairs of clusters, up to rounding"


def _arranged(claim: Claim, value: Float64s) -> tuple[_Nodes, _Walk]:
    n_items, n_merges = claim.n_items, claim.links.level.size
    n_nodes = n_items + n_merges
    nodes = _Nodes(
        parts=np.empty((n_merges, 2), np.int32),
        size=np.ones(n_nodes),
        ended_by=np.full(n_nodes, n_merges, np.int32),
        value=value,
    )
    _fill_nodes(claim.links, nodes, singletons(n_items), arange(n_items))
    order = np.empty(n_nodes, np.int32)
    _fill_post_order(nodes, np.empty(n_nodes, np.int32), order)
    # A row waits only while the smaller part is walked, which at least halves the items.
    return nodes, _Walk(order, stack=np.empty((n_items.bit_length() + 2, n_nodes)))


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
def _fill_nodes(links: Links, nodes: _Nodes, above: Int32s, node_of_set: Int32s) -> None:
    """Make the merges by union-find. ``node_of_set[root]`` is the node that holds just that set."""
    n_items = above.size
    for merge in range(links.level.size):
        a, b = find(above, links.a[merge]), find(above, links.b[merge])
        larger, other = node_of_set[a], node_of_set[b]
        if nodes.size[larger] < nodes.size[other]:
            larger, other = other, larger
        nodes.parts[merge, 0], nodes.parts[merge, 1] = larger, other
        nodes.ended_by[larger] = nodes.ended_by[other] = merge
        nodes.size[n_items + merge] = nodes.size[larger] + nodes.size[other]
        above[b], node_of_set[a] = a, n_items + merge


@kernel
def _fill_post_order(nodes: _Nodes, start: Int32s, order: Int32s) -> None:
    """List each node after its parts, the larger first. A subtree's nodes begin at its `start`."""
    n_merges, n_placed = len(nodes.parts), 0
    n_items = order.size - n_merges
    for node in range(order.size - 1, -1, -1):  # downward, so its start is known, or it is a root
        n_in_subtree = 2 * int(nodes.size[node]) - 1
        if nodes.ended_by[node] == n_merges:
            start[node] = n_placed
            n_placed += n_in_subtree
        order[start[node] + n_in_subtree - 1] = node
        if node >= n_items:
            larger, other = nodes.parts[node - n_items, 0], nodes.parts[node - n_items, 1]
            start[larger] = start[node]
            start[other] = start[node] + 2 * int(nodes.size[larger]) - 1


@inline
def _recur(method: _Method, nodes: _Nodes, merge: int, to_x: float, to_y: float, k: float) -> float:
    """Give the value between a merge's cluster and one of k items, from those of its parts."""
    n, m = nodes.size[nodes.parts[merge, 0]], nodes.size[nodes.parts[merge, 1]]
    if method == _Method.COMPLETE:
        return max(to_x, to_y)
    if method == _Method.AVERAGE:
        return (n * to_x + m * to_y) / (n + m)
    if method == _Method.WEIGHTED:
        return (to_x + to_y) / 2
    return ((n + k) * to_x + (m + k) * to_y - k * nodes.value[merge]) / (n + m + k)


@inline
def _fill_row_of_item(method: _Method, nodes: _Nodes, to_items: Float64s, row: Float64s) -> None:
    """Go from an item's values with all items to those with all merges, each after its parts."""
    for item in range(to_items.size):
        row[item] = to_items[item]
    for merge in range(len(nodes.parts)):
        to_x, to_y = row[nodes.parts[merge, 0]], row[nodes.parts[merge, 1]]
        row[to_items.size + merge] = _recur(method, nodes, merge, to_x, to_y, 1.0)


@inline
def _first_fault(nodes: _Nodes, node: int, row: Float64s, slack: float) -> int:
    """Find a cluster that stood beside this one, and whose value with it belies the merges.

    The first merge that ends either must be at no more than their value; at just that, if it is
    their own.
    """
    n_merges = len(nodes.parts)
    n_items = row.size - n_merges
    for other in range(row.size):
        end = min(nodes.ended_by[node], nodes.ended_by[other])
        if other != node and max(node, other) - n_items < end:  # both were made before that
            claimed = nodes.value[end]
            room = abs(claimed) * _ROUNDING + slack if claimed < np.inf else 0.0
            are_merged = nodes.ended_by[node] == nodes.ended_by[other] < n_merges
            if row[other] < claimed - room or (are_merged and not row[other] <= claimed + room):
                return other
    return _NONE


@kernel
def _check(
    method: _Method, nodes: _Nodes, walk: _Walk, values: Float64s, slack: float
) -> tuple[int, int, int, float]:
    """Walk on until the rows of `values`, one for each item that comes next, are used up.

    Gives `at` and `depth`; then any node whose value with the one at `at` is wrong, and that value.
    """
    order, stack, at, depth = walk
    n_items, n_used = values.shape[1], 0
    while at < order.size and (order[at] >= n_items or n_used < len(values)):
        node = order[at]
        if node < n_items:
            row = stack[depth]
            _fill_row_of_item(method, nodes, values[n_used], row)
            depth, n_used = depth + 1, n_used + 1
        else:  # its parts are the top two rows, and it takes their place
            row, top = stack[depth - 2], stack[depth - 1]
            for other in range(row.size):
                size = nodes.size[other]
                row[other] = _recur(method, nodes, node - n_items, row[other], top[other], size)
            depth -= 1

        fault = _first_fault(nodes, node, row, slack)
        if fault != _NONE:
            return at, depth, fault, row[fault]
        if nodes.ended_by[node] == len(nodes.parts):  # a root waits for nothing
            depth -= 1
        at += 1
    return at, depth, as_int64(_NONE), 0.0
