"""Pre-decompositions, whose sides may overlap, and the Exactness Lemma that removes the overlap."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import cached_property
from itertools import combinations

from tanglewood.tangles._certificates import Decomposition, tree_of_splits
from tanglewood.tangles._connectivity import Connectivity
from tanglewood.tangles._sets import Elements, Subset, shown

Sides = dict[tuple[Hashable, Hashable], Subset]


class PreDecomposition:
    """A tree with a cut on each edge, such that the sides around an inner node cover the universe.

    Parameters
    ----------
    kappa : Connectivity
        The function that gives each cut its value.
    sides : mapping
        Maps each edge ``(s, t)`` to the elements on the side of `t`. One direction is enough.
        Nodes are any hashable objects, and each has one neighbour or three.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Definition 2.7 and Lemma 4.21.

    Examples
    --------
    >>> kappa = Connectivity("abc", lambda X: 0 < len(X) < 3)
    >>> pre = PreDecomposition(kappa, {(0, 1): "ab", (0, 2): "bc", (0, 3): "c"})
    >>> pre.is_exact, pre.make_exact().is_exact
    (False, True)
    """

    def __init__(
        self, kappa: Connectivity, sides: Mapping[tuple[Hashable, Hashable], Elements]
    ) -> None:
        self._kappa = kappa
        self._sides: Sides = {}
        for (s, t), elements in sides.items():
            side = kappa._subset(elements)
            if self._sides.get((s, t), side) != side:
                raise ValueError(f"the two sides of the edge {(s, t)!r} must be complements")
            self._put(self._sides, s, t, side)
        self._neighbours: dict[Hashable, list[Hashable]] = defaultdict(list)
        for s, t in self._sides:
            self._neighbours[s].append(t)
        for node, around in self._neighbours.items():
            if len(around) not in (1, 3):
                raise ValueError(f"node {node!r} has {len(around)} neighbours; it needs 1 or 3")
            if len(around) == 3 and (lost := kappa.universe.difference(*self._around(node))):
                raise ValueError(f"the sides around node {node!r} leave out {shown(lost)}")
        self._downward = self._edges_from_a_leaf()

    @cached_property
    def width(self) -> float:
        """The highest value of any edge's cut."""
        return max(map(self._kappa, self._sides.values()))

    @property
    def atoms(self) -> list[Subset]:
        """The sets at the leaves, which may overlap or be empty."""
        return [side for (_, t), side in self._sides.items() if len(self._neighbours[t]) == 1]

    @property
    def is_complete(self) -> bool:
        """Whether each atom is one element."""
        return all(len(atom) == 1 for atom in self.atoms)

    @property
    def is_exact(self) -> bool:
        """Whether the sides are disjoint around every inner node."""
        return all(map(self.is_exact_at, self._neighbours))

    def is_exact_at(self, node: Hashable) -> bool:
        """Tell whether the sides around one node are disjoint."""
        if node not in self._neighbours:
            raise ValueError(f"the tree has no node {node!r}")
        return all(x.isdisjoint(y) for x, y in combinations(self._around(node), 2))

    def side(self, s: Hashable, t: Hashable) -> Subset:
        """Give the elements on the side of `t`, for the edge between the nodes `s` and `t`."""
        if (s, t) not in self._sides:
            raise ValueError(f"no edge joins the nodes {s!r} and {t!r}")
        return self._sides[s, t]

    def make_exact(self) -> Decomposition:
        """Give a decomposition that is no wider, each of whose atoms lies in one of these.

        Leaves that end up empty are dropped. This always succeeds for a submodular or a
        max-submodular function; for another it may raise ValueError.
        """
        result = self._pruned(self._trimmed_downward())
        if result.width > self.width:
            return self._pruned(self._uncrossed())
        return result

    def _put(self, sides: Sides, s: Hashable, t: Hashable, side: Subset) -> None:
        sides[s, t], sides[t, s] = side, self._kappa.universe - side

    def _around(self, node: Hashable) -> list[Subset]:
        return [self._sides[node, other] for other in self._neighbours[node]]

    def _children(self, above: Hashable, node: Hashable) -> list[Hashable]:
        return [other for other in self._neighbours[node] if other != above]

    def _edges_from_a_leaf(self) -> list[tuple[Hashable, Hashable]]:
        """List the edges as they point away from one leaf, each after the one above it."""
        edges = [(s, t) for s, t in self._sides if len(self._neighbours[s]) == 1][:1]
        seen = {node for edge in edges for node in edge}
        for _, node in edges:  # grows while it is read: breadth first
            edges += [(node, other) for other in self._neighbours[node] if other not in seen]
            seen.update(self._neighbours[node])
        if not edges or 2 * len(edges) != len(self._sides):
            raise ValueError("the edges must form a tree, with at least one edge")
        return edges

    def _trimmed_downward(self) -> Sides:
        """Give each overlap to the side met first; enough for a max-submodular function."""
        sides = dict(self._sides)
        for above, node in self._downward:
            taken = sides[node, above]
            for child in self._children(above, node):
                self._put(sides, node, child, sides[node, child] - taken)
                taken |= sides[node, child]
        return sides

    def _uncrossed(self) -> Sides:
        """Remove overlaps one by one, from whichever side does not rise in value.

        For a submodular function one of the two never does. Trimming a side that faces the root
        must lower its value, so the sum of values, then the size of the lower sides, always falls.
        """
        kappa, sides, is_settled = self._kappa, dict(self._sides), False
        while not is_settled:
            is_settled = True
            for above, node in self._downward:
                for one, other in combinations([*self._children(above, node), above], 2):
                    x, y = sides[node, one], sides[node, other]
                    if x.isdisjoint(y):
                        continue
                    if kappa(x - y) <= kappa(x):
                        self._put(sides, node, one, x - y)
                    elif kappa(y - x) < kappa(y):
                        self._put(sides, node, other, y - x)
                    else:
                        raise kappa._no_duality("the overlaps cannot be removed at this width")
                    is_settled = False
        return sides

    def _pruned(self, sides: Sides) -> Decomposition:
        """Root the tree on its first edge, and keep the forks that have two sides not empty."""
        root, first = self._downward[0]
        forks = [[(first, root), (root, first)]] + [
            [(node, child) for child in self._children(above, node)]
            for above, node in self._downward
        ]
        halves = ([self._kappa._bits(sides[edge]) for edge in fork] for fork in forks if fork)
        splits = {one | other: (one, other) for one, other in halves if one and other}
        return tree_of_splits(self._kappa, splits)
