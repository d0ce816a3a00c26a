"""`plot`: check the options, then hand the drawing to the module for its kind."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._answers.cutting import numbered, partition_of_labels
from tanglewood._answers.density import stable_choice, stable_labels
from tanglewood._engines.tree.cuts import without_small
from tanglewood._inputs.levels import checked_threshold
from tanglewood._runtime.arrays import Int64s
from tanglewood._runtime.limits import require_extra, whole_number
from tanglewood._views import styling
from tanglewood._views.chain import draw_chain
from tanglewood._views.condensed import condensed_axis, draw_condensed
from tanglewood._views.dendrogram import draw_dendrogram, leaves_in
from tanglewood._views.forest import checked_points, draw_forest
from tanglewood._views.scales import LevelAxis, level_axes
from tanglewood._views.sweep import draw_sweep
from tanglewood.hierarchy import Hierarchy

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Truth: TypeAlias = Any  # a mapping, Series, frame or sequence, as `Hierarchy.sweep` takes it

_CUT_OPTIONS = ["at", "n_clusters", "max_size", "min_size", "labels"]
_OPTIONS = {
    "dendrogram": [*_CUT_OPTIONS, "order", "scale"],
    "sweep": ["at", "truth", "scale"],
    "forest": [*_CUT_OPTIONS, "points"],
    "why": ["at", "between"],
    "condensed": ["min_size", "labels", "scale"],
}
_INCHES = {
    "dendrogram": (9, 4.5),
    "sweep": (7, 4),
    "forest": (6.5, 6),
    "why": (9, 3),
    "condensed": (8, 4.5),
}


class _Cut(TypedDict):
    """The options of `Hierarchy.cut`, each None unless it is given."""

    at: float | None
    n_clusters: int | None
    max_size: int | None
    min_size: int | None


def plot(
    h: Hierarchy,
    *,
    kind: Literal["dendrogram", "sweep", "forest", "why", "condensed"] | None = None,
    ax: "Axes | None" = None,
    at: float | None = None,
    n_clusters: int | None = None,
    max_size: int | None = None,
    min_size: int | None = None,
    labels: ArrayLike | None = None,
    order: ArrayLike | None = None,
    points: ArrayLike | None = None,
    between: tuple[Hashable, Hashable] | None = None,
    truth: Truth = None,
    scale: Literal["linear", "log", "logit"] | None = None,
) -> "Axes":
    """Draw a hierarchy on a Matplotlib axis, and return the axis. Needs the ``plot`` extra.

    Parameters
    ----------
    kind : {"dendrogram", "sweep", "forest", "why", "condensed"}
        By default the dendrogram, unless `truth`, `points` or `between` asks for another.
        "condensed" is HDBSCAN's tree of the clusters of at least `min_size`, by default 5, with
        those of `labels` or else the stable ones in colour.
    ax : matplotlib.axes.Axes
        Where to draw. By default, a new figure.
    at, n_clusters, max_size, min_size
        The cut that colours a dendrogram or a forest, as for `Hierarchy.cut`. A sweep marks `at`,
        and a chain dashes the links that are weaker. By default, the first cut that `h` carries.
    labels : array of int
        Colour by ready labels instead, such as `Hierarchy.stable_clusters` returns.
    order : sequence of ids
        For "dendrogram": the leaves from left to right, as `Hierarchy.leaf_order` gives them.
    points : (n, 2) array
        For "forest": where each item is, in the order of ``h.ids``. Under another linkage than
        single there are no links, and only the points are drawn.
    between : (id, id)
        For "why": the two items.
    truth
        For "sweep": draw precision, recall and F1 against it, as for `Hierarchy.sweep`.
    scale : {"linear", "log", "logit"}
        The axis of levels. By default it is linear unless most merges would crowd into one end.

    Examples
    --------
    >>> import tanglewood as tw
    >>> h = tw.from_pairs(["a", "b", "c"], ["b", "c", "d"], distance=[4, 2, 1])
    >>> ax = tw.plot(h, at=2)
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['c', 'd', 'b', 'a']
    """
    if not isinstance(h, Hierarchy):
        raise ValueError(f"plot draws a Hierarchy, got {type(h).__name__}")
    cut = _Cut(at=at, n_clusters=n_clusters, max_size=max_size, min_size=min_size)
    others = {
        "labels": labels,
        "order": order,
        "points": points,
        "between": between,
        "truth": truth,
        "scale": scale,
    }
    chosen = _checked_kind(kind, [name for name, v in {**cut, **others}.items() if v is not None])
    record = h._record
    at = None if at is None else checked_threshold(at, record.is_similarity)
    is_uncut = labels is None and all(value is None for value in cut.values())
    if is_uncut and record.naming.cuts and chosen in ("dendrogram", "forest", "sweep"):
        first = record.naming.cuts[0]
        at, labels = first.at, numbered(record, first.first)

    # Each kind checks its input before it opens a figure.
    if chosen == "why":
        if not isinstance(between, tuple | list | np.ndarray) or len(between) != 2:
            raise ValueError(f'kind="why" needs two ids, as in between=("a", "b"), got {between!r}')
        why = h.why(between[0], between[1], at=at)
        draw_chain(ax := ax or _new_axis(chosen), why)
    elif chosen == "condensed":
        stable = stable_choice(record, 5 if min_size is None else min_size, "eom", 0.0, False, None)
        if labels is None:
            chosen_ones = stable_labels(record, stable)
        else:
            chosen_ones = partition_of_labels(record, labels).astype(np.int64)
        axis, weights = condensed_axis(stable, scale), record.extras.get("weight")
        draw_condensed(ax := ax or _new_axis(chosen), stable, chosen_ones, weights, axis)
        styling.set_level_axis(ax, "y", axis, record.kind.level_name)
    elif chosen == "forest":
        xy, colours = checked_points(points, len(h)), _labels(h, labels, cut)
        draw_forest(ax := ax or _new_axis(chosen), record, xy, colours)
    elif chosen == "sweep":
        axis, table = _level_axis(h, at, scale), h.sweep(truth=truth, up_to=h.up_to)
        draw_sweep(ax := ax or _new_axis(chosen), table, len(h), axis)
        styling.set_level_axis(ax, "x", axis, f"threshold: {record.kind.level_name}")
        styling.mark_threshold(ax, "x", at)
        styling.mark_bound(ax, "x", record.bound, axis)
    else:
        is_ward = record.origin.get("linkage") == "ward"  # which is read by its tallest branches
        axis = _level_axis(h, at, "linear" if is_ward and scale is None else scale)
        colours, leaves = _labels(h, labels, cut), leaves_in(record, order)
        draw_dendrogram(ax := ax or _new_axis(chosen), record, leaves, colours, axis)
        styling.set_level_axis(ax, "y", axis, record.kind.level_name)
        styling.mark_threshold(ax, "y", at)
        styling.mark_bound(ax, "y", record.bound, axis)
    return ax


def _checked_kind(kind: str | None, given: list[str]) -> str:
    implied = {"truth": "sweep", "points": "forest", "between": "why"}
    kind = kind or next((implied[name] for name in given if name in implied), "dendrogram")
    if kind not in _OPTIONS:
        raise ValueError(f"kind must be one of {', '.join(_OPTIONS)}, got {kind!r}")
    if unused := [name for name in given if name not in _OPTIONS[kind]]:
        raise ValueError(f'kind="{kind}" takes {", ".join(_OPTIONS[kind])}, but not {unused[0]}')
    return kind


def _new_axis(kind: str) -> "Axes":
    pyplot = require_extra("matplotlib.pyplot", "plot")
    return pyplot.subplots(figsize=_INCHES[kind], layout="constrained")[1]


def _labels(h: Hierarchy, labels: ArrayLike | None, cut: _Cut) -> Int64s | None:
    """Give the labels that colour the items: ready ones, those of a cut, or none."""
    at, n_clusters, max_size = cut["at"], cut["n_clusters"], cut["max_size"]
    min_size = 1 if cut["min_size"] is None else whole_number("min_size", cut["min_size"])
    if labels is None:
        if all(option is None for option in cut.values()):
            return None
        return h.cut(at=at, n_clusters=n_clusters, max_size=max_size, min_size=min_size)
    if any(option is not None for option in (at, n_clusters, max_size)):
        raise ValueError("labels cannot be combined with at, n_clusters or max_size")
    return without_small(partition_of_labels(h._record, labels), min_size).astype(np.int64)


def _level_axis(h: Hierarchy, at: float | None, scale: str | None) -> LevelAxis:
    for axis in level_axes(h._record, [] if at is None else [at]):
        if scale in (None, axis.scale):
            return axis
    raise ValueError(
        f'scale must be "linear", "log" or, for similarities from 0 to 1, "logit"; got {scale!r}'
    )
