"""What the user asked for besides the input: it is checked first, and answered last."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import tanglewood as tw
from tanglewood._answers.columns import Asked, addresses, cluster_table, column_name
from tanglewood._answers.deduplication import deduplicated
from tanglewood._cli.beside import Beside
from tanglewood._cli.memory import Memory, reading_under
from tanglewood._cli.messages import say, standard_output, wants_progress
from tanglewood._cli.options import DEFAULT_AUTO_SIZE, Cuts, Outputs, ReadingOptions
from tanglewood._cli.remarks import (
    offer_counts,
    offer_levels,
    say_best_level,
    say_counts,
    say_left_out,
    say_scores,
)
from tanglewood._ids.exclusion import NO_IDS, Exclusion
from tanglewood._inputs.levels import checked_threshold
from tanglewood._kinds.adding import STARTING_OVER
from tanglewood._kinds.naming import NO_NAMING, Naming
from tanglewood._kinds.record import Inherited, Record, Rule, Rules
from tanglewood._ledger.excluding import exclusion_after
from tanglewood._ledger.runs import RunOptions, named_record
from tanglewood._runtime.arrays import Array, Picked, arange
from tanglewood._runtime.atomic import Drafts
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import counted, number, warn
from tanglewood._runtime.workers import Workers
from tanglewood._tables.input_files import STANDARD_INPUT
from tanglewood._tables.pair_tables import PairTables
from tanglewood._tables.rows import Rows
from tanglewood.hierarchy import Hierarchy
from tanglewood.io._excluding import Input, without
from tanglewood.io._readers import held, ids_of, is_sourced
from tanglewood.io._saved import is_saved
from tanglewood.io._writing import is_text_table, write_table, write_text_table

Keywords: TypeAlias = dict[str, Any]  # for a reader, a builder or an answer, which checks them

_SUSPECTS = 1000


class Request:
    """The shared options of one run.

    A sub-command calls `settle`, `check`, `read`, `build` and `answer`, in that order.
    """

    def __init__(
        self,
        cuts: Cuts,
        outputs: Outputs,
        reading: ReadingOptions,
        threads: int | None,
        *,
        scheduler: str | None = None,
        add_to: str | None = None,
        exclude: str | None = None,
        carried: Naming = NO_NAMING,
    ) -> None:
        self._threads = None if threads is None else whole_number("threads", threads)
        self.outputs, self.scheduler, self._carried = outputs, scheduler, carried
        self._add_to, self._exclude = add_to, exclude
        self.beside = Beside(reading)
        self.mapped: Rows | None = None  # the coordinates, if the report is to hold them
        self._source: Rules = {}  # how the input was read, for `verify` and the report
        self._rules: Rules = {}

        self.previous: Hierarchy | None = None  # if it is a saved file
        if (path := cuts.previous) not in (None, STANDARD_INPUT):
            Path(path).stat()  # if it is absent, that is why there is no cut
            self.previous = tw.load(path) if is_saved(path) else None
        elif path is None and self.added_to is not None and self.added_to._record.naming.cuts:
            self.previous, cuts = self.added_to, replace(cuts, previous=add_to)
        self.memory = Memory(_record_of(self.previous), cuts.forget)
        self.cuts = self.memory.cuts(cuts, is_cut_already=bool(carried.cuts))

    @cached_property
    def added_to(self) -> Hierarchy | None:
        """The hierarchy that --add-to names."""
        return None if self._add_to is None else tw.load(self._add_to)

    def settle(self, command: str, **given: Rule) -> Rules:
        """Give those of a command's own options that have a value, given or inherited."""
        rules = self.memory.input(command, given, self.beside.reading)
        self.beside.reading = reading_under(rules, self.beside.reading)
        self._rules = {name: value for name, value in rules.items() if value is not False}
        self._source = {"command": command}
        return rules

    def check(
        self,
        inputs: Iterable[str | None],
        *,
        is_similarity: bool,
        is_network: bool = False,
        items: str | None = None,
    ) -> None:
        """Refuse options that do not fit together, and outputs that cannot be written."""
        self.memory.tell(self.cuts.previous)
        self.cuts.check(is_similarity, is_network)
        if self.outputs.deduplicate and (is_network or not self._source):
            raise ValueError(
                "--deduplicate measures the input of points, profiles, matrix or pairs"
            )
        if self.cuts.reinstate and self._history is None and self._source:
            raise ValueError("--reinstate needs a saved --previous run, which holds the exclusions")
        paths = [*inputs, items, self._add_to, self._exclude]
        self.outputs.check(self.cuts, paths, self._carried, has_items=items is not None)

    def read(self, files: list[str], *, is_matrix: bool = False, **options: Rule) -> Any:
        """Read the input without the excluded items, and the tables beside it.

        Gives what the reader of the settled command does.
        """
        read = getattr(tw.io, f"read_{self._source['command']}")
        options |= self.beside.reading.given
        data = read(*files, **options)
        self.beside.is_sourced |= is_sourced(data)
        data = without(data, self.exclusion, is_matrix=is_matrix)
        name = "standard input" if files[0] == STANDARD_INPUT else Path(files[0]).absolute().name
        kept = {key: one for key, one in options.items() if one is not None and key != "real_ids"}
        self._source |= {"file": name, "options": kept}
        self._refuse_only_new_rows(data)
        self.read_beside()
        has_tables = self._previous_table or self.cuts.truth or self.outputs.metadata
        if has_tables and options.get("real_ids") is None and (ids := ids_of(data)) is not None:
            self.beside.match(ids, self.outputs)
        return data

    def _refuse_only_new_rows(self, data: Input) -> None:
        """Stop if rows are to be added to a run whose names go on, and its own rows are missing."""
        earlier = self.added_to
        if earlier is None or earlier is not self.previous or not isinstance(data, Rows):
            return
        if data.ids is not None and len(earlier) and (earlier._record.ids.find(data.ids) < 0).all():
            raise ValueError(
                f"the input has none of the items of --add-to {self._add_to}, which does not hold "
                "their rows; give the files of the old rows too, beside the new ones"
            )

    def read_beside(self) -> None:
        """Read the tables that come beside the input."""
        self.beside.read(self._previous_table, self.cuts, self.outputs)

    def items(self, path: str | None, pairs: PairTables | None = None) -> Array | None:
        """Read the list of all items, without the excluded ones."""
        ids = self.beside.items(path, pairs)
        return ids if ids is None or self.exclusion is None else ids[self.exclusion.keeps(ids)]

    @cached_property
    def exclusion(self) -> Exclusion | None:
        """What leaves out the listed items and those that earlier runs excluded, if any."""
        listed, history = self.beside.listed(self._exclude, "exclude"), self._history
        if history is None:
            return None if self._exclude is None else Exclusion(listed)
        if self._exclude is None and history.source.get("options", {}).get("exclude"):
            raise ValueError(
                "the previous run excluded some items, but its file is too old to hold which; list "
                "them in --exclude once more, or give an empty file to let them return"
            )
        if not (self._exclude or self.cuts.reinstate or history.excluded.salt):
            return None
        reinstated = self.beside.listed(self.cuts.reinstate, "reinstate")
        return exclusion_after(history, listed, reinstated)

    @property
    def _history(self) -> Record | None:
        """The saved run whose exclusions hold."""
        return _record_of(self.added_to if self.previous is None else self.previous)

    @property
    def _previous_table(self) -> str | None:
        return self.cuts.previous if self.previous is None else None

    def kept(self, data: Input, is_similarity: bool, linkage: str = "single") -> Any:
        """Hold what would otherwise stream, if an output or the offer of counts needs it again."""
        may_offer_counts = linkage != "single" and not self.cuts.is_given
        is_needed = self.outputs.summary or self.outputs.deduplicate or may_offer_counts
        return held(data, is_similarity) if is_needed else data

    def min_samples(self, given: int | None, linkage: str) -> int:
        """Give the density that the builder should use."""
        if given is not None:
            return whole_number("min_samples", given)
        is_hdbscan = self.cuts.auto and linkage == "single"
        return (self.cuts.min_size or DEFAULT_AUTO_SIZE) if is_hdbscan else 1

    def measuring(self, linkage: str, up_to: float | None, *, are_counts: bool) -> Keywords:
        """Give a builder's options. Where nothing needs more than the thresholds, they bound it.

        A bound changes the order of a linkage's sums, which could settle a tie another way unless
        the distances `are_counts`.
        """
        outputs, top = self.outputs, max(self.cuts.thresholds, default=None)
        if self.scheduler and (linkage != "single" or self._add_to):
            raise ValueError("--scheduler is for single linkage, without --add-to")
        if up_to is None:
            needs_all = (outputs.save, outputs.report, outputs.summary, outputs.sweep)
            is_exact = linkage in ("single", "complete") or (linkage == "average" and are_counts)
            up_to = top if is_exact and not (any(needs_all) or self.cuts.truth) else None
        elif (top or 0) > checked_threshold(up_to, False, "up_to"):
            raise ValueError(f"--at {number(top or 0)} needs more than --up-to {number(up_to)}")
        elif self.cuts.auto or (self.cuts.max_size is not None and top is None):
            raise ValueError("--auto, and --max-size without --at, need all levels; drop --up-to")
        if self.scheduler:
            return {"up_to": up_to}
        earlier = self.previous if self.added_to is None else self.added_to
        return {"up_to": up_to, "linkage": linkage, "add_to": earlier}

    def build(self, name: str, *data: object, **options: object) -> Hierarchy:
        """Call the builder of this name: the local one, or the one that runs on the scheduler."""
        if self.scheduler is not None:
            with tw.distributed.connect(self.scheduler) as client:
                return getattr(tw.distributed, name)(*data, **options, client=client)
        with warnings.catch_warnings():
            if self._add_to is None:  # nobody asked for the previous run's work to be reused
                warnings.filterwarnings("ignore", STARTING_OVER)
            return getattr(tw, name)(*data, **options, **self._running)

    def answer(self, h: Hierarchy, data: Input | None = None) -> None:
        """Write every output, or none."""
        h = Hierarchy(self._with_memory(h._record))
        outputs, beside = self.outputs, self.beside
        beside.match(h._record.ids, outputs)
        say_left_out(h._record)
        frames: Keywords = {}
        has_cut = bool(self.cuts.is_given or h._record.naming.cuts)
        if len(self.cuts.counts) > 1:
            frames["output"] = self._table(
                h, n_clusters=self.cuts.counts, min_size=self.cuts.min_size
            )
        elif has_cut:
            h = self._named(h)
            frames = self._cut_tables(h, data if h._record.kind.has_pair_values else None)
            say_counts(h._record, self.cuts.min_size)
        if outputs.suspects:
            frames["suspects"] = h.suspect_links(
                limit=_SUSPECTS,
                metadata=beside.metadata if outputs.described else None,
                describe=outputs.described,
            )
        # The best threshold is an answer only for someone who chooses thresholds.
        is_by_level = all(cut.at is not None for cut in h._record.naming.cuts)
        seeks_best = beside.truth is not None and is_by_level
        if outputs.sweep or seeks_best or not has_cut:
            frames["sweep"] = h.sweep(truth=beside.truth, up_to=h.up_to)
        if beside.truth is not None:
            say_scores(h._record, beside.truth)
        if seeks_best:
            say_best_level(frames["sweep"])
        with Drafts() as drafts:
            if outputs.report:
                with drafts.of(outputs.report) as draft:
                    shown: Keywords = {"columns": outputs.described, "points": self.mapped}
                    tw.report(h, draft, keep_by=outputs.keep_by, **shown, **self._dated)
            if outputs.save:
                with drafts.of(outputs.save) as draft:
                    h.save(draft)
            for name, path in outputs.tables.items():
                with drafts.of(path) as draft:
                    write_table(frames[name], path, draft)
        if not has_cut:
            offer_levels(h._record, frames["sweep"])
            with Workers(self._threads) as workers:
                offer_counts(h._record, data, workers)
        elif "output" not in outputs.tables:
            write_text_table(frames["output"], standard_output().buffer)

    @property
    def _running(self) -> Keywords:
        return {"threads": self._threads, "progress": wants_progress()}

    @property
    def _dated(self) -> Keywords:
        outputs, metadata = self.outputs, self.beside.metadata
        return {"metadata": metadata, "date": outputs.date, "day_first": outputs.day_first}

    def _with_memory(self, record: Record) -> Record:
        """Add what the next run inherits, besides the cuts."""
        cuts, (rules, auto) = self.cuts, record.inherited
        if cuts.is_given and not self._is_auto_stored(record):
            if cuts.auto != (auto is not None):
                rules = None  # with such cuts, they would imply another hierarchy
            resolution = {"resolution": cuts.resolution} if cuts.resolution else {}
            auto = {"auto": True} | resolution if cuts.auto else None
        if not self._source:
            return replace(record, inherited=Inherited(rules, auto))
        excluded = record.excluded if self.exclusion is None else self.exclusion.excluded
        inherited = Inherited(self._rules, auto)
        return replace(record, source=self._source, excluded=excluded, inherited=inherited)

    def _is_auto_stored(self, record: Record) -> bool:
        """Tell whether --auto asks for the clusters that a record carries."""
        cuts, is_stored = self.cuts, any("labels" in cut.how for cut in record.naming.cuts)
        return cuts.auto and is_stored and cuts.min_size is None and cuts.resolution is None

    def _named(self, h: Hierarchy) -> Hierarchy:
        cuts = self.cuts
        if not cuts.auto or self._is_auto_stored(h._record):
            labels = None
        elif h._record.kind.has_graph:
            labels = tw.community_labels(h, resolution=cuts.resolution or 1)
        else:
            labels = h.stable_clusters(min_size=cuts.min_size or DEFAULT_AUTO_SIZE)
        asked = Asked(
            cuts.thresholds or None,
            next(iter(cuts.counts), None),
            cuts.max_size,
            cuts.min_size,
            labels,
        )
        options = RunOptions(
            previous=self.beside.previous if self.previous is None else self.previous._record,
            previous_columns=self.beside.previous_columns(cuts),
            allow_gone=cuts.allow_gone,
            pattern=cuts.names,
            on_merge=cuts.on_merge,
            label=cuts.label,
            # An input that was read has them already.
            reinstate=NO_IDS if self._source else self.beside.listed(cuts.reinstate, "reinstate"),
        )
        return Hierarchy(named_record(h._record, asked, options))

    def _table(self, h: Hierarchy, keepers: dict[str, Picked] | None = None, **cut: Rule) -> Any:
        """Give the table of the cuts that `h` carries, or of another `cut`."""
        outputs, record = self.outputs, h._record
        if not (cut or outputs.named_columns) and is_text_table(outputs.tables.get("output", "")):
            # The same, without the time that pandas takes to load.
            last = {"address": addresses(record, record.naming.cuts)} if outputs.address else {}
            return cluster_table(record, record.naming.cuts) | (keepers or {}) | last
        keep_by = None if keepers else outputs.keep_by  # the best of a chain may not be kept
        about: Keywords = self._dated | {"describe": outputs.described, "keep_by": keep_by}
        table = h.table(**cut, **about, address=outputs.address)
        if keepers:
            from tanglewood._answers.frames import frame_of

            table = table.rename(columns={name: f"{name}_metadata" for name in keepers})
            for name, column in frame_of(keepers).items():
                table.insert(table.shape[1] - outputs.address, name, column)
        return table

    def _keepers(self, h: Hierarchy, data: Input | None) -> dict[str, Picked]:
        """Give the columns of --deduplicate."""
        record, merit = h._record, None
        if data is None:
            raise ValueError("--deduplicate needs all the pairs, so not --add-to or a tree")
        if self.outputs.keep_by:
            from tanglewood._answers.cluster_metadata import Described

            merit = Described(record, keep_by=self.outputs.keep_by, **self._dated).merit
        with Workers(**self._running) as workers:
            found = deduplicated(record, data, self.cuts.thresholds[0], merit, None, workers)
        everyone = arange(record.n_items)
        say(f"{counted(int(np.count_nonzero(found.kept == everyone)), 'item')} kept")
        return {
            "kept": Picked(record.ids.values, found.kept),
            "distance": Picked(found.distance, everyone),
        }

    def _cut_tables(self, h: Hierarchy, data: Input | None) -> Keywords:
        outputs, frames = self.outputs, Keywords()
        about: Keywords = self._dated | {"describe": outputs.described}
        frames["output"] = self._table(h, self._keepers(h, data) if outputs.deduplicate else None)
        if outputs.summary:
            frames["summary"] = h.summary(data=data, **about, **self._running)
        if outputs.changes:
            frames["changes"] = h.changes(**about)
        if outputs.moves:
            frames["moves"] = h.moves()
        if (outputs.changes or outputs.moves) and not self.cuts.previous:
            for cut in h._record.naming.cuts:
                if not h._record.naming.has_changes(cut):
                    warn(f"no run before this one had {column_name(cut.at)}, so it has no changes")
        return frames


def _record_of(h: Hierarchy | None) -> Record | None:
    return None if h is None else h._record
