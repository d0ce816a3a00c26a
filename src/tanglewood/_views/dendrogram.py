"""The multi-way dendrogram, condensed to the branches that a picture can tell apart."""

from typing import TYPE_CHECKING

import numpy as np

from tanglewood._engines.forest.merge_levels import merge_levels
from tanglewood._engines.tree.building import Tree, multiway_tree
from tanglewood._engines.tree.layout import Leaves, lay_out
from tanglewood._ids.id_types import IdList
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Float64s, Int64s, Links
from tanglewood._runtime.messages import InputError, counted
from tanglewood._views import styling
from tanglewood._views.scales import LevelAxis
from tanglewood._views.styling import NO_COLOUR

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_COLUMNS = 3000
_MOST_NAMED = 80


def leaves_in(record: Record, order: IdList | None) -> Leaves:
    """Lay the leaves out in a user's order of the ids, or else with larger branches first."""
    if order is None:
        return lay_out(record.tree, record.ids.rank)
    items = record.ids.positions(order, "order")
    if not np.array_equal(np.sort(items), np.arange(record.n_items)):
        raise InputError(f"must hold each of the {record.n_items:,} ids once", option="order")
    gap = merge_levels(record.merge_levels, items[:-1], items[1:])
    # A cluster that is in two runs would make more gaps above its level than the forest has links.
    if not np.array_equal(np.sort(gap)[: record.forest.level.size], record.forest.level):
        raise InputError("parts a cluster, so branches would cross", "use leaf_order", "order")
    return Leaves(items, np.append(np.inf, gap))


def draw_dendrogram(
    ax: "Axes", record: Record, leaves: Leaves, labels: Int64s | None, axis: LevelAxis
) -> None:
    """Draw the leaf at place p at x = p, and each merge as one bar across all of its branches."""
    from matplotlib.collections import LineCollection

    n_items = record.n_items
    ax.set(xlim=(-0.5 - n_items / 100, max(n_items, 1) - 0.5 + n_items / 100), xticks=[])
    ax.spines["bottom"].set_visible(False)
    if not n_items:
        return
    order, gap = leaves
    by_place = np.full(n_items, -1) if labels is None else labels[order]
    lines, colours = _branches(gap, by_place)
    base = record.flip(axis.limits()[0])
    lines[..., 1] = record.flip(np.maximum(lines[..., 1], base))
    on_top = np.argsort(colours != NO_COLOUR, kind="stable")
    collection = LineCollection(
        list(lines[on_top]),
        colors=styling.colours_of(colours[on_top], styling.INK if labels is None else styling.GREY),
        linewidths=1.3 if n_items <= _MOST_NAMED else 0.7,
        capstyle="projecting",
    )
    ax.add_collection(collection, autolim=False)
    if n_items <= _MOST_NAMED:
        names = [styling.short_text(record.ids.texts[item]) for item in order]
        size = min(9, 480 / n_items)
        turn = 90 if n_items * max(map(len, names)) > 50 else 0
        ax.set_xticks(range(n_items), names, rotation=turn, fontsize=size, **styling.PLAIN_TEXT)
        ax.tick_params(axis="x", length=0)
    else:
        condensed = ", condensed to what can be seen" if n_items > MAX_COLUMNS else ""
        ax.set_xlabel(counted(n_items, "item") + condensed)


def column_starts(gap: Float64s) -> Int64s:
    """Split the leaves into at most `MAX_COLUMNS` runs, each starting at the highest gap nearby."""
    width = -(-gap.size // MAX_COLUMNS)
    bins = np.append(gap, np.full(-gap.size % width, -np.inf)).reshape(-1, width)
    return np.arange(0, gap.size, width) + bins.argmax(axis=1)


def _branches(gap: Float64s, labels: Int64s) -> tuple[Float64s, Int64s]:
    """Give line segments, as (x, level) pairs with the leaves at -inf, and their colour numbers."""
    starts = column_starts(gap)
    stops = np.append(starts[1:], gap.size)
    tree = _tree_of_columns(gap[starts])
    first, last, x, left, right = _extents(tree, starts, stops)

    is_break = np.append(True, labels[1:] != labels[:-1])
    run, item_colour = np.cumsum(is_break), styling.colour_numbers(labels)
    colour = np.where(run[first] == run[last], item_colour[first], NO_COLOUR)
    merges, children = np.arange(starts.size, x.size), np.flatnonzero(tree.parent >= 0)
    parents = tree.parent[children]
    level = tree.level
    parts = [
        (left[merges], level[merges], right[merges], level[merges], colour[merges]),
        (x[children], level[children], x[children], level[parents], colour[parents]),
    ]
    if starts.size < gap.size:  # one stroke stands for all the merges inside a column
        inside = np.where(np.isinf(gap), -np.inf, gap)
        inside[starts] = -np.inf
        columns = slice(starts.size)
        coloured = np.where(is_break | (item_colour == NO_COLOUR), -np.inf, inside)
        for levels, colours in (
            (inside, np.full(starts.size, NO_COLOUR)),
            (coloured, np.maximum.reduceat(item_colour, starts)),
        ):
            top = np.maximum.reduceat(levels, starts)
            parts.append((x[columns], level[columns], x[columns], top, colours))
    *ends, colours = map(np.concatenate, zip(*parts, strict=True))
    return np.column_stack(ends).reshape(-1, 2, 2), colours


def _tree_of_columns(gap: Float64s) -> Tree:
    joined = np.argsort(gap, kind="stable")[: np.count_nonzero(gap < np.inf)].astype(np.int32)
    return multiway_tree(gap.size, Links(joined - 1, joined, gap[joined]), -np.inf)[0]


def _extents(
    tree: Tree, starts: Int64s, stops: Int64s
) -> tuple[Int64s, Int64s, Float64s, Float64s, Float64s]:
    """Give each node's first and last place, its x, and the x of its outermost branches."""
    n_merges = tree.parent.size - starts.size
    first, last = np.append(starts, [stops[-1]] * n_merges), np.append(stops - 1, [0] * n_merges)
    left = np.append((starts + stops - 1) / 2, [np.inf] * n_merges)
    right = np.append((starts + stops - 1) / 2, [-np.inf] * n_merges)
    for node, parent in enumerate(tree.parent.tolist()):  # under twice MAX_COLUMNS nodes
        if parent >= 0:
            middle = (left[node] + right[node]) / 2
            left[parent], right[parent] = min(left[parent], middle), max(right[parent], middle)
            first[parent], last[parent] = (
                min(first[parent], first[node]),
                max(last[parent], last[node]),
            )
    return first.astype(np.int64), last.astype(np.int64), (left + right) / 2, left, right
