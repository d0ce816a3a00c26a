"""Colours, labels and axes that every plot shares."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tanglewood._runtime.arrays import Float64s, Int64s
from tanglewood._runtime.messages import number
from tanglewood._views.scales import LevelAxis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288"]
BLUE, ORANGE, GREEN, PINK, SKY, RED, _ = PALETTE
INK, GREY = "#30363d", "#9aa1a9"
NO_COLOUR = -1
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # an id may hold $ or _

_LONGEST_LABEL = 24


def colour_numbers(labels: Int64s) -> Int64s:
    """Give each item its cluster's place in `PALETTE`; `NO_COLOUR` for noise and lone items."""
    in_company = np.bincount(labels + 1)[labels + 1] > 1
    return np.where((labels >= 0) & in_company, labels % len(PALETTE), NO_COLOUR)


def colours_of(numbers: Int64s, otherwise: str = GREY) -> Float64s:
    """Turn colour numbers into rows of red, green, blue and opacity."""
    from matplotlib.colors import to_rgba_array

    return to_rgba_array([*PALETTE, otherwise])[numbers]


def short_text(text: str) -> str:
    """Fit an id on one short line, keeping both of its ends."""
    text, half = " ".join(text.split()), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def set_level_axis(ax: "Axes", side: str, axis: LevelAxis, name: str) -> None:
    """Make the "x" or "y" axis run from the strongest level to the weakest."""
    if axis.scale != "linear":
        getattr(ax, f"set_{side}scale")("function", functions=(axis.forward, axis.backward))
        getattr(ax, f"set_{side}ticks")(axis.ticks(), list(map(number, axis.ticks())))
    ax.set(**{f"{side}lim": axis.limits(), f"{side}label": name})
    ax.spines[["top", "right"]].set_visible(False)


def mark_bound(ax: "Axes", side: str, bound: float, axis: LevelAxis) -> None:
    """Cover the levels past a hierarchy's bound, of which it knows nothing."""
    if bound < np.inf:
        cover: dict[str, Any] = {"facecolor": "white", "edgecolor": GREY, "hatch": "////"}
        span = ax.axvspan if side == "x" else ax.axhspan
        span(bound, axis.limits()[1], linewidth=0, zorder=2.4, **cover)
        ax.set_title(f"built up to {number(bound)}", loc="right", fontsize=9)


def mark_threshold(ax: "Axes", side: str, at: float | None) -> None:
    """Draw a dashed line at the threshold, if there is one."""
    if at is not None and np.isfinite(at):
        (ax.axvline if side == "x" else ax.axhline)(at, color=INK, linewidth=0.9, linestyle="--")
