"""The spanning forest over points in the plane."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Float64s, Int64s, empty_links
from tanglewood._views import styling

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_MARKS = 20_000  # with more points than this, they become a grid of coloured cells
_CELLS = 500


def checked_points(points: ArrayLike | None, n_items: int) -> Float64s:
    """Take two finite coordinates for each item."""
    need = f"points must hold x and y for each of the {n_items:,} items, in the order of h.ids"
    try:
        xy = np.asarray(points, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{need}, and only numbers: {error}") from None
    if xy.shape != (n_items, 2):
        raise ValueError(f"{need}, but has the shape {xy.shape}")
    if not np.isfinite(xy).all():
        raise ValueError(f"{need}, but row {np.isfinite(xy).all(axis=1).argmin()} is not finite")
    return xy


def draw_forest(ax: "Axes", record: Record, xy: Float64s, labels: Int64s | None) -> None:
    """Draw links inside a cluster solid, and the links that the cut removes dashed.

    A merge of two clusters is no link between two points, so it is not drawn.
    """
    labels = np.zeros(record.n_items, np.int64) if labels is None else labels
    colours = styling.colour_numbers(labels)
    a, b, _ = record.forest if record.kind.links_are_pairs else empty_links()
    if record.n_items <= MAX_MARKS:
        size = float(np.clip(5000 / max(record.n_items, 1), 1.5, 30))
        ax.scatter(
            xy[:, 0], xy[:, 1], s=size, c=styling.colours_of(colours), linewidths=0, zorder=3
        )
    else:
        cell = _draw_cells(ax, xy, colours)
        length = np.maximum(*(np.abs(column[a] - column[b]) for column in xy.T))
        longest = np.argpartition(-length, max(min(MAX_MARKS, a.size) - 1, 0))[:MAX_MARKS]
        visible = longest[length[longest] > cell]
        a, b = a[visible], b[visible]
    holds = (labels[a] == labels[b]) & (labels[a] >= 0)
    for which, colour, dashes in ((holds, styling.INK, "-"), (~holds, "#6b7480", "--")):
        ends = xy[a[which]], xy[b[which]]
        x, y = np.stack([*ends, np.full_like(ends[0], np.nan)], axis=1).reshape(-1, 2).T
        ax.plot(x, y, color=colour, linestyle=dashes, linewidth=0.6)
    ax.set_aspect("equal", adjustable="datalim")
    ax.spines[["top", "right"]].set_visible(False)


def _draw_cells(ax: "Axes", xy: Float64s, colours: Int64s) -> float:
    """Colour each occupied cell of a square grid, and give a cell's width."""
    low = np.array([column.min() for column in xy.T])
    cell = max(float(np.ptp(column)) for column in xy.T) / _CELLS or 1.0
    across, up = ((xy - low) / cell).astype(np.int64).T
    empty = styling.NO_COLOUR - 1
    grid = np.full((up.max() + 1, across.max() + 1), empty)
    np.maximum.at(grid.reshape(-1), up * grid.shape[1] + across, colours)
    image = styling.colours_of(grid)
    image[grid == empty] = 0
    high = low + cell * np.array(grid.shape[::-1])
    ax.imshow(image, origin="lower", extent=(low[0], high[0], low[1], high[1]))
    return cell
