"""The result of every builder: ids, plus thin methods over `_answers`."""

import io
import os
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._answers.columns import Asked, addresses, cluster_table, distinct_counts
from tanglewood._answers.cutting import CutOptions, best_members, groups_of_labels, numbered
from tanglewood._answers.display import one_line
from tanglewood._answers.matrices import branches, linkage_matrix, spanning_branches, ultrametric
from tanglewood._answers.why import Why, explain, own_value
from tanglewood._engines.forest.merge_levels import merge_levels
from tanglewood._engines.tree.building import Tree, multiway_tree
from tanglewood._ids.exclusion import NO_IDS, Exclusion
from tanglewood._ids.id_types import Id
from tanglewood._ids.ids import Ids, position_ids
from tanglewood._kinds.naming import NamedCut, OnMerge
from tanglewood._kinds.record import MetricAgain, Record, Rules
from tanglewood._ledger.excluding import exclusion_after
from tanglewood._ledger.runs import RunOptions, loosest_cut, named_record
from tanglewood._ledger.thresholds import PreviousColumns
from tanglewood._ledger.verdicts import verdicts_table, warn_of_dropped_verdicts
from tanglewood._runtime.arrays import Array, Float64s, Int64s, Links, join_links, read_only
from tanglewood._runtime.atomic import replacing
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers
from tanglewood._tables.frame_tables import Frame
from tanglewood._tables.rows import Data

if TYPE_CHECKING:
    import pandas as pd

    from tanglewood._answers.cluster_metadata import Merits
    from tanglewood._answers.sweep import Truth

IdsOrFile: TypeAlias = Iterable[Hashable] | str | os.PathLike[str]


