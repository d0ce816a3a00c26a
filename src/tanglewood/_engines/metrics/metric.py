"""What the searches need from a metric, and what more it can offer them."""

import bisect
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tanglewood._engines.metrics.formulas import Space
from tanglewood._engines.metrics.positions import Positions
from tanglewood._engines.metrics.tiles import Tile, pairs_that_matter
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Links
from tanglewood._runtime.lanes import WIDTH, padded
from tanglewood._runtime.workers import Workers, spans

if TYPE_CHECKING:
    from tanglewood._engines.metrics.precomputed import Cells

ToLevels = Callable[[Float64s], Float64s]

_INFINITY_BITS = 0x7FF << 52


class Metric:
    """The *costs* between `n_items` items: numbers that rise with the metric's own values.

    A subclass must set `n_items` and `seconds_per_pair`, and give `block`. All else is optional,
    and only makes some search quicker. Searches ask these attributes, and never for the class.
    """

    n_items = 0
    seconds_per_pair: float  # on one core, roughly: for warnings, for sizing tasks and for choices
    tile_shape = (256, 512)  # rows and columns whose data fit in the cache together

    is_rooted = False  # whether a level goes by the root of its cost
    is_linear = True  # whether levels are in proportion to the costs, or to their roots
    is_zero_to_itself = True  # for every item; if not, some are infinitely far from themselves

    contents: Array | None = None  # a row for each item, such that equal rows have equal costs
    space: Space | None = None  # coordinates, for the kd-tree, Prim's method and centroids
    positions: Positions | None = None  # rows that differ at positions, for the pigeonhole index
    cells: "Cells | None" = None  # costs that lie in memory, and are best read in that order

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        """Give the cost of each row with each column. Further columns, if any, are padding."""
        raise NotImplementedError

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        """Give the cost of each pair."""
        parts = [self.block(a[part], b[part]).diagonal() for part in spans(a.size, WIDTH)]
        return np.concatenate([np.empty(0), *parts])

    def to_levels(self, costs: Float64s) -> Float64s:
        """Turn costs into the metric's own values, by a function that never falls.

        If `is_rooted`, this must take the root first, so that `snapped` changes no level.
        """
        return costs

    def highest_cost(self, level: float) -> float:
        """Give the highest finite cost whose value is at most `level`.

        Floats that are not negative rise with their bits, so a bisection of those is exact.
        """

        def level_of(bits: int) -> float:
            return float(self.to_levels(np.array([bits]).view(np.float64))[0])

        bits = bisect.bisect_right(range(_INFINITY_BITS), level, key=level_of) - 1
        return struct.unpack("d", struct.pack("q", bits))[0]

    @property
    def seconds_per_filtered_pair(self) -> float:
        """What a pair will take in `within_thresholds`, after `prepare_prefilter`."""
        return self.seconds_per_pair

    def prepare_prefilter(self, n_pairs: float, limit: float, workers: Workers) -> None:
        """Make `within_thresholds` quick for about so many pairs, and thresholds up to `limit`."""

    @property
    def likely_nearest(self) -> Callable[[Int32s, Int32s], Int32s] | None:
        """A quick guess at each column's three nearest rows, if the prefilter can make one."""
        return None

    def within_thresholds(self, tile: Tile) -> Links:
        """Give the pairs of a tile that matter, with their adjusted costs."""
        costs = self.block(tile.rows.items, tile.columns.items)
        if (missing := padded(tile.columns.items.size) - costs.shape[1]) > 0:
            costs = np.pad(costs, ((0, 0), (0, missing)))
        return pairs_that_matter(tile, np.ascontiguousarray(costs))
