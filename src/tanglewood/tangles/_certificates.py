"""The two answers of the duality theorem, each of which can check itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar, overload

import numpy as np

from tanglewood._engines.tree.building import Tree
from tanglewood._engines.tree.spans import add_sizes_up, first_places
from tanglewood._runtime.arrays import Array, Int32s, read_only
from tanglewood._runtime.messages import counted, number
from tanglewood._runtime.sorting import stable_order
from tanglewood.tangles._sets import (
    Allowed,
    Elements,
    Subset,
    as_rule,
    first_few,
    flags_of_bits,
    shown,
)

Entry = TypeVar("Entry")

_SHOWN = 8


class LazyList(Sequence[Entry]):
    """A read-only list that makes each entry when it is asked for."""

    def __init__(self, size: int, make: Callable[[int], Entry]) -> None:
        self._indices, self._make = range(size), make

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> list[Entry]: ...
    def __getitem__(self, index: int | slice) -> Entry | list[Entry]:
        if isinstance(index, slice):
            return list(map(self._make, self._indices[index]))
        return self._make(self._indices[index])

    def __iter__(self) -> Iterator[Entry]:
        return map(self._make, self._indices)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | LazyList):
            return NotImplemented
        return len(self) == len(other) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"[{first_few(map(repr, self), len(self), _SHOWN)}]"


class Tangle(ABC):
    """A consistent choice of one side of every cut whose value is below `order`.

    ``X in tangle`` tells whether the set `X` is such a chosen side. Tangles with the same sides are
    equal, whatever their orders and wherever they come from.

    Attributes
    ----------
    order : float
        For a tangle from `at_level`, the level in the hierarchy's own units.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Definition 2.5.
    """

    order: float

    @property
    @abstractmethod
    def core(self) -> Subset:
        """The elements on every chosen side, which are a cluster for a max-submodular function."""

    @abstractmethod
    def sides(self) -> Sequence[Subset]:
        """List the chosen sides, the universe last. `TooLargeError` if there are too many."""

    @abstractmethod
    def check(self, *, order: float | None = None, allowed: Allowed | None = None) -> bool:
        """Tell whether this is a tangle, of that `order`, that chooses no `allowed` side."""

    @abstractmethod
    def __contains__(self, subset: Elements) -> bool: ...

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tangle):
            return NotImplemented
        return self.core == other.core and self._has_sides_of(other)

    def __hash__(self) -> int:
        return hash(self.core)

    def __repr__(self) -> str:
        return f"<Tangle of order {number(self.order)} with core {shown(self.core, _SHOWN)}>"

    @abstractmethod
    def _has_sides_of(self, other: "Tangle") -> bool: ...


class SetFunction(Protocol):
    """What a decomposition asks of its connectivity function."""

    elements: Array

    def _subset(self, subset: Elements) -> Subset: ...
    def _width(self, decomposition: "Decomposition") -> float: ...


class _Layout(NamedTuple):
    """The elements in leaf order, and where those below each node start and stop."""

    elements: Array
    start: Int32s
    stop: Int32s


class Decomposition:
    """A tree whose inner nodes have three neighbours, and whose leaves split the universe.

    Each edge cuts the universe in two. The nodes are numbers: first one for each atom, then the
    inner nodes. With one atom there is no edge, and the width is 0.

    Attributes
    ----------
    labels : array of int
        The atom of each element, in the order of the function's ``elements``.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Definition 2.7.
    """

    is_exact = True

    def __init__(self, kappa: SetFunction, labels: Int32s, children: Int32s) -> None:
        # Row k of `children` makes node n_atoms + k. The last row is the edge that closes the tree.
        self._kappa, self._children = kappa, read_only(children)
        self._n_atoms = len(children) + 1 if labels.size else 0
        self.labels = read_only(labels)

    def __repr__(self) -> str:
        return (
            f"<Decomposition of width {number(self.width)} with {counted(self._n_atoms, 'atom')}>"
        )

    @cached_property
    def width(self) -> float:
        """The highest value of any edge's cut."""
        return self._kappa._width(self)

    @property
    def atoms(self) -> Sequence[Subset]:
        """The sets at the leaves."""
        return LazyList(self._n_atoms, self._below)

    @property
    def is_complete(self) -> bool:
        """Whether each atom is one element, which makes this a branch decomposition."""
        return self._n_atoms == self.labels.size

    @cached_property
    def edges(self) -> Int32s:
        """The tree, as an (m, 2) array of nodes."""
        lower = self._children[:-1].ravel()
        return read_only(np.vstack([np.c_[self._parent[lower], lower], self._children[-1:]]))

    def side(self, s: int, t: int) -> Subset:
        """Give the elements on the side of `t`, for the edge between the nodes `s` and `t`."""
        parent, root = self._parent, self._parent.size - 1
        if 0 <= s < root and 0 <= t < root and s != t:
            if parent[t] == s or parent[t] == parent[s] == root:
                return self._below(t)
            if parent[s] == t:
                return self._below(root) - self._below(s)
        raise ValueError(f"no edge joins the nodes {s} and {t}")

    def check(self, *, order: float | None = None, allowed: Allowed | None = None) -> bool:
        """Tell whether this is a decomposition, narrower than `order`, into `allowed` atoms."""
        if not self._is_well_formed() or self._kappa._width(self) != self.width:
            return False
        if order is not None and not self.width < order:
            return False
        return allowed is None or all(map(as_rule(allowed, self._kappa._subset), self.atoms))

    def _is_well_formed(self) -> bool:
        """Tell whether the nodes form one tree, and the atoms a partition of the universe."""
        nodes = np.arange(self._n_atoms + len(self._children))
        n_parents = np.bincount(self._children.ravel(), minlength=nodes.size)
        sizes = np.bincount(self.labels, minlength=self._n_atoms)
        return bool(
            np.array_equal(n_parents, nodes < nodes.size - 1)  # one each, but for the root
            and (self._children < nodes[self._n_atoms :, None]).all()
            and (self.labels.size, sizes.size) == (len(self._kappa.elements), self._n_atoms)
            and sizes.all()
        )

    @cached_property
    def _parent(self) -> Int32s:
        parent = np.full(self._n_atoms + len(self._children), -1, np.int32)
        parent[self._children] = np.arange(self._n_atoms, parent.size)[:, None]
        return parent

    @cached_property
    def _layout(self) -> _Layout:
        size = np.zeros(self._parent.size, np.int32)
        size[: self._n_atoms] = np.bincount(self.labels)
        add_sizes_up(self._parent, size)
        tree = Tree(self._parent, np.empty(0), size)
        start = first_places(tree, np.arange(self._n_atoms, dtype=np.int32))
        return _Layout(self._kappa.elements[stable_order(start[self.labels])], start, start + size)

    def _below(self, node: int) -> Subset:
        elements, start, stop = self._layout
        return frozenset(elements[start[node] : stop[node]].tolist())


def tree_of_splits(kappa: SetFunction, splits: Mapping[int, tuple[int, int]]) -> Decomposition:
    """Build the tree in which each set, given by its bits, has its two halves as children."""
    size = len(kappa.elements)
    atoms = [half for halves in splits.values() for half in halves if half not in splits]
    atoms.sort(key=lambda bits: bits & -bits)  # by their first elements
    inner = sorted(splits)  # a set's bits make a larger number than those of its halves
    node = {bits: count for count, bits in enumerate(atoms + inner)}
    labels = np.zeros(size, np.int32)
    for bits in atoms:
        labels[flags_of_bits(bits, size)] = node[bits]
    children = np.array([[node[half] for half in splits[bits]] for bits in inner], np.int32)
    return Decomposition(kappa, labels, children.reshape(-1, 2))
