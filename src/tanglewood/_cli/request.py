"""What the user asked for besides the input: it is checked first, and answered last."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import tanglewood as tw
from tanglewood._answers.columns import Asked, cluster_table, column_name
from tanglewood._cli.beside import Beside
from tanglewood._cli.messages import standard_output, wants_progress
from tanglewood._cli.options import DEFAULT_AUTO_SIZE, Cuts, Outputs, ReadingOptions
from tanglewood._cli.remarks import (
    offer_levels,
    say_best_level,
    say_counts,
    say_left_out,
    say_scores,
)
from tanglewood._ids.exclusion import Exclusion
from tanglewood._ids.ids import Ids
from tanglewood._inputs.levels import checked_threshold
from tanglewood._kinds.naming import NamedCut
from tanglewood._ledger.runs import RunOptions, named_record
from tanglewood._runtime.atomic import Drafts
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import number, warn
from tanglewood._tables.input_files import STANDARD_INPUT
from tanglewood._tables.pair_tables import PairTables
from tanglewood.hierarchy import Hierarchy
from tanglewood.io._readers import held, ids_of
from tanglewood.io._saved import is_saved
from tanglewood.io._writing import is_text_table, write_table, write_text_table

_SUSPECTS = 1000


class Request:
    """The shared options of one run. A sub-command calls `check`, `read`, `build` and `answer`."""

    def __init__(
        self,
        cuts: Cuts,
        outputs: Outputs,
        reading: ReadingOptions,
        threads: int | None,
        scheduler: str | None = None,
    ) -> None:
        self.cuts, self.outputs, self.scheduler = cuts, outputs, scheduler
        self.beside = Beside(reading)
        self.source: dict[str, Any] = {}  # how the input was read, for `verify` and the report
        self.mapped: Any = None  # the coordinates, if the report is to hold them
        self.erased: Ids | None = None
        self._threads = None if threads is None else whole_number("threads", threads)

    def check(
        self,
        inputs: Iterable[str | None],
        *,
        is_similarity: bool,
        is_network: bool = False,
        items: str | None = None,
        carried: tuple[NamedCut, ...] = (),
    ) -> None:
        """Refuse options that do not fit together, and outputs that cannot be written."""
        if (path := self.cuts.previous) and path != STANDARD_INPUT and not self.cuts.is_given:
            Path(path).stat()  # if it is absent, that is why there is no cut
        if path is not None and is_saved(path):
            if self.cuts.previous_columns is not None:
                raise ValueError(f"--previous-columns is for a table, and {path} is a saved file")
            self.beside.previous = tw.load(path)
            if not (self.cuts.is_given or carried):
                self.cuts = self.cuts.like(self.beside.previous._record.naming.cuts)
        self.cuts.check(is_similarity, is_network)
        self.outputs.check(self.cuts, [*inputs, items], carried, has_items=items is not None)

    def read(self, command: str, files: list[str], **options: Any) -> Any:
        """Read the input, and the tables beside it."""
        options = options | self.beside.reading.given
        data = getattr(tw.io, f"read_{command}")(*files, **options)
        name = "standard input" if files[0] == STANDARD_INPUT else Path(files[0]).absolute().name
        kept = {key: one for key, one in options.items() if one is not None and key != "real_ids"}
        kept |= {"exclude": True} if "exclude" in kept else {}  # erased ids must not be saved
        self.source = {"file": name, "command": command, "options": kept}
        self.beside.is_sourced |= isinstance(data, PairTables) and data.is_sourced
        self.beside.read(self.cuts, self.outputs)
        has_tables = self.cuts.previous or self.cuts.truth or self.outputs.metadata
        if has_tables and options.get("real_ids") is None and (ids := ids_of(data)) is not None:
            self.beside.match(ids, self.cuts, self.outputs)
        return data

    def exclusion(self, path: str | None) -> Exclusion | None:
        """Read the list of items to leave out, which no name may recall either."""
        if (exclusion := self.beside.exclusion(path)) is not None:
            self.erased = exclusion.ids
        return exclusion

    def kept(self, data: Any, is_similarity: bool) -> Any:
        """Hold what would otherwise stream, if an output needs it again."""
        return held(data, is_similarity) if self.outputs.summary else data

    def earlier(self, path: str | None) -> Hierarchy | None:
        """Open the hierarchy that is added to."""
        h = None if path is None else tw.load(path)
        cuts = () if h is None or self.cuts.previous else h._record.naming.cuts
        if any(cut.names is not None for cut in cuts):
            cause = f"{path} carries lasting names, which --add-to alone does not keep"
            warn(cause, "give it as {previous} too")
        return h

    def min_samples(self, given: int | None, linkage: str) -> int:
        """Give the density that the builder should use."""
        if given is not None:
            return whole_number("min_samples", given)
        is_hdbscan = self.cuts.auto and linkage == "single"
        return (self.cuts.min_size or DEFAULT_AUTO_SIZE) if is_hdbscan else 1

    def measuring(self, linkage: str, up_to: float | None, add_to: str | None) -> dict[str, Any]:
        """Give a builder's options. Where nothing needs more than the thresholds, they bound it."""
        outputs, top = self.outputs, max(self.cuts.thresholds, default=None)
        if self.scheduler and (linkage != "single" or add_to):
            raise ValueError("--scheduler is for single linkage, without --add-to")
        if up_to is None:
            needs_all = (outputs.save, outputs.report, outputs.summary, outputs.sweep)
            up_to = None if any(needs_all) or self.cuts.truth else top
        elif (top or 0) > checked_threshold(up_to, False, "up_to"):
            raise ValueError(f"--at {number(top or 0)} needs more than --up-to {number(up_to)}")
        elif self.cuts.auto or (self.cuts.max_size is not None and top is None):
            raise ValueError("--auto, and --max-size without --at, need all levels; drop --up-to")
        local = {} if self.scheduler else {"linkage": linkage, "add_to": self.earlier(add_to)}
        return {"up_to": up_to} | local

    def build(self, name: str, *data: Any, **options: Any) -> Hierarchy:
        """Call the builder of this name: the local one, or the one that runs on the scheduler."""
        if self.scheduler is None:
            return getattr(tw, name)(*data, **options, **self._running)
        with tw.distributed.connect(self.scheduler) as client:
            return getattr(tw.distributed, name)(*data, **options, client=client)

    def answer(self, h: Hierarchy, data: Any = None) -> None:
        """Write every output, or none."""
        h = Hierarchy(replace(h._record, source=self.source)) if self.source else h
        outputs, beside = self.outputs, self.beside
        beside.match(h._record.ids, self.cuts, outputs)
        say_left_out(h._record)
        frames: dict[str, Any] = {}
        if has_cut := bool(self.cuts.is_given or h._record.naming.cuts):
            h = self._named(h)
            frames = self._cut_tables(h, data if h._record.kind.has_pair_values else None)
            say_counts(h._record, self.cuts.min_size)
        if outputs.suspects:
            frames["suspects"] = h.suspect_links(limit=_SUSPECTS)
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
                    shown: dict[str, Any] = {"columns": outputs.described, "points": self.mapped}
                    tw.report(h, draft, keep_by=outputs.keep_by, **shown, **self._dated)
            if outputs.save:
                with drafts.of(outputs.save) as draft:
                    h.save(draft)
            for name, path in outputs.tables.items():
                with drafts.of(path) as draft:
                    write_table(frames[name], path, draft)
        if not has_cut:
            offer_levels(h._record, frames["sweep"])
        elif "output" not in outputs.tables:
            write_text_table(frames["output"], standard_output().buffer)

    @property
    def _running(self) -> dict[str, Any]:
        return {"threads": self._threads, "progress": wants_progress()}

    @property
    def _dated(self) -> dict[str, Any]:
        outputs, metadata = self.outputs, self.beside.metadata
        return {"metadata": metadata, "date": outputs.date, "day_first": outputs.day_first}

    def _named(self, h: Hierarchy) -> Hierarchy:
        cuts = self.cuts
        is_stored = any("labels" in cut.how for cut in h._record.naming.cuts)
        if not cuts.auto or (is_stored and cuts.min_size is None and cuts.resolution is None):
            labels = None
        elif h._record.kind.has_graph:
            labels = tw.community_labels(h, resolution=cuts.resolution or 1)
        else:
            labels = h.stable_clusters(min_size=cuts.min_size or DEFAULT_AUTO_SIZE)
        asked = Asked(
            cuts.thresholds or None, cuts.n_clusters, cuts.max_size, cuts.min_size, labels
        )
        previous = self.beside.previous
        options = RunOptions(
            getattr(previous, "_record", previous), self.beside.previous_columns, pattern=cuts.names
        )
        return Hierarchy(named_record(h._record, asked, options))

    def _cut_tables(self, h: Hierarchy, data: Any) -> dict[str, Any]:
        outputs, frames = self.outputs, dict[str, Any]()
        about: dict[str, Any] = self._dated | {"describe": outputs.described}
        if outputs.named_columns or not is_text_table(outputs.tables.get("output", "")):
            frames["output"] = h.table(**about, keep_by=outputs.keep_by)
        else:  # the same, without the time that pandas takes to load
            frames["output"] = cluster_table(h._record, h._record.naming.cuts)
        if outputs.summary:
            frames["summary"] = h.summary(data=data, **about, **self._running)
        if outputs.changes:
            frames["changes"] = h.changes()
            for cut in () if self.cuts.previous else h._record.naming.cuts:
                if not h._record.naming.is_compared(cut):
                    warn(f"no run before this one had {column_name(cut.at)}, so it has no changes")
        return frames
