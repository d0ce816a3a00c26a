"""HDBSCAN's condensed tree: each cluster is as wide as the items that it still holds."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tanglewood._engines.tree.stability import Stable
from tanglewood._runtime.arrays import Array, Float64s
from tanglewood._views import styling
from tanglewood._views.scales import LevelAxis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWN = 500
_STEPS = 80
_FILL = 0.55  # of its room, so that branches stand apart
_UNCHOSEN = "#dfe3e8"


def condensed_axis(stable: Stable, scale: str | None) -> LevelAxis:
    """Reach a little past the first split, on a log scale if most splits would crowd together."""
    exits, splits = (own[own < np.inf] for own in (stable.exit_level, stable.clusters.death))
    typical = float(np.median(exits)) if exits.size else 0.0
    top = 1.15 * max(float(splits.max(initial=0)), typical) or 1.0
    if scale not in (None, "linear", "log"):
        raise ValueError(f'scale must be "linear" or "log"; got {scale!r}')
    if scale == "linear" or (scale is None and not 0 < typical < top / 8):
        return LevelAxis("linear", 1.0, 0.0, top, False)
    least = float(splits[splits > 0].min(initial=top))
    return LevelAxis("log", 10.0 ** np.floor(np.log10(least)), 0.0, top, False)


def draw_condensed(
    ax: "Axes", stable: Stable, labels: Array, weights: Float64s | None, axis: LevelAxis
) -> None:
    """Draw the largest clusters, from the distance at which each splits off down to its end."""
    from matplotlib.collections import LineCollection, PolyCollection

    parent, _, size, birth, death, _ = stable.clusters
    birth, death = np.minimum([birth, death], axis.limits()[1])
    by_cluster = np.lexsort((stable.exit_level, stable.cluster_of))
    starts = np.searchsorted(stable.cluster_of[by_cluster], np.arange(size.size + 1))
    weight = np.ones(labels.size) if weights is None else weights
    drawn = np.sort(np.argsort(-size, kind="stable")[:_MOST_DRAWN])  # which holds their parents too
    below = np.bincount(parent[1:], size[1:], size.size)
    centre, colours = _centres(drawn, parent, size, below), styling.colour_numbers(labels)
    colour, shapes = np.full(size.size, styling.NO_COLOUR), []
    for own in drawn:
        items = by_cluster[starts[own] : starts[own + 1]]
        stretched = np.linspace(axis.forward(death[own]), axis.forward(birth[own]), _STEPS)
        levels = axis.backward(stretched)
        n_staying = stable.exit_level[items].searchsorted(levels, "right")
        half = _FILL / 2 * (below[own] + np.append(0, np.cumsum(weight[items]))[n_staying])
        outline = centre[own] + np.append(half, -half[::-1]), np.append(levels, levels[::-1])
        shapes.append(np.column_stack(outline))
        colour[own] = colours[items[0]] if items.size else colour[parent[own]]
    fills, split = styling.colours_of(colour[drawn], _UNCHOSEN), drawn[1:]
    bars = np.column_stack((centre[split], birth[split], centre[parent[split]], birth[split]))
    ink: dict[str, Any] = {"edgecolors": styling.INK, "linewidths": 0.5}
    ax.add_collection(PolyCollection(shapes, facecolors=fills, **ink))
    ax.add_collection(LineCollection(list(bars.reshape(-1, 2, 2)), **ink))
    ax.set(xlim=(0, max(size[0], 1)), xticks=[], xlabel="width: the items that a cluster holds")
    ax.spines["bottom"].set_visible(False)


def _centres(drawn: Array, parent: Array, size: Array, below: Array) -> Float64s:
    """Share each cluster's room among its children, by their sizes."""
    room, left, used = np.full(size.size, float(size[0])), np.zeros(size.size), np.zeros(size.size)
    for own in drawn[1:]:
        above = parent[own]
        room[own], left[own] = room[above] * size[own] / below[above], left[above] + used[above]
        used[above] += room[own]
    return left + room / 2