class Hierarchy:
    """The clusters at every threshold. Make one with a ``from_*`` function or `load`.

    Distances join at ``<= t`` and similarities at ``>= t``, with no tolerance. No answer depends on
    the order of the rows. A hierarchy is immutable, and holds no reference to the data. ``len(h)``
    counts its items, and ``==`` compares the ids, the direction, the bound and the tree.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Definitions 5.24 and 5.25.

    Examples
    --------
    >>> import tanglewood as tw
    >>> h = tw.from_pairs(["a", "b", "c"], ["b", "c", "d"], distance=[1, 2, 4])
    >>> h.cut(at=2).tolist()
    [0, 0, 0, 1]
    >>> h.merge_level("a", "d")
    4.0
    """

    def __init__(self, record: Record) -> None:
        self._record = record

    def __len__(self) -> int:
        return self._record.n_items

    def __repr__(self) -> str:
        return one_line(self._record)

    def _repr_html_(self) -> str:
        from tanglewood._answers.display import html_summary

        return html_summary(self._record)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the saved format, which every later release opens."""
        from tanglewood.io._saved import write_saved

        record, content = self._record, io.BytesIO()
        nodes = None
        if record.ids.is_opaque:  # a file cannot hold such ids, so their numbers stand in for them
            nodes = [*record.ids.values, *record.naming.absent]
            naming = record.naming._replace(absent=np.arange(len(self), len(nodes)))
            record = replace(record, ids=position_ids(len(self)), naming=naming)
        write_saved(content, record)
        return _unpickled, (content.getvalue(), nodes)

    def __eq__(self, other: object) -> bool:
        """Compare the ids (by their text), the direction and the tree, in any item order."""
        if not isinstance(other, Hierarchy):
            return NotImplemented
        mine, theirs = self._record, other._record
        if (len(self), mine.is_similarity, mine.ids.is_opaque, mine.bound) != (
            len(other),
            theirs.is_similarity,
            theirs.ids.is_opaque,
            theirs.bound,
        ) or not np.array_equal(mine.forest.level, theirs.forest.level):
            return False
        position = mine.ids.find(other.ids)
        if (position < 0).any():
            return False
        moved = Links(position[theirs.forest.a], position[theirs.forest.b], theirs.forest.level)
        tree, _ = multiway_tree(len(self), moved, mine.item_level)
        same_level = np.array_equal(mine.tree.level, tree.level)
        return same_level and np.array_equal(mine.tree.parent, tree.parent)

    @property
    def ids(self) -> Array:
        """The items' ids, in the order that labels follow."""
        return self._record.ids.values

    @property
    def is_similarity(self) -> bool:
        """Whether a higher level means closer."""
        return self._record.is_similarity

    @property
    def up_to(self) -> float | None:
        """The bound that the hierarchy was built up to, or None for a whole one."""
        return self._record.kind.up_to

    @property
    def origin(self) -> Rules:
        """The name of the builder that made the hierarchy, and its options."""
        return self._record.origin

    @cached_property
    def links(self) -> Links:
        """The forest, as arrays `a` and `b` (positions in `ids`) and `level`, strongest first.

        Of equal levels, the link with the smaller ids comes first, and `a` has the smaller id.
        Under another linkage than single, a row is a merge, with the clusters' smallest ids.
        """
        forest = self._record.forest
        return forest._replace(level=read_only(self._record.flip(forest.level)))

    @cached_property
    def tree(self) -> Tree:
        """The multi-way tree, as each node's `parent` (-1 for a root), `level` and `size`.

        The items come first, at level 0 for distances and infinity for similarities. Then come
        the clusters, strongest first.
        """
        tree = self._record.tree
        return tree._replace(level=read_only(self._record.flip(tree.level)))

    def cut(
        self,
        *,
        at: float | None = None,
        n_clusters: int | None = None,
        max_size: int | None = None,
        min_size: int = 1,
    ) -> Int64s:
        """Label each item 0, 1, ... by falling cluster size, then by smallest id.

        An item that was not compared comes last, alone; under `n_clusters` it is in no cluster.

        Parameters
        ----------
        at : float
            Keep every link at least this strong.
        n_clusters : int
            Take the finest cut at a level that gives at most this many clusters. No cut breaks a
            tie, so there may be fewer; a warning then says so. Fewer than the roots is an error.
        max_size : int
            Take the largest clusters of the tree that are no bigger. Combines with `at`.
        min_size : int
            Label the items of smaller clusters -1.

        Returns
        -------
        array of int
            A label for each of `ids`.
        """
        partition = CutOptions(at, n_clusters, max_size, min_size).partition(self._record)
        return numbered(self._record, partition)

    def groups(
        self,
        *,
        at: float | None = None,
        n_clusters: int | None = None,
        max_size: int | None = None,
        min_size: int = 1,
    ) -> list[set[Id]]:
        """Give the clusters of `cut` as sets of ids, in label order, without the noise."""
        labels = self.cut(at=at, n_clusters=n_clusters, max_size=max_size, min_size=min_size)
        return groups_of_labels(self._record, labels)

    def representatives(
        self,
        *,
        at: float | None = None,
        n_clusters: int | None = None,
        max_size: int | None = None,
        min_size: int = 1,
        by: "Merits | None" = None,
    ) -> Array:
        """Give one id for each cluster of `cut`, in label order: by default the smallest.

        A chain's other items can be far from it; `deduplicate` leaves none far from a kept one.

        Parameters
        ----------
        by : sequence, mapping or Series
            A number or a date for each item. The highest wins, and of equals the smallest id.

        Examples
        --------
        >>> import tanglewood as tw
        >>> h = tw.from_points([0, 1, 9], ids=["a", "b", "c"])
        >>> h.representatives(at=2).tolist(), h.representatives(at=2, by=[5, 7, 1]).tolist()
        (['a', 'c'], ['b', 'c'])
        """
        labels = self.cut(at=at, n_clusters=n_clusters, max_size=max_size, min_size=min_size)
        if by is None:
            return self.ids[best_members(self._record, labels, np.zeros(len(self)))]
        from tanglewood._answers.cluster_metadata import merits_by

        return self.ids[best_members(self._record, labels, merits_by(self._record, by))]

    def deduplicate(
        self,
        data: Data,
        *,
        within: float,
        by: "Merits | None" = None,
        metric: MetricAgain = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> "pd.DataFrame":
        """Take the items by falling `by`, then by id, and keep each unless a kept one is close.

        So no two kept items are `within` the distance, and each dropped item is within it of a
        kept one. This goes by the pairs' own values, whatever the linkage. A `different` pair, or
        two records of a source that allows only one, are not close; a `same` pair is.

        Parameters
        ----------
        data, metric, threads, progress
            As for `summary`.
        within : float
            The greatest distance, or the least similarity, of two duplicates.
        by : sequence, mapping or Series
            As for `representatives`.

        Returns
        -------
        frame
            In the data's order: ``id``; ``kept``, the nearest kept item, and of equals the smallest
            id; and their ``distance``. A kept item names itself, at 0 or at a similarity of inf.

        Examples
        --------
        >>> import tanglewood as tw
        >>> points = [0, 1, 2, 3]
        >>> tw.from_points(points, ids=["a", "b", "c", "d"]).deduplicate(points, within=1)
          id kept  distance
        0  a    a       0.0
        1  b    a       1.0
        2  c    c       0.0
        3  d    c       1.0
        """
        from tanglewood._answers.cluster_metadata import goes_by_position, merits_by
        from tanglewood._answers.deduplication import deduplicated
        from tanglewood._answers.frames import frame_of

        merit = None if by is None else merits_by(self._record, by)
        needs_order = by is not None and goes_by_position(self._record, by)
        with Workers(threads, progress) as workers:
            found = deduplicated(self._record, data, within, merit, metric, workers, needs_order)
        return frame_of(found.columns(self._record))

    def named(
        self,
        *,
        at: float | Sequence[float] | None = None,
        n_clusters: int | None = None,
        max_size: int | None = None,
        min_size: int | None = None,
        labels: ArrayLike | None = None,
        previous: "Hierarchy | Frame | None" = None,
        previous_columns: PreviousColumns | None = None,
        allow_gone: bool = False,
        pattern: str | None = None,
        on_merge: OnMerge | None = None,
        label: str | None = None,
        exclude: IdsOrFile | None = None,
        reinstate: IdsOrFile | None = None,
    ) -> "Hierarchy":
        """Give a hierarchy that carries some cuts, their names and their history.

        Takes what `cut` takes, with several thresholds in `at`, or else ready `labels`. `table`,
        `summary`, `changes`, `suspect_links`, `why`, `save` and the report then use those cuts and
        names, unless they are given other options.

        Parameters
        ----------
        labels : sequence of int, or Series
            Ready clusters, such as `stable_clusters` returns. A Series is matched by its index.
        previous : Hierarchy or frame
            The run before this one, or its table. Its names pass to the clusters that hold their
            items, and its history goes on. Without it, this is the same run, cut again.
        previous_columns : mapping or list
            For each threshold, the heading or the threshold of its column in `previous`, or None
            for fresh names. Needed for another tool's table, and where several thresholds change.
        allow_gone : bool
            Go on although over a tenth of a previous hierarchy's items, and at least 20, have gone.
        pattern : str
            Number new clusters, largest first, as in ``"Lm{at}-{n:04}"``. By default that of
            `previous`. With none, or with ``""``, a new cluster is named by its smallest id.
        on_merge : {"largest", "oldest"}
            Which name a merged cluster keeps. By default as in `previous`, or else "largest".
        label : str
            What the `history` calls this run, such as its date.
        exclude : list of ids, or a file that lists them
            Ids to erase from the history for good, beside any that a reader left out of this
            hierarchy's data. Only a salted hash of each is kept, and none may be among the items.
        reinstate : list of ids, or a file that lists them
            Excluded ids that may come back.

        Examples
        --------
        >>> import tanglewood as tw
        >>> last_week = tw.from_pairs(["b"], ["c"], distance=[1]).named(at=4, pattern="L{at}-{n}")
        >>> h = tw.from_pairs(["a", "b", "d"], ["b", "c", "a"], distance=[2, 1, 9])
        >>> h.named(at=4, previous=last_week).table()["cluster_4"].tolist()
        ['L4-1', 'L4-1', 'L4-1', 'L4-2']
        """
        options = RunOptions(
            previous._record if isinstance(previous, Hierarchy) else previous,
            previous_columns,
            allow_gone,
            pattern,
            on_merge,
            label,
            _listed(exclude, "exclude", self._record),
            _listed(reinstate, "reinstate", self._record),
        )
        record = named_record(
            self._record, Asked(at, n_clusters, max_size, min_size, labels), options
        )
        if isinstance(previous, Hierarchy):
            warn_of_dropped_verdicts(record, previous._record)
        return Hierarchy(record)

    def _named(
        self,
        asked: Asked,
        previous: "Hierarchy | Frame | None",
        previous_columns: PreviousColumns | None,
        allow_gone: bool,
    ) -> Record:
        earlier = previous._record if isinstance(previous, Hierarchy) else previous
        return named_record(self._record, asked, RunOptions(earlier, previous_columns, allow_gone))

    def table(
        self,
        *,
        at: float | Sequence[float] | None = None,
        n_clusters: int | Iterable[int] | None = None,
        max_size: int | None = None,
        min_size: int | None = None,
        labels: ArrayLike | None = None,
        previous: "Hierarchy | Frame | None" = None,
        previous_columns: PreviousColumns | None = None,
        allow_gone: bool = False,
        metadata: Frame | None = None,
        describe: Sequence[str] = (),
        date: str | None = None,
        day_first: bool | None = None,
        keep_by: str | None = None,
        address: bool = False,
    ) -> "pd.DataFrame":
        """Give a frame with the column ``id``, and one such as ``cluster_4`` for each threshold.

        Takes what `named` takes. Noise is an empty cell, and a cut without a threshold gives the
        column ``cluster``. Profiles add ``called``, each sample's share of loci with a call. An
        id of two parts also comes back as its two columns.

        Parameters
        ----------
        n_clusters : int or list of int
            Several counts give the columns ``cluster_k2``, ``cluster_k3`` and so on.
        metadata, describe, date, day_first
            As for `summary`. The columns that they name are added.
        keep_by : str
            A column of `metadata`, of numbers or dates. ``keep`` then marks each cluster's highest.
        address : bool
            Add a last column ``address``: the names from the loosest cut to the strictest, joined
            by dots.

        Examples
        --------
        >>> import tanglewood as tw
        >>> last_week = tw.from_pairs(["b"], ["c"], distance=[1]).table(at=4)
        >>> h = tw.from_pairs(["a", "b"], ["b", "c"], distance=[2, 1])
        >>> h.table(at=4, previous=last_week)["cluster_4"].tolist()
        ['b', 'b', 'b']
        """
        from tanglewood._answers.cluster_metadata import Described, beside
        from tanglewood._answers.frames import frame_of

        counts = distinct_counts(n_clusters)
        if len(counts) > 1 and previous is not None:
            raise InputError("", "{previous} passes its names on to only one count of {n_clusters}")
        cuts: list[NamedCut] = []
        for count in counts:
            asked = Asked(at, count, max_size, min_size, labels)
            cuts += self._named(asked, previous, previous_columns, allow_gone).naming.cuts
        described = Described(self._record, metadata, describe, date, day_first, keep_by)
        last = {"address": addresses(self._record, cuts)} if address else {}
        table = beside(cluster_table(self._record, cuts) | last, described.of_items(cuts))
        return frame_of({name: table[name] for name in table if name not in last} | last)

    def changes(
        self,
        previous: "Hierarchy | Frame | None" = None,
        *,
        at: float | Sequence[float] | None = None,
        n_clusters: int | None = None,
        max_size: int | None = None,
        min_size: int | None = None,
        labels: ArrayLike | None = None,
        previous_columns: PreviousColumns | None = None,
        allow_gone: bool = False,
        metadata: Frame | None = None,
        describe: Sequence[str] = (),
        date: str | None = None,
        day_first: bool | None = None,
    ) -> "pd.DataFrame":
        """Give a row for each cluster whose name or members differ from the previous run's.

        Takes what `named` takes. A ``change`` is merged, split, restored, grown, new, shrunk or
        ended. ``new_items`` are new to the data, ``moved_in`` had another name or none, and
        ``left`` are no longer in the cluster. ``joined_by`` lists the items behind a merge, and
        ``retired`` the names that have ended in this cluster.

        Parameters
        ----------
        metadata, describe, date, day_first
            As for `summary`.

        Examples
        --------
        >>> import tanglewood as tw
        >>> last_week = tw.from_pairs(["a"], ["b"], distance=[6]).table(at=4)
        >>> h = tw.from_pairs(["a", "b"], ["x", "x"], distance=[3, 3])
        >>> h.changes(last_week, at=4)[["cluster", "change", "size", "joined_by", "retired"]]
          cluster  change  size joined_by retired
        0       a  merged     3         x       b
        """
        from tanglewood._answers.cluster_metadata import Described
        from tanglewood._ledger.reports import changes_table

        asked = Asked(at, n_clusters, max_size, min_size, labels)
        record = self._named(asked, previous, previous_columns, allow_gone)
        if previous is None and not any(map(record.naming.has_changes, record.naming.cuts)):
            raise InputError("", "changes need a {previous} run to compare with")
        return changes_table(record, Described(record, metadata, describe, date, day_first))

    def moves(self) -> "pd.DataFrame":
        """Give a row for each item and cut that differs from the previous run's table.

        The columns are ``at``, ``id``, ``was``, ``now`` and ``cause``; no name is a missing value.
        A cause is added, gone, changed (the item's own row of data differs) or relinked. The rows
        turn the previous table into this one, but that excluded items have none.

        Examples
        --------
        >>> import tanglewood as tw
        >>> last_week = tw.from_pairs(["a"], ["b"], distance=[6]).named(at=4)
        >>> h = tw.from_pairs(["a", "b"], ["x", "x"], distance=[3, 3])
        >>> h.named(at=4, previous=last_week).moves()
            at id  was now     cause
        0  4.0  b    b   a  relinked
        1  4.0  x  NaN   a     added
        """
        from tanglewood._ledger.reports import moves_table

        return moves_table(self._record)

    def history(self, of: Hashable | None = None) -> "pd.DataFrame":
        """Give the `changes` of all runs so far, after the columns ``run`` (from 1) and ``label``.

        In the first run of a column, every cluster is new.

        Parameters
        ----------
        of : name or id
            Keep only the rows that tell of this name, or of a cluster that this item entered, left
            or was in.

        Examples
        --------
        >>> import tanglewood as tw
        >>> h = tw.from_pairs(["a"], ["b"], distance=[6]).named(at=4, pattern="C{n}", label="May")
        >>> h = tw.from_pairs(["a"], ["b"], distance=[3]).named(at=4, previous=h, label="June")
        >>> h.history("C2")[["run", "label", "cluster", "change", "size"]]
           run label cluster  change  size
        0    1   May      C2     new     1
        1    2  June      C1  merged     2
        """
        from tanglewood._ledger.reports import history_table

        return history_table(self._record, of)

    def aliases(self) -> "pd.DataFrame":
        """Map every name that was ever given to today's, as ``at``, ``name`` and ``now``.

        A name is listed under each threshold that its column has had since it was given, unless it
        was made from an excluded id. ``now`` is missing where the cluster has ended, or its column
        is no longer cut.

        Examples
        --------
        >>> import tanglewood as tw
        >>> h = tw.from_pairs(["a"], ["b"], distance=[6]).named(at=4, pattern="C{n}")
        >>> tw.from_pairs(["a"], ["b"], distance=[3]).named(at=4, previous=h).aliases()
            at name now
        0  4.0   C1  C1
        1  4.0   C2  C1
        """
        from tanglewood._ledger.reports import aliases_table

        return aliases_table(self._record)

    def verdicts(self) -> "pd.DataFrame":
        """List the verdicts that hold, and those that wait for an item: ``a``, ``b``, ``verdict``.

        The ids are text. To pass them on, give this hierarchy to `from_pairs` as its `verdicts`.
        """
        return verdicts_table(self._record)

    def exclusion(
        self, exclude: IdsOrFile | None = None, *, reinstate: IdsOrFile | None = None
    ) -> Exclusion:
        """Give what keeps this history's excluded ids out of the next run's input.

        Pass it as `exclude` to any reader of `io`. For other data, its method ``keeps(ids)``
        marks the ids that may stay.

        Parameters
        ----------
        exclude, reinstate
            More ids to leave out, and some to take back, as for `named`.
        """
        listed = _listed(exclude, "exclude", self._record)
        return exclusion_after(self._record, listed, _listed(reinstate, "reinstate", self._record))

    def summary(
        self,
        *,
        at: float | Sequence[float] | None = None,
        n_clusters: int | None = None,
        max_size: int | None = None,
        min_size: int | None = None,
        labels: ArrayLike | None = None,
        previous: "Hierarchy | Frame | None" = None,
        previous_columns: PreviousColumns | None = None,
        allow_gone: bool = False,
        data: Data | None = None,
        metric: MetricAgain = None,
        metadata: Frame | None = None,
        describe: Sequence[str] = (),
        date: str | None = None,
        day_first: bool | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> "pd.DataFrame":
        """Give each cluster's size, the level at which it formed and its nearest outsider.

        Takes what `named` takes. Rows follow the labels of `cut`. Under verdicts, or another
        linkage than single, the nearest outsider needs `data`, and ``merges_at`` is added.

        Parameters
        ----------
        data
            What the hierarchy was built from, as `verify` takes it. Adds each cluster's widest
            pair, which shows chaining, at a cost of up to the sum of the squared sizes.
        metric : callable
            The metric again, if it was a function.
        metadata : frame
            With the ids in its first column or its index.
        describe : list of str
            Columns of `metadata` whose values are counted, as in ``PT (3); ES (2)``. Numbers give
            their median, min and max, and are counted only if whole, since those may be codes.
        date : str
            A column of `metadata`. Adds ``first_date``, ``last_date`` and ``span_days``.
        day_first : bool
            How to read a date such as 03/04/2024, where the column itself does not show it.
        threads, progress
            As for `from_points`; they apply to measuring the `data`.

        Examples
        --------
        >>> import tanglewood as tw
        >>> tw.from_pairs(["a", "b"], ["b", "c"], distance=[1, 6]).summary(at=4)
            at cluster  size  level nearest  nearest_level
        0  4.0       a     2    1.0       c            6.0
        1  4.0       c     1    NaN       b            6.0
        """
        from tanglewood._answers.cluster_metadata import Described
        from tanglewood._answers.summary import summary_table

        asked = Asked(at, n_clusters, max_size, min_size, labels)
        cuts = self._named(asked, previous, previous_columns, allow_gone).naming.cuts
        described = Described(self._record, metadata, describe, date, day_first)
        with Workers(threads, progress) as workers:
            return summary_table(self._record, cuts, data, metric, described, workers)

    def near(
        self,
        data: Data,
        query: Data | None = None,
        *,
        within: float | None = None,
        k: int | None = None,
        metric: MetricAgain = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> "pd.DataFrame":
        """List the items near each new row, as ``query``, ``id`` and ``distance``.

        For points and profiles. Rows go by query, distance and id. Without a `query`, `within`
        alone gives every close pair of the items once, with the smaller id first, and `k` gives
        each item's nearest others.

        Parameters
        ----------
        data
            What the hierarchy was built from.
        query
            Rows like those of `data`. Their ids are a frame's, or else their positions.
        within, k
            The greatest distance, and the most neighbours for each query. Give either or both.
        metric : callable
            The metric again, if it was a function.
        threads, progress
            As for `from_points`.

        Examples
        --------
        >>> import tanglewood as tw
        >>> points = [[0], [1], [9]]
        >>> tw.from_points(points, ids=["a", "b", "c"]).near(points, [[3]], within=5)
           query id  distance
        0      0  b       2.0
        1      0  a       3.0
        """
        from tanglewood._answers.frames import frame_of
        from tanglewood._answers.near import Nearby

        with Workers(threads, progress) as workers:
            nearby = Nearby(self._record, data, query, metric, workers)
            return frame_of(nearby.columns(join_links(nearby.links(within, k, is_held=True))))

    def assign(
        self,
        data: Data,
        query: Data,
        *,
        at: float,
        metric: MetricAgain = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Int64s:
        """Give each new row the label in ``cut(at=at)`` of its nearest item within `at`, or -1.

        Takes what `near` takes. The clusters stay as they are, though a new row may bridge two.

        Examples
        --------
        >>> import tanglewood as tw
        >>> points = [[0], [1], [9]]
        >>> tw.from_points(points).assign(points, [[8], [5], [2]], at=2).tolist()
        [1, -1, 0]
        """
        from tanglewood._answers.near import Nearby, assigned

        if query is None:
            raise ValueError("assign needs a query; cut labels the hierarchy's own items")
        labels = self.cut(at=at)
        with Workers(threads, progress) as workers:
            return assigned(Nearby(self._record, data, query, metric, workers), labels, at)

    def suspect_links(
        self,
        *,
        at: float | None = None,
        limit: int | None = 100,
        metadata: Frame | None = None,
        describe: Sequence[str] = (),
    ) -> "pd.DataFrame":
        """Rank the weakest links that hold large parts together, among those as strong as `at`.

        A link's ``suspicion`` is the size of the smaller part that it joins, over the square root
        of its rank from the weakest. Under a linkage other than single, a row is a merge of two
        clusters, named by their smallest ids.

        Parameters
        ----------
        at : float
            By default the loosest cut that the hierarchy carries, or else all links.
        limit : int or None
            The most rows to give. None gives all.
        metadata, describe
            As for `summary`. Each column comes for both ends, as in ``name_a`` and ``name_b``.
        """
        from tanglewood._answers.cluster_metadata import Described
        from tanglewood._answers.suspects import suspect_table

        described = Described(self._record, metadata, describe)
        return suspect_table(self._record, loosest_cut(self._record, at), limit, described)

    def sweep(self, *, truth: "Truth | None" = None, up_to: float | None = None) -> "pd.DataFrame":
        """Give a row for each level at which clusters merge, strongest first.

        The columns are ``level``, ``clusters`` and ``largest``: what ``cut(at=level)`` gives.
        Takes close to linear time in the number of items.

        Parameters
        ----------
        truth : mapping, Series, frame or sequence
            Each id's entity, as a mapping or two columns, or one label for each of `ids`. Adds
            pairwise ``precision``, ``recall`` and ``f1``, over the items that have an entity.
            Or labelled pairs: a frame with two ends and a ``verdict`` of same or different.
        up_to : float
            The last level to list.

        Examples
        --------
        >>> import tanglewood as tw
        >>> h = tw.from_pairs(["a", "b"], ["b", "c"], similarity=[0.9, 0.6])
        >>> h.sweep(truth={"a": 1, "b": 1, "c": 2}).round(2)
           level  clusters  largest  precision  recall   f1
        0    0.9         2        2       1.00     1.0  1.0
        1    0.6         1        3       0.33     1.0  0.5
        """
        from tanglewood._answers.sweep import sweep_table

        return sweep_table(self._record, truth, up_to)

    def silhouette(
        self,
        data: Data,
        *,
        n_clusters: int | Iterable[int] | None = None,
        metric: MetricAgain = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> "pd.DataFrame":
        """Score the cuts into several `n_clusters` by their mean ``silhouette``, from -1 to 1.

        All cuts together take one pass over the pairs, and memory for each item and cluster. Items
        that were not compared are left out. With each item alone, the score is NaN.

        Parameters
        ----------
        data, metric, threads, progress
            As for `summary`.
        n_clusters : sequence of int
            As for `cut`. By default each count from 2 to 20 that some level has.

        References
        ----------
        Rousseeuw, *Silhouettes: a graphical aid to the interpretation and validation of cluster
        analysis*.

        Examples
        --------
        >>> import tanglewood as tw
        >>> points = [0, 1, 8, 10, 20]
        >>> tw.from_points(points, linkage="average").silhouette(points, n_clusters=[2, 3]).round(2)
           n_clusters  silhouette
        0           2        0.44
        1           3        0.66
        """
        from tanglewood._answers.all_pairs import checked_counts, measurer_of, silhouettes
        from tanglewood._answers.frames import frame_of

        counts = checked_counts(self._record, n_clusters)
        with Workers(threads, progress) as workers:
            measure = measurer_of(self._record, data, metric, workers)
            scores = silhouettes(self._record, measure, counts, workers)
        return frame_of({"n_clusters": counts, "silhouette": scores})

    def stable_clusters(
        self,
        *,
        min_size: int = 5,
        method: Literal["eom", "leaf"] = "eom",
        epsilon: float = 0.0,
        allow_single_cluster: bool = False,
        max_size: int | None = None,
        return_strengths: bool = False,
    ) -> Any:
        """Label the clusters that last longest, as HDBSCAN does; -1 is noise. For distances only.

        Parameters
        ----------
        min_size : int
            A smaller group is not a cluster, only items leaving one.
        method : {"eom", "leaf"}
            Choose by excess of mass, or take the smallest clusters.
        epsilon : float
            Do not split a cluster at a distance below this.
        allow_single_cluster : bool
            Let one cluster hold the whole hierarchy.
        max_size : int
            Under "eom", choose no larger cluster.
        return_strengths : bool
            Also return how firmly each item belongs to its cluster, from 0 to 1.

        References
        ----------
        Campello, Moulavi, Zimek and Sander, *Hierarchical density estimates for data clustering,
        visualization, and outlier detection*.

        Examples
        --------
        >>> import tanglewood as tw
        >>> tw.from_points([0, 1, 2, 5, 8, 9, 10]).stable_clusters(min_size=3).tolist()
        [0, 0, 0, -1, 1, 1, 1]
        """
        from tanglewood._answers.density import stable_choice, stable_labels

        stable = stable_choice(
            self._record, min_size, method, epsilon, allow_single_cluster, max_size
        )
        labels = stable_labels(self._record, stable)
        return (labels, stable.strength) if return_strengths else labels

    def merge_level(self, a: Hashable, b: Hashable) -> float:
        """Give the level at which two ids join: inf, or -inf for similarities, if they never do."""
        record = self._record
        ends = record.ids.positions([a]), record.ids.positions([b])
        level = float(merge_levels(record.merge_levels, *ends)[0])
        record.require(f"the merge level of {a} and {b}", level)
        return record.flip(max(level, record.item_level))

    def why(
        self,
        a: Hashable,
        b: Hashable,
        *,
        at: float | None = None,
        data: Data | None = None,
        metric: MetricAgain = None,
    ) -> Why:
        """Explain why two ids are together or apart at a threshold, or whether they ever join.

        Parameters
        ----------
        at : float
            Without it, the question is whether they ever join.
        data, metric
            As for `summary`. The pair's own value is then stated too.

        Returns
        -------
        Why
            It prints as sentences.

        Examples
        --------
        >>> import tanglewood as tw
        >>> tw.from_points([0, 1, 3], ids=["a", "b", "c"]).why("a", "c", data=[0, 1, 3])
        a and c join at 2.
        Their own distance is 3.
        A chain of 2 links joins them:
          a - b at 1
          b - c at 2  <- weakest
        """
        distance = None if data is None else own_value(self._record, a, b, data, metric)
        return explain(self._record, a, b, at, distance)

    def leaf_order(
        self,
        data: Data,
        *,
        metric: MetricAgain = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Array:
        """Give the ids in the order of leaves that has the least sum of distances of neighbours.

        That is the best of all flips of `to_linkage`'s tree. For similarities the sum is the
        greatest, and a pair with no value is worse than any other. Takes ``8 n**2`` bytes, and at
        most cubic time.

        Parameters
        ----------
        data, metric, threads, progress
            As for `summary`.

        References
        ----------
        Bar-Joseph, Gifford and Jaakkola, *Fast optimal leaf ordering for hierarchical clustering*.

        Examples
        --------
        >>> import tanglewood as tw
        >>> points = [1, 0, 9, 7]
        >>> tw.from_points(points, ids=["a", "b", "c", "d"]).leaf_order(points).tolist()
        ['b', 'a', 'd', 'c']
        """
        from tanglewood._answers.all_pairs import best_leaf_order, measurer_of

        self._record.require("an order of the leaves")
        with Workers(threads, progress) as workers:
            measure = measurer_of(self._record, data, metric, workers)
            return self.ids[best_leaf_order(self._record, measure, workers)]

    def to_linkage(self, *, join_at: float = np.inf) -> Float64s:
        """Give SciPy's linkage matrix. A multi-way merge becomes rows of equal height.

        A similarity s has the height ``top - s``, where ``top`` is the highest finite level. The
        roots of a forest are joined at the height `join_at`; SciPy's `dendrogram` needs it finite.
        """
        return linkage_matrix(self._record, join_at)

    def to_ultrametric(self) -> Float64s:
        """Give the square matrix of merge levels, in the order of `ids`, if it fits in memory."""
        return ultrametric(self._record)

    def to_newick(self, *, join_at: float = np.inf, spanning: bool = False) -> str:
        """Give the tree as Newick text, in which the path between two leaves is their level.

        Parameters
        ----------
        join_at : float
            Where the trees of a forest meet. By default they do not, and each has its own line.
        spanning : bool
            Write the links as branches instead, as GrapeTree shows them. Cutting those that are
            longer than t gives the clusters at t.
        """
        from tanglewood.io._newick import write_newick

        lay_out = spanning_branches if spanning else branches
        return write_newick(self._record.ids.texts, *lay_out(self._record, join_at))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the hierarchy to exactly this path, atomically. `load` reads it back."""
        from tanglewood.io._saved import write_saved

        record = self._record
        if record.ids.is_opaque:
            raise ValueError(
                "only ids that are all integers, all text, or tuples of those can be saved; "
                "relabel the graph's nodes first"
            )
        with replacing(path) as draft, draft.open("wb") as stream:
            write_saved(stream, record)


def load(path: str | os.PathLike[str]) -> Hierarchy:
    """Read a saved hierarchy. Raises ValueError if the file is damaged or from a newer release."""
    from tanglewood.io._saved import read_saved

    with open(path, "rb") as stream:
        return Hierarchy(read_saved(stream, path))


def _unpickled(content: bytes, nodes: list[Hashable] | None) -> Hierarchy:
    """Pickles name this function, so it must keep its name and its place."""
    from tanglewood.io._saved import read_saved

    return Hierarchy(read_saved(io.BytesIO(content), "this pickle", nodes))


def _listed(ids: IdsOrFile | None, option: str, record: Record) -> Ids:
    if ids is None:
        return NO_IDS
    from tanglewood._tables.side_files import listed_ids

    return listed_ids(ids, option, is_sourced=record.ids.have_sources)
