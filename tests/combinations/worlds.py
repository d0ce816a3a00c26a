"""A small random input for a case, and what the definitions make of it.

Levels here are costs, as in the engines: a similarity is negated.
"""

import copy
import functools
import itertools
from fractions import Fraction

import numpy as np
from scipy.spatial.distance import cdist

from tests.combinations.features import FLOATS, MATRICES, PACKED, ROWS
from tests.reference import (
    naive_distances,
    naive_forest,
    naive_pair_matrix,
    naive_profile_distances,
    naive_reachability,
    naive_ruled,
)

N_ITEMS, N_LOCI = 14, 12
MIN_SIZE, MAX_SIZE = 3, 4
SOURCES = ("crm", "web", "shop")


def longest_gap(x, y):
    """The metric that is passed as a function."""
    return float(abs(x - y).max())


def made_ids(style, n_items, rng):
    numbers = rng.permutation(n_items).tolist()
    return {
        "positions": list(range(n_items)),
        "shuffled": numbers,
        "integers": [7 * number + 100 for number in numbers],
        "text": [f"s{number}" for number in numbers],
        "tuples": [(SOURCES[number % 3], f"r{number // 3}") for number in numbers],
    }[style]


class World:
    """The items of one case, with a row of `values` for each, or else with listed `pairs`."""

    def __init__(self, case, seed):
        self.case, rng = case, np.random.default_rng(seed)
        self.ids = made_ids(case.ids, N_ITEMS, rng)
        if case.bipartite:  # a user and an item share each id
            own = sorted(self.ids)[: N_ITEMS // 2] if case.ids != "tuples" else range(N_ITEMS // 2)
            self.ids = [(side, one) for side in (0, 1) for one in own]
        self.sign = -1 if case.kind in ("similarities", "pairs", "network") else 1
        self.values = self.pairs = self.weights = None
        self.same, self.different, self.excluded = [], [], []
        getattr(self, f"_make_{'matrix' if case.kind in MATRICES else case.kind}")(rng)
        if case.weights:  # for DBSCAN, a row of weight 0 can be a core point, as in scikit-learn
            self.weights = rng.integers(case.interface == "DBSCAN", 4, N_ITEMS)
            self.weights[:3] = 1, 2, 3
        if case.exclusion:
            self.excluded = [self.ids[at] for at in (N_ITEMS - 2, N_ITEMS - 1)]
        if case.verdicts:
            order = sorted(self.ids)  # tuples of different sources lie far apart in it
            self.same, self.different = [(order[0], order[-1])], [(order[1], order[-2]), order[2:4]]
        self.absent = (0 if self.sign < 0 else 64) if case.absent else None
        self.spread = rng.random()  # where among the levels the threshold lies

    def _scores(self, rng, size):
        """Tenths, which no float holds exactly, or else whole numbers."""
        whole = rng.integers(1, rng.choice([6, 60]), size)
        return (whole / 10 if self.case.dtype in FLOATS else whole).astype(self.case.dtype)

    def _make_points(self, rng):
        case = self.case
        top = 3 if case.metric in ("hamming", "jaccard") else rng.choice([4, 200])
        X = rng.integers(0, top, (N_ITEMS, case.width))
        X[np.arange(N_ITEMS), rng.integers(0, case.width, N_ITEMS)] += 1  # so each has a direction
        self.values = self._with_duplicates(X.astype(case.dtype))
        if case.not_compared:
            self.values[[0, 6], [1, 2]] = np.nan

    def _make_profiles(self, rng):
        P = rng.integers(1, 4, (3, N_LOCI))[rng.integers(0, 3, N_ITEMS)]
        P = np.where(rng.random(P.shape) < 0.25, rng.integers(1, 5, P.shape), P)
        P[np.arange(0, N_ITEMS, 3), rng.integers(0, N_LOCI)] = 0
        self.values = self._with_duplicates(P.astype(self.case.dtype))
        if self.case.not_compared:
            self.values[[0, 6], 2:] = 0

    def _with_duplicates(self, rows):
        if self.case.duplicates:
            rows[[4, 9, 11]] = rows[[3, 3, 5]]
        return rows

    def _make_matrix(self, rng):
        D = np.triu(self._scores(rng, (N_ITEMS, N_ITEMS)), 1)
        if self.case.container == "sparse":  # a zero is then a cell that is not stored
            D[np.triu(rng.random(D.shape) < 0.4, 2)] = 0
        D = D + D.T
        if self.case.duplicates:
            twin = np.array([0, 1, 2, 3, 3, *range(5, N_ITEMS)])
            D = D[np.ix_(twin, twin)]
        self.values = D

    def _make_pairs(self, rng):
        chain = rng.permutation(N_ITEMS)  # every item is in a pair with one that is not excluded
        ends = [(a, (a + 1 + int(b) % 5) % (N_ITEMS - 2)) for a, b in enumerate(chain)]
        ends += rng.integers(0, N_ITEMS, (8, 2)).tolist()
        ends += [pair[::-1] for pair in ends[:5]] if self.case.duplicates else []
        scores = self._scores(rng, len(ends))
        self.pairs = [(self.ids[a], self.ids[b], s) for (a, b), s in zip(ends, scores, strict=True)]

    def _make_network(self, rng):
        ends = [pair for pair in itertools.combinations(range(N_ITEMS), 2) if rng.random() < 0.3]
        ends = sorted({*ends, (0, 2), *itertools.pairwise(range(N_ITEMS))})
        if self.case.bipartite:
            half = N_ITEMS // 2
            ends = [
                (a, half + b) for a, b in np.ndindex(half, half) if a == b or rng.random() < 0.4
            ]
            ends += ends[:5] if self.case.duplicates else []
        elif self.case.duplicates:
            ends += [pair[::-1] for pair in ends[:5]]
        self.pairs = [(self.ids[a], self.ids[b], 1) for a, b in ends]

    def taken(self, places):
        """Give the world of some of the items, in a new order."""
        other, places = copy.copy(self), list(places)
        other.__dict__.pop("costs", None)
        other.ids = [self.ids[at] for at in places]
        if self.pairs is not None:
            other.pairs = [pair for pair in self.pairs if {*pair[:2]} <= {*other.ids}]
        elif self.case.kind in MATRICES:
            other.values = self.values[np.ix_(places, places)]
        else:
            other.values = self.values[places]
        other.weights = None if self.weights is None else self.weights[places]
        return other

    def without_excluded(self):
        kept = self.taken(at for at, one in enumerate(self.ids) if one not in self.excluded)
        kept.same, kept.different = (
            [pair for pair in pairs if {*pair} <= {*kept.ids}]
            for pairs in (self.same, self.different)
        )
        return kept

    @property
    def rank(self):
        order = sorted(self.ids)
        return [order.index(one) for one in self.ids]

    @property
    def is_compared(self):
        is_compared = np.ones(len(self.ids), bool)
        if self.case.kind == "points":
            is_compared = ~np.isnan(self.values.astype(float)).any(axis=1)
        if self.case.kind == "profiles":
            is_compared = (self.values > 0).mean(axis=1) >= 0.9
        return is_compared if self.weights is None else is_compared & (self.weights > 0)

    @property
    def rounds_threshold(self):
        is_given = self.case.kind not in ROWS and self.case.linkage in ("single", "complete")
        return is_given and self.case.dtype == "float32"

    @functools.cached_property
    def costs(self):
        """The matrix of the pairs' own values; inf where there is none."""
        costs = getattr(
            self, f"_costs_of_{'matrix' if self.case.kind in MATRICES else self.case.kind}"
        )()
        costs[~self.is_compared] = costs[:, ~self.is_compared] = np.inf
        np.fill_diagonal(costs, 0 if self.sign > 0 else -np.inf)
        return costs

    def _costs_of_points(self):
        X, metric = np.nan_to_num(self.values.astype(float), nan=1), self.case.metric
        if metric in ("hamming", "canberra"):
            return cdist(X, X, metric)
        if metric in PACKED:
            bits = np.unpackbits(X.astype(np.uint8), axis=1).astype(bool)
            return cdist(bits, bits, "cityblock" if metric == "bits" else "jaccard")
        if metric == "jaccard":
            return cdist(X != 0, X != 0, metric)
        return naive_distances(X, "chebyshev" if metric == "function" else metric)

    def _costs_of_profiles(self):
        return naive_profile_distances(self.values.astype(int), 0)

    def _costs_of_matrix(self):
        D = self.values.astype(float)
        return np.where((D == 0) & (self.case.container == "sparse"), np.inf, self.sign * D)

    def _costs_of_pairs(self):
        a, b = ([self.ids.index(pair[end]) for pair in self.pairs] for end in (0, 1))
        return naive_pair_matrix(len(self.ids), a, b, [-float(pair[2]) for pair in self.pairs])

    def _costs_of_network(self):
        is_edge = (self._costs_of_pairs() < 0).astype(int)
        n_paths = is_edge @ is_edge
        n_copies = n_paths * is_edge
        if self.case.bipartite:  # 4-cycles, in which two vertices are opposite or else adjacent
            degree = is_edge.sum(axis=0)
            through_edge = n_paths @ is_edge - degree - degree[:, None] + 1
            n_copies = n_paths * (n_paths - 1) // 2 + through_edge * is_edge
        return np.where(n_copies > 0, -n_copies.astype(float), np.inf)

    @property
    def absent_cost(self):
        """What a pair with no value counts as."""
        if self.case.linkage != "average" or not (self.case.absent or self.case.kind == "network"):
            return np.inf
        return self.sign * float(self.absent or 0)

    def repeated(self):
        """Give each item's place as often as it weighs, the first copies first; and their costs."""
        weights = np.ones(len(self.ids), int) if self.weights is None else self.weights
        weights = np.where(self.is_compared, weights, 1)
        places = np.arange(len(self.ids))
        places = np.append(places, np.repeat(places, weights - 1))
        return places, self.costs[np.ix_(places, places)]

    def forest(self, tie_breaker):
        """Give the links ``(a, b, cost)`` between the `repeated` items, strongest first."""
        case, (places, costs) = self.case, self.repeated()
        rank = np.argsort(np.argsort(np.array(self.rank)[places], kind="stable"))
        if case.linkage != "single":
            filled = np.minimum(costs, self.absent_cost)
            return naive_agglomeration(filled, case.linkage, rank, tie_breaker, self.absent_cost)
        if case.verdicts or case.sources:
            return self._ruled_forest()
        return naive_forest(naive_reachability(costs, case.min_samples), rank)

    def _ruled_forest(self):
        order = sorted(self.ids)
        # The reference links verdicts at 0, so the scores are shifted above that.
        links = [(100 - float(s), order.index(a), order.index(b)) for a, b, s in self.pairs]
        own = {level: -float(pair[2]) for (level, *_), pair in zip(links, self.pairs, strict=True)}
        same, different = (
            [[order.index(end) for end in pair] for pair in pairs]
            for pairs in (self.same, self.different)
        )
        source = [self.case.sources and one[0] == SOURCES[0] for one in order]
        return [
            (self.ids.index(order[a]), self.ids.index(order[b]), own.get(level, -np.inf))
            for a, b, level in naive_ruled(len(order), links, same, different, source)
        ]


def naive_agglomeration(costs, method, rank, tie_breaker, absent):
    """Merge the nearest two clusters in turn, by the definition of their value.

    Of exact ties the lowest ranks win. Where sums are rounded, so that values within 1e-9 cannot be
    told apart, the earliest of those pairs in the list `tie_breaker()` does.
    """
    members = {item: {item: Fraction(1)} for item in np.argsort(rank).tolist()}
    is_exact = method == "complete" or (costs[np.isfinite(costs)] % 1 == 0).all()
    exact = {
        pair: Fraction(cost) if abs(cost) < np.inf else cost for pair, cost in np.ndenumerate(costs)
    }

    def mean(one, other, power=1):
        terms = (x * y * exact[i, j] ** power for i, x in one.items() for j, y in other.items())
        return sum(terms) / (sum(one.values()) * sum(other.values()))

    def value(a, b):
        one, other = members[a], members[b]
        if method == "complete":
            return max(exact[i, j] for i in one for j in other)
        if method != "ward":
            return mean(one, other)
        gap = mean(one, other, 2) - (mean(one, one, 2) + mean(other, other, 2)) / 2
        return 2 * gap * len(one) * len(other) / (len(one) + len(other))

    values, merges = {pair: value(*pair) for pair in itertools.combinations(members, 2)}, []
    while values and (lowest := min(values.values())) < absent:
        room = 0 if is_exact else 1e-9 * abs(lowest) + 1e-14
        tied = [pair for pair, own in values.items() if own <= lowest + room]
        a, b = tied[0]
        if len(tied) > 1 and not is_exact:
            a, b = next(pair for pair in tie_breaker() if pair in tied)
        merges.append(
            (a, b, float(values[a, b]) ** 0.5 if method == "ward" else float(values[a, b]))
        )
        share = Fraction(1, 2) if method == "weighted" else 1
        members[a] = {item: x * share for item, x in (members[a] | members.pop(b)).items()}
        values = {
            pair: value(*pair) if a in pair else own
            for pair, own in values.items()
            if b not in pair
        }
    return merges


def parts_of(n_items, links):
    """Give the sets of items that some links join."""
    parts = [frozenset([item]) for item in range(n_items)]
    for a, b, _ in links:
        joined = parts[a] | parts[b]
        parts = [joined if item in joined else part for item, part in enumerate(parts)]
    return set(parts)


class TooCloseError(Exception):
    """Two masses or levels are equal but for rounding, so that either choice is right."""


def naive_stable(members, links, birth=np.inf, is_whole=True):
    """Give the greatest mass at or below a cluster, and the clusters that have it."""

    def density(level):
        return Fraction(0) if level == np.inf else 1 / Fraction(max(level, 1e-290))

    mass, inside = Fraction(0), members
    while True:
        own = [link for link in links if {*link[:2]} <= inside]
        level = max(link[2] for link in own) if len(own) == len(inside) - 1 else np.inf
        parts = parts_of(max(members) + 1, [link for link in own if link[2] < level])
        large = [part for part in parts if part <= inside and len(part) >= MIN_SIZE]
        staying = large[0] if len(large) == 1 else frozenset()
        mass += (len(inside) - len(staying)) * (density(level) - density(birth))
        if not staying:
            break
        inside = staying
    below = [naive_stable(part, links, level, False) for part in large]
    mass_below = sum(mass for mass, _ in below)
    if below and not is_whole and abs(mass - mass_below) < 1e-9 * mass:
        raise TooCloseError
    if not is_whole and mass >= mass_below:
        return mass, {members}
    return mass_below, set().union(*(chosen for _, chosen in below))


class Expected:
    """The cut that a case asks for, and its clusters as sets of ids."""

    def __init__(self, world, tie_breaker):
        self.world, self.case = world, world.case
        self.places, self.costs = world.repeated()
        self.forest = world.forest(tie_breaker)
        self.is_exact = self.case.linkage in ("single", "complete")
        self.thresholds = self._thresholds()
        self.at = self.thresholds[0]
        self.up_to = self.at if self.case.up_to else None
        self.links = [link for link in self.forest if self.keeps(link[2], self.up_to)]
        n_roots = int(world.is_compared[self.places].sum()) - len(self.links)
        self.n_clusters = min(n_roots + 2, int(world.is_compared.sum()))

    def _thresholds(self):
        """Take levels as a user would type them, the loosest first; if computed, some between."""
        sign, levels = self.world.sign, sorted({link[2] for link in self.forest} - {-np.inf})
        if not self.is_exact:
            levels = [(x + y) / 2 for x, y in itertools.pairwise(levels) if y - x > 1e-6] + [np.nan]
        elif self.case.kind not in ROWS:
            levels = [round(level, 1) for level in levels]
        levels = levels[:-1] or [0.0]  # the last would make a bounded hierarchy whole
        loosest = int(self.world.spread * len(levels))
        chosen = {loosest, loosest // 2} if self.case.cut == "several" else {loosest}
        return [float(sign * levels[place]) + 0.0 for place in sorted(chosen, reverse=True)]

    def keeps(self, cost, at):
        """Tell whether a link of some cost counts at a threshold, or at none."""
        if at is None:
            return True
        limit = self.world.sign * (float(np.float32(at)) if self.world.rounds_threshold else at)
        is_strict = self.case.interface in ("AgglomerativeClustering", "HDBSCAN")
        return cost < limit if is_strict else cost <= limit

    def parts_at(self, at):
        return parts_of(len(self.places), [link for link in self.links if self.keeps(link[2], at)])

    def merge_cost(self, a, b):
        for count, link in enumerate(self.links, 1):
            if any({a, b} <= part for part in parts_of(len(self.places), self.links[:count])):
                return link[2]
        return np.inf

    def clusters(self, at):
        """Give the clusters by falling size, then by smallest id; those not compared come last."""
        world, case = self.world, self.case
        parts = getattr(self, f"_by_{case.cut}", self.parts_at)(at)
        if case.cut == "n_clusters" or case.names != "smallest id" or case.interface == "HDBSCAN":
            parts = [part for part in parts if self._is_named(min(part))]
        parts = [part for part in parts if min(part) < len(world.ids)]

        def order(part):
            smallest = min(world.ids[self.places[at]] for at in part)
            return not world.is_compared[min(part)], -len(part), smallest

        return [{world.ids[self.places[at]] for at in part} for part in sorted(parts, key=order)]

    def _is_named(self, at):
        """Rows of NaN are never in a cluster of HDBSCAN's; those of no weight stay alone."""
        world, item = self.world, self.places[at]
        if world.weights is not None and self.case.cut == "at":
            return not np.isnan(world.values[item].astype(float)).any()
        return world.is_compared[item]

    def _by_min_size(self, at):
        return [part for part in self.parts_at(at) if len(part) >= MIN_SIZE]

    def _nested(self):
        """Yield the parts before any link, and after each level's."""
        for level in sorted({self.costs[0, 0], *(link[2] for link in self.links)}):
            room = 0 if self.is_exact else 1e-9 * abs(level) if level > -np.inf else 0
            yield parts_of(
                len(self.places), [link for link in self.links if link[2] <= level + room]
            )

    def _by_n_clusters(self, _):
        n_set_aside = int((~self.world.is_compared).sum())
        if self.case.interface == "AgglomerativeClustering":
            return parts_of(len(self.places), self.links[: len(self.places) - self.n_clusters])
        found = next(
            parts for parts in self._nested() if len(parts) - n_set_aside <= self.n_clusters
        )
        if len(found) - n_set_aside < self.n_clusters:
            self._require_exact_ties()
        return found

    def _require_exact_ties(self):
        """Means of fractions that are equal may be rounded apart; those of whole numbers never."""
        finite = self.costs[np.isfinite(self.costs)]
        if not self.is_exact and (finite % 1).any():
            levels = sorted(link[2] for link in self.links)
            if any(abs(x) > 0 and y - x <= 1e-9 * abs(x) for x, y in itertools.pairwise(levels)):
                raise TooCloseError

    def _by_max_size(self, _):
        nodes = parts_of(len(self.places), []).union(*self._nested())
        small = [node for node in nodes if len(node) <= MAX_SIZE]
        return [node for node in small if not any(node < other for other in small)]

    def _by_stable(self, _):
        return naive_stable(frozenset(range(len(self.places))), self.links)[1]

    def _by_dbscan(self, at):
        is_near = self.keeps(self.costs, at)
        cores = np.flatnonzero(is_near.sum(axis=1) >= self.case.min_samples).tolist()
        links = [(a, b, 0) for a in cores for b in cores if is_near[a, b]]
        for item in set(range(len(self.places))) - set(cores):
            rank = [self.world.rank[place] for place in self.places]
            near = [(self.costs[item, one], rank[one], one) for one in cores if is_near[item, one]]
            links += [(item, one, 0) for *_, one in sorted(near)[:1]]
        return [part for part in parts_of(len(self.places), links) if part & {*cores}]
