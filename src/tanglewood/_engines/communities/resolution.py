"""Choosing the resolution of modularity from the graph itself.

A partition is read as a planted one, in which edges inside parts are `high` times as common as
chance would make them, and the others `low` times. Its likeliest resolution is the logarithmic
mean of the two, as Newman shows. But that mean rises as parts shrink, so alone it would shred a
grid or a sparse random graph. It is followed only on a *plateau*: parts that outlast a halving of
the resolution. Without one, strong evidence for the parts allows the milder geometric mean.
"""

import math
from typing import NamedTuple

import numpy as np

from tanglewood._engines.communities.graph import Weighted, contracted, shares
from tanglewood._engines.communities.leiden import moved
from tanglewood._runtime.arrays import Int32s, arange

_PLATEAU = 0.1  # the most entropy that a halving may take from one; a grid loses about 0.45
_STRONG_EVIDENCE = 2
_MARGIN = 0.6  # of the likeliest resolution, which would split parts that are not uniform
_FIRST_SWEEPS = 8
_MERGE_SWEEPS = 2


class Fit(NamedTuple):
    """How well a planted partition explains a graph."""

    entropy: float  # of the parts' volumes: the log of their number, if they are equal
    evidence: float  # log-likelihood over the cost of naming parts; below 1 by chance alone
    log_mean: float = 0
    geometric_mean: float = 0


def edges_per_vertex(graph: Weighted) -> float:
    """Count uneven weights as fewer edges, as an effective sample size does."""
    rough = (graph.weight * (2**12 / graph.weight.max())).astype(np.int64)  # for exact squares
    return float(rough.sum()) ** 2 / (rough @ rough) / 2 / np.count_nonzero(graph.volume)


def fitted(parts: Weighted, density: float) -> Fit:
    """Judge the partition that a graph was contracted by, given that graph's `edges_per_vertex`."""
    inside, volumes = shares(parts)
    expected, entropy = (volumes**2).sum(), -(volumes * np.log(volumes)).sum()
    if not expected + 1e-9 < inside < 1:
        return Fit(entropy, math.inf if inside == 1 else 0)
    high, low = inside / expected, (1 - inside) / (1 - expected)
    gain = density * (inside * math.log(high) + (1 - inside) * math.log(low))
    return Fit(entropy, gain / entropy, (high - low) / math.log(high / low), math.sqrt(high * low))


def own_resolution(
    graph: Weighted, part: Int32s, density: float, is_sharp: bool
) -> tuple[float, Int32s, Weighted]:
    """Merge parts under a falling resolution until they support it, or it is 1.

    With `is_sharp`, the parts are known to be a plateau, and the resolution keeps them apart.
    """
    parts, part = contracted(graph, moved(graph, part, 1.0, _FIRST_SWEEPS))
    likeliest = fitted(parts, density).log_mean
    if is_sharp and likeliest > 1:
        expected = np.repeat(parts.volume, np.diff(parts.start)) * parts.volume[parts.ends]
        parting = np.median(parts.weight / expected) * parts.volume.sum()  # of typical neighbours
        return max(1.0, likeliest - 1, min(parting / _MARGIN, 2 * likeliest)), part, parts
    resolution, entropy = max(1.0, 2 * _MARGIN * likeliest), math.inf
    while True:
        size = math.inf
        while 2 * parts.volume.size <= size:
            size = parts.volume.size
            merged = moved(parts, arange(size), resolution, _MERGE_SWEEPS)
            parts, merged = contracted(parts, merged)
            part = merged[part]
        fit = fitted(parts, density)
        supported = max(
            _MARGIN * fit.log_mean if entropy - fit.entropy < _PLATEAU else 0,
            fit.geometric_mean if fit.evidence > _STRONG_EVIDENCE else 0,
        )
        if supported >= _MARGIN * resolution or resolution == 1:
            return max(1.0, supported), part, parts
        step = 4 if fit.evidence < 1 else 2  # hurry past parts that chance would explain
        resolution, entropy = max(1.0, resolution / step), fit.entropy
