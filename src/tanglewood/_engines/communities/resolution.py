"""Choosing the resolution of modularity from the graph itself.

A partition is read as a planted one, in which edges inside parts are some times more common than
chance would make them, and the others some times less. Its likeliest resolution is the logarithmic
mean of those two ratios, as Newman shows. But that mean rises as parts shrink, so alone it would
shred a grid or a sparse random graph. It is followed only where the parts *persist*: where they
outlast a halving of the resolution. Otherwise, strong evidence for the parts allows the milder
geometric mean.
"""

import math
from typing import NamedTuple

import numpy as np

from tanglewood._engines.communities.graph import Partition, WeightedGraph, aggregated
from tanglewood._engines.communities.leiden import move_vertices
from tanglewood._runtime.arrays import Int32s

# Parts persist if a halving takes less entropy than this from them. A grid loses about 0.45.
_MOST_ENTROPY_LOST = 0.1
# Chance alone gives an `evidence` below 1. Asking for less would raise the resolution on noise, and
# asking for more would leave it at 1 where small parts are real.
_STRONG_EVIDENCE = 2
# Of the likeliest resolution. That assumes uniform parts, and would split those that are not; a
# smaller fraction would merge small ones.
_DISCOUNT = 0.6
# Passes of local moving: on the graph itself, and on each aggregate. More give cleaner parts to
# judge, and each costs a visit to the entries.
_FIRST_PASSES = 8
_MERGING_PASSES = 2
# Where the two ratios are within rounding of 1, their logarithmic mean would be 0 / 0.
_ROUNDING = 1e-9
# The strongest weight is scaled to this, so that the sum of the squares is exact in int64.
_TOP_COARSE_WEIGHT = 2**12


class PlantedFit(NamedTuple):
    """How well a planted partition explains a graph."""

    entropy: float  # of the parts' volumes: the log of their number, if they are equal
    evidence: float  # the gain in log-likelihood, over the cost of naming each vertex's part
    log_mean: float = 0  # of the two ratios; 0 where they are not one above 1 and one below
    geometric_mean: float = 0


def effective_edges_per_vertex(graph: WeightedGraph) -> float:
    """Count uneven weights as fewer edges, as Kish's effective sample size does."""
    coarse = (graph.weight * (_TOP_COARSE_WEIGHT / graph.weight.max())).astype(np.int64)
    n_entries = float(coarse.sum()) ** 2 / (coarse @ coarse)
    return n_entries / 2 / np.count_nonzero(graph.volume)


def planted_fit(partition: Partition, edges_per_vertex: float) -> PlantedFit:
    """Judge a partition of a graph that has so many `effective_edges_per_vertex`."""
    inside, volumes = partition.inside_fraction, partition.volume_fractions
    expected, entropy = (volumes**2).sum(), -(volumes * np.log(volumes)).sum()
    if not expected + _ROUNDING < inside < 1:
        return PlantedFit(entropy, evidence=math.inf if inside == 1 else 0)
    within, between = inside / expected, (1 - inside) / (1 - expected)
    gain_per_edge = inside * math.log(within) + (1 - inside) * math.log(between)
    return PlantedFit(
        entropy,
        evidence=edges_per_vertex * gain_per_edge / entropy,
        log_mean=(within - between) / math.log(within / between),
        geometric_mean=math.sqrt(within * between),
    )


def choose_resolution(
    graph: WeightedGraph, small_parts: Int32s, edges_per_vertex: float, is_sharp: bool
) -> tuple[float, Partition]:
    """Give a resolution of at least 1, and a partition that suits it.

    With `is_sharp`, the `small_parts` are known to persist, and need only be kept apart.
    """
    partition = aggregated(graph, move_vertices(graph, small_parts, 1.0, _FIRST_PASSES))
    likeliest = planted_fit(partition, edges_per_vertex).log_mean
    if is_sharp and likeliest > 1:
        separating = min(_separating_resolution(partition) / _DISCOUNT, 2 * likeliest)
        return max(1.0, likeliest - 1, separating), partition

    # Start one halving above the discounted guess, and merge the parts as the resolution falls,
    # until they support about as much as it has fallen to.
    resolution, entropy_before = max(1.0, 2 * _DISCOUNT * likeliest), math.inf
    while True:
        partition = _merged(partition, resolution)
        fit = planted_fit(partition, edges_per_vertex)
        supported = 0.0
        if entropy_before - fit.entropy < _MOST_ENTROPY_LOST:
            supported = _DISCOUNT * fit.log_mean
        if fit.evidence > _STRONG_EVIDENCE:
            supported = max(supported, fit.geometric_mean)
        if supported >= _DISCOUNT * resolution or resolution == 1:
            return max(1.0, supported), partition
        divisor = 4 if fit.evidence < 1 else 2  # hurry past parts that chance would explain
        resolution, entropy_before = max(1.0, resolution / divisor), fit.entropy


def _separating_resolution(partition: Partition) -> float:
    """Give the median, over adjacent parts, of the resolution below which the two would merge."""
    parts = partition.aggregate
    volume_products = np.repeat(parts.volume, np.diff(parts.start)) * parts.volume[parts.neighbour]
    return np.median(parts.weight / volume_products) * parts.volume.sum()


def _merged(partition: Partition, resolution: float) -> Partition:
    """Merge whole parts, as Louvain does, for as long as that at least halves their number."""
    while True:
        parts = partition.aggregate
        alone = np.arange(parts.n_vertices, dtype=np.int32)
        coarser = aggregated(parts, move_vertices(parts, alone, resolution, _MERGING_PASSES))
        partition = Partition(coarser.part[partition.part], coarser.aggregate)
        if 2 * coarser.aggregate.n_vertices > parts.n_vertices:
            return partition
