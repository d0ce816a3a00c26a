"""The axis of levels, which the plots and the report share."""

import math
from typing import NamedTuple

import numpy as np

from tanglewood._kinds.record import Levels, Record

_ODDS_KNEE = 1e-5
_ODDS_TICKS = [0.0, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 1.0]
_MARGIN = 0.03


class LevelAxis(NamedTuple):
    """An axis from the strongest level to the weakest, in the user's units.

    "log" and "logit" turn linear within `knee` of their poles, so 0 and 1 have a place.
    """

    scale: str
    knee: float
    strongest: float
    weakest: float
    is_similarity: bool

    def forward(self, level: Levels) -> Levels:
        """Stretch levels onto the axis."""
        if self.scale == "linear":
            return level
        stretched = np.arcsinh(level / self.knee)
        return stretched if self.scale == "log" else stretched - np.arcsinh((1 - level) / self.knee)

    def backward(self, stretched: Levels) -> Levels:
        """Undo `forward`."""
        if self.scale == "linear":
            return stretched
        if self.scale == "logit":
            stretched = stretched / 2 + np.arcsinh(0.5 / (self.knee * np.cosh(stretched / 2)))
        return self.knee * np.sinh(stretched)

    def limits(self) -> tuple[float, float]:
        """Give the axis's ends, strong end first, with room for the leaves and the roots."""
        first, last = self.forward(self.strongest), self.forward(self.weakest)
        span = abs(last - first) or max(abs(first), 1) * 10
        margin = span * (-_MARGIN if self.is_similarity else _MARGIN)
        return float(self.backward(first - margin)), float(self.backward(last + margin))

    def ticks(self) -> list[float]:
        """Give round levels for a stretched axis; none for a linear one."""
        if self.scale == "linear":
            return []
        low, high = sorted(self.limits())
        if self.scale == "logit":
            return [tick for tick in _ODDS_TICKS if low <= tick <= high]
        first = round(math.log10(self.knee))
        last = math.floor(math.log10(max(-low, high, self.knee)))
        powers = range(first, last + 1, (last - first) // 10 + 1)
        sizes = [float(f"{d}e{p}") for p in powers for d in ("125" if last - first < 4 else "1")]
        return sorted(tick for tick in (0.0, *sizes, *(-s for s in sizes)) if low <= tick <= high)


def level_axes(record: Record, thresholds: list[float]) -> list[LevelAxis]:
    """List the axes that can show a hierarchy and some thresholds, the most readable first."""
    similar = record.is_similarity
    levels = record.flip(record.forest.level)
    levels = levels[np.isfinite(levels)]
    marks = [*filter(math.isfinite, [*thresholds, record.bound]), *levels[:1], *levels[-1:]]
    marks = marks if similar and marks else [0.0, *marks]
    low, high = float(min(marks)), float(max(marks))
    ends = (high, low) if similar else (low, high)
    axes = [LevelAxis("linear", 1.0, *ends, similar)]
    sizes = np.abs(levels[levels != 0])
    small, typical = np.quantile(sizes, [0.1, 0.5], method="lower") if sizes.size else (1.0, 1.0)
    knee = 10.0 ** math.floor(math.log10(max(small, max(-low, high) * 1e-30, 1e-300)))
    is_crowded_at_zero = typical * 25 <= high and low >= 0
    axes.insert(0 if is_crowded_at_zero else 1, LevelAxis("log", knee, *ends, similar))
    if similar and low >= 0 and high <= 1:
        is_crowded_at_one = low < high and sizes.size > 0 and typical > 0.99
        axes.insert(0 if is_crowded_at_one else 2, LevelAxis("logit", _ODDS_KNEE, *ends, similar))
    return axes
