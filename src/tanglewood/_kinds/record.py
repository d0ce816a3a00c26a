"""Everything that a hierarchy holds, with the structures that are built from it on first use."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from tanglewood._engines.forest.merge_levels import MergeLevels, index_merge_levels
from tanglewood._engines.tree.building import Tree, multiway_tree
from tanglewood._engines.tree.paths import Rooted, hang
from tanglewood._ids.exclusion import NOT_EXCLUDED, Excluded, Exclusion
from tanglewood._ids.ids import Ids
from tanglewood._inputs.levels import checked_threshold
from tanglewood._inputs.waiting_verdicts import NONE_WAITING, WaitingVerdicts
from tanglewood._kinds.naming import NO_NAMING, Naming
from tanglewood._runtime.arrays import Array, Bools, Float64s, Int32s, Links, read_only
from tanglewood._runtime.messages import InputError, number
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Data

if TYPE_CHECKING:
    from tanglewood._engines.motifs.schemes import Scheme

Levels = TypeVar("Levels", float, Float64s)
MetricAgain: TypeAlias = Callable[..., float] | None  # a hierarchy cannot keep a function
PairValues: TypeAlias = Any  # a `Measurer` of any pair, or batches of the listed ones
Rule: TypeAlias = Any  # the value of an option, as JSON can hold it
Rules: TypeAlias = dict[str, Rule]


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A builder's options, and all that differs by the kind of input. Answers ask it."""

    name: ClassVar[str]
    stated: ClassVar[tuple[str, ...]] = ()  # options that `origin` lists even at their defaults
    has_graph: ClassVar[bool] = False  # whether its own clusters are communities
    has_pair_values: ClassVar[bool] = False  # whether `pair_values` answers
    has_rows: ClassVar[bool] = False  # whether new rows can be measured against its data

    is_similarity: bool = False
    float32: bool = False  # whether the levels are values that were given in float32
    up_to: float | None = None  # the level past which nothing is known

    def origin(self) -> Rules:
        """Give the name and the options, as they are saved."""
        options = {one.name: (getattr(self, one.name), one.default) for one in fields(self)}
        del options["is_similarity"]
        return {"builder": self.name} | {
            name: copy.deepcopy(value)
            for name, (value, default) in options.items()
            if name in self.stated or value != default
        }

    def check_extras(self, n_items: int, extras: dict[str, Array]) -> None:
        """Raise ValueError if a file's arrays are not what this kind keeps."""

    @property
    def can_combine(self) -> bool:
        """Whether the forests of some parts make the forest of the whole."""
        return False

    @property
    def links_are_pairs(self) -> bool:
        """Whether a link is a pair of the input. If not, it stands for a merge of two clusters."""
        return True

    @property
    def title(self) -> str:
        """A few words on how the tree was made."""
        return "Single linkage, exact"

    @property
    def level_name(self) -> str:
        """A word or two on what the levels measure."""
        return "similarity" if self.is_similarity else "distance"

    @property
    def level_meaning(self) -> str:
        """A sentence on what a link's level is, unless it is the pair's own value."""
        return ""

    @property
    def scheme(self) -> "Scheme | None":
        """The motifs whose copies make the links, if any."""
        return None

    def own_value(self, value: float) -> str:
        """Word the value of one pair of items."""
        return f"Their own {'similarity' if self.is_similarity else 'distance'} is {number(value)}."

    def bar_between(self, record: "Record", a: int, b: int) -> str:
        """Say what rule keeps the trees of two items apart, if one does."""
        return ""

    def item_columns(self, record: "Record") -> dict[str, Array]:
        """Give what the table of clusters says of each item, beside its clusters."""
        return {}

    def not_compared(self, record: "Record") -> Bools:
        """Mark the items that were compared with no other. Ask `Record.not_compared` for them."""
        return np.zeros(record.n_items, np.bool_)

    @property
    def why_not_compared(self) -> str:
        """What such an item has, to follow the words "it has"."""
        return ""

    def checked_threshold(self, at: object, option: str = "") -> float:
        """Return a user's threshold as a float, unless no level of this kind could be meant."""
        return checked_threshold(at, self.is_similarity, option)

    def reading(self) -> tuple[str, Rules]:
        """Name the command that reads such input, with the options that it needs."""
        return self.name, {}

    def rules(self) -> Rules:
        """Give the options under which that command builds such a hierarchy."""
        ours = ("builder", "float32", "averages_float32", "is_weighted", "has_verdicts")
        return {name: value for name, value in self.origin().items() if name not in ours}

    @property
    def links_are_nearest(self) -> bool:
        """Whether the strongest link out of any group of items is in the forest."""
        return self.links_are_pairs

    def pair_values(
        self,
        record: "Record",
        data: Data,
        metric: MetricAgain,
        workers: Workers,
        is_checked: bool = True,
    ) -> PairValues:
        """Read the input again: as a `Measurer` of any pair, or as batches of the listed ones.

        If `is_checked`, rows that have changed are refused.
        """
        cause = f"a hierarchy from {self.name} has no pairs to measure"
        raise InputError(cause, "leave out the data")


def check_extra(
    extras: dict[str, Array], name: str, dtype: DTypeLike, *shapes: tuple[int, ...], below: int = 0
) -> None:
    """Check one of a file's arrays. Positions of items must lie `below` their number."""
    array = extras[name]
    if array.dtype != dtype or array.shape not in shapes or np.isnan(array).any():
        raise ValueError(f"its array {name} has the wrong shape or type, or is not numbers")
    if dtype == np.int32 and not ((array >= 0) & (array < below)).all():
        raise ValueError(f"its array {name} names an item that is not there")


