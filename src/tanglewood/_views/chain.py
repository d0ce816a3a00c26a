"""The chain of links between two items, with the motif copy behind each link."""

import textwrap
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from tanglewood._answers.why import Link, Merge, Why
from tanglewood._runtime.messages import counted
from tanglewood._views import styling

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINKS_AT_EACH_END = 3
_MOST_IN_A_COPY = 6


def draw_chain(ax: "Axes", why: Why) -> None:
    """Draw the chain from left to right. A long one keeps its ends and its weakest link."""
    verdict = "\n".join(textwrap.wrap(str(why).splitlines()[0], 90))
    ax.set_title(verdict, fontsize=10, loc="left", **styling.PLAIN_TEXT)
    ax.set_axis_off()
    stops = [why.a]
    if why.merge:
        stops.append(why.b)
        _draw_merge(ax, why, why.merge)
    elif not why.chain and not why.together:
        stops.append(why.b)
        said = "not joined within the bound" if np.isnan(why.level) else "no chain of links"
        _write(ax, 0.5, 0, said, 0, color=styling.RED)
    for before, step in pairwise([-1, *_steps_shown(why)]):
        link = why.chain[step]
        if step - before > 1:
            ax.plot([len(stops) - 1, len(stops)], [0, 0], color=styling.GREY, linestyle=":")
            _write(ax, len(stops) - 0.5, 0, counted(step - before - 1, "more link"), 9, fontsize=7)
            stops.append(link.a)
        _draw_link(ax, len(stops) - 1, link, why)
        stops.append(link.b)
    ends = [styling.BLUE if x in (0, len(stops) - 1) else "white" for x in range(len(stops))]
    ax.scatter(range(len(stops)), [0] * len(stops), 110, ends, edgecolors=styling.INK, zorder=3)
    for x, stop in enumerate(stops):
        is_lowered = len(stops) > 4 and x % 2 == 1  # so that close names do not overlap
        _write(ax, x, 0, styling.short_text(str(stop)), -29 if is_lowered else -16)
    if any(link.copy for link in why.chain):
        _write(
            ax, (len(stops) - 1) / 2, 1.6, "Shaded: the items of one motif copy for each link", 0
        )
    ax.set(xlim=(-0.5, len(stops) - 0.5), ylim=(-0.8, 1.7))


def _steps_shown(why: Why) -> list[int]:
    size = len(why.chain)
    if size <= 2 * _LINKS_AT_EACH_END + 3:
        return list(range(size))
    weakest = [link.level for link in why.chain].index(why.level)
    return sorted({*range(_LINKS_AT_EACH_END), weakest, *range(size - _LINKS_AT_EACH_END, size)})


def _draw_merge(ax: "Axes", why: Why, merge: Merge) -> None:
    """Draw each item in its cluster, and the two clusters as they meet in a dendrogram."""
    colour, dashes = (styling.INK, "-") if why.together else (styling.RED, "--")
    ax.plot([0, 0, 1, 1], [0.75, 1.2, 1.2, 0.75], color=colour, linestyle=dashes, linewidth=1.5)
    _write(ax, 0.5, 1.2, f"merge at {merge.level:.6g}", 9, color=colour, fontweight="bold")
    for x, size in enumerate((merge.size_a, merge.size_b)):
        ax.fill([x - 0.3, x, x + 0.3], [-0.45, 0.75, -0.45], facecolor=styling.SKY, alpha=0.25)
        _write(ax, x, -0.45, f"a cluster of {counted(size, 'item')}", -9)


def _draw_link(ax: "Axes", x: int, link: Link, why: Why) -> None:
    is_weakest = link.level == why.level and any(other.level != why.level for other in why.chain)
    is_cut = why.at is not None and (
        link.level < why.at if why.is_similarity else link.level > why.at
    )
    colour = styling.RED if is_weakest or is_cut else styling.INK
    dashes = "--" if is_cut else "-"
    ax.plot([x, x + 1], [0, 0], color=colour, linestyle=dashes, linewidth=3 if is_weakest else 1.5)
    _write(ax, x + 0.5, 0, f"{link.level:.6g}", 9, color=colour, fontweight="bold")
    others = [member for member in link.copy or () if member not in (link.a, link.b)]
    if not others:
        return
    names = [styling.short_text(str(member)) for member in others]
    if len(names) > _MOST_IN_A_COPY:
        names[_MOST_IN_A_COPY - 1 :] = [f"{len(names) - _MOST_IN_A_COPY + 1} more"]
    angles = np.linspace(np.pi, 0, len(names) + 2)
    xs, ys = x + 0.5 + np.cos(angles) / 2, np.sin(angles) * (1.2 if x % 2 else 0.8)
    ax.fill(xs, ys, facecolor=styling.SKY, linewidth=0, alpha=0.25)  # a line would read as an edge
    ax.scatter(xs[1:-1], ys[1:-1], 35, "white", edgecolors=styling.BLUE, zorder=3)
    for turn, name in enumerate(names):
        _write(ax, xs[turn + 1], ys[turn + 1], name, -10 if turn % 2 else 10, fontsize=7)


def _write(ax: "Axes", x: float, y: float, text: str, rise: float, **style: Any) -> None:
    style.setdefault("fontsize", 8)
    style.update(styling.PLAIN_TEXT, ha="center", va="center")
    ax.annotate(text, (x, y), (0, rise), textcoords="offset points", **style)