def check_edges(n_items: int, extras: dict[str, Array], *values: str) -> None:
    """Check a file's edges, and some arrays of a number for each."""
    for name in ("edge_a", "edge_b", *values):
        dtype = np.float64 if name in values else np.int32
        check_extra(extras, name, dtype, (extras["edge_a"].size,), below=n_items)


def normalise(kind: Kind, **options: object) -> None:
    """Put options in their plain form, while a kind is being made."""
    for name, value in options.items():
        object.__setattr__(kind, name, value)


class Inherited(NamedTuple):
    """The command's options that the next run inherits, where a record does not show them."""

    input: Rules | None = None  # of reading and building, as the run was given them
    auto: Rules | None = None  # under which it chose its clusters, if it did


_NOTHING_INHERITED = Inherited()


@dataclass(frozen=True, eq=False)
class Record:
    """Ids and a forest, whose levels are costs: lower is stronger, so similarities are negated."""

    ids: Ids
    forest: Links
    kind: Kind
    extras: dict[str, Array] = field(default_factory=dict)  # numeric arrays that the kind keeps
    source: Rules = field(default_factory=dict)  # how the command read its file
    naming: Naming = NO_NAMING
    excluded: Excluded = NOT_EXCLUDED  # the ids that its history keeps out
    waiting: WaitingVerdicts = NONE_WAITING
    inherited: Inherited = _NOTHING_INHERITED

    def __post_init__(self) -> None:
        for array in (*self.forest, *self.extras.values()):
            read_only(array)

    def __reduce__(self) -> tuple[object, ...]:
        return Record, tuple(getattr(self, one.name) for one in fields(self))

    def read_from(self, data: object) -> "Record":
        """Remember which ids were left out while some data was read."""
        exclusion = getattr(data, "exclusion", None)
        if not isinstance(exclusion, Exclusion):
            return self
        return replace(self, excluded=exclusion.excluded)

    @property
    def is_similarity(self) -> bool:
        """Whether a higher level means closer, for the user."""
        return self.kind.is_similarity

    @property
    def origin(self) -> Rules:
        """The kind's options and the source, as they are saved."""
        return self.kind.origin() | ({"source": copy.deepcopy(self.source)} if self.source else {})

    @property
    def n_items(self) -> int:
        """The number of items."""
        return len(self.ids)

    @property
    def item_level(self) -> float:
        """The cost at which an item is with itself."""
        return -np.inf if self.is_similarity else 0.0

    @cached_property
    def not_compared(self) -> Bools:
        """The items that were compared with no other, and of which nothing is known.

        They are in no link. They count toward no number of clusters, get no name from a pattern,
        and are numbered after all others.
        """
        return read_only(self.kind.not_compared(self))

    @cached_property
    def n_compared(self) -> int:
        """The number of the other items."""
        return self.n_items - int(np.count_nonzero(self.not_compared))

    @property
    def weights(self) -> Float64s | None:
        """How many items each item counts for, unless each counts once."""
        return self.extras.get("weight")

    def flip(self, levels: Levels) -> Levels:
        """Convert costs to levels in the user's units, or back."""
        return 0.0 - levels if self.is_similarity else levels

    @property
    def bound(self) -> float:
        """The cost past which nothing is known; infinite if all is."""
        is_whole = self.kind.up_to is None or self.forest.level.size >= self.n_compared - 1
        return np.inf if is_whole else self.kind.up_to  # type: ignore[return-value]

    def require(self, question: str, cost: float = np.inf) -> None:
        """Refuse a question that needs the hierarchy up to some cost, if it ends sooner."""
        if cost > self.bound:
            bound = number(self.bound)
            cause = f"{question} needs more than this hierarchy, which was built up to {bound}"
            raise InputError(cause, "build it with a higher {up_to}, or with none")

    def limit(self, at: object) -> float:
        """Give the highest cost that a user's threshold keeps."""
        threshold = self.kind.checked_threshold(at)
        self.require(f"a cut at {number(threshold)}", self.flip(threshold))
        with np.errstate(over="ignore"):
            return self.flip(float(np.float32(threshold)) if self.kind.float32 else threshold)

    def links_within(self, at: object) -> int:
        """Count the links that are at least as strong as a user's threshold."""
        return int(np.searchsorted(self.forest.level, self.limit(at), "right"))

    @property
    def tree(self) -> Tree:
        """The multi-way tree, with costs as its levels."""
        return self._tree_and_nodes[0]

    @property
    def node_of_link(self) -> Int32s:
        """The tree node that each link helps to form."""
        return self._tree_and_nodes[1]

    @cached_property
    def _tree_and_nodes(self) -> tuple[Tree, Int32s]:
        tree, nodes = multiway_tree(self.n_items, self.forest, self.item_level)
        return Tree(*map(read_only, tree)), nodes

    @cached_property
    def merge_levels(self) -> MergeLevels:
        """The leaf order, and the index that gives any pair's merge level."""
        return index_merge_levels(self.n_items, self.forest)

    @cached_property
    def rooted(self) -> Rooted:
        """The forest, ready for paths to be read from it."""
        return hang(self.n_items, self.forest)
