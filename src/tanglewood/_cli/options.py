"""The options that several sub-commands share, and the checks made before any work."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from tanglewood._runtime.atomic import open_stream
from tanglewood._runtime.limits import whole_number
from tanglewood._tables.folders import files_under
from tanglewood._tables.input_files import STANDARD_INPUT
from tanglewood._tables.reading_options import Reading

if TYPE_CHECKING:
    from tanglewood._kinds.naming import Naming
    from tanglewood._kinds.record import Rules

DEFAULT_AUTO_SIZE = 5

Hyphened = Annotated[str, Parameter(allow_leading_hyphen=True)]


@dataclass(frozen=True, kw_only=True)
class Cuts:
    """Where to cut the hierarchy, and what to call the clusters.

    Parameters
    ----------
    at
        Thresholds, such as 4,7,15. Distances join at or below one, similarities at or above.
    n_clusters
        Cut at the finest level that gives at most this many clusters. Several, such as 2,3,4, give
        a column each.
    max_size
        Take the largest clusters that are no bigger. Combines with --at.
    auto
        Choose the clusters: the most stable ones or, in a network, the communities.
    resolution
        Under --auto in a network, a factor on the resolution. Above 1 gives smaller communities.
    min_size
        Leave the items of smaller clusters unnamed. With --auto it defaults to 5, except in a
        network.
    previous
        The last run's saved file: its names and history go on, and its options, verdicts and
        exclusions hold unless others are given. Or a table with ids in its first column, for its
        names alone.
    previous_columns
        For each threshold, the column or the threshold of --previous that it goes on from, or
        none: in order, or as 4=NAME,7=NAME.
    forget
        Options of --previous that are not to be inherited, such as names,min-size,verdicts.
    label
        What the history calls this run, such as its date.
    on_merge
        Which name a merged cluster keeps. By default that of its largest part.
    allow_gone
        Go on although over a tenth of the items of --previous, and at least 20, have gone.
    reinstate
        A list of excluded items that may come back.
    names
        A pattern that numbers new clusters, such as 'Lm{at}-{n:04}'. By default that of
        --previous, or else each cluster's smallest id.
    truth
        A table of id and entity, or of pairs and verdicts, to score each level by pairwise
        precision, recall and F1.
    """

    at: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()
    n_clusters: tuple[str, ...] = ()
    max_size: int | None = None
    auto: bool = False
    resolution: float | None = None
    min_size: int | None = None
    previous: str | None = None
    previous_columns: str | None = None
    forget: tuple[str, ...] = ()
    label: str | None = None
    on_merge: Literal["largest", "oldest"] | None = None
    allow_gone: bool = False
    reinstate: str | None = None
    names: str | None = None
    truth: str | None = None

    @property
    def thresholds(self) -> list[float]:
        """The distinct numbers in `at`, in the order given."""
        return list(dict.fromkeys(numbers_in(",".join(self.at), "--at"))) if self.at else []

    @property
    def counts(self) -> list[int]:
        """The distinct numbers in `n_clusters`, in the order given."""
        given = numbers_in(",".join(self.n_clusters), "--n-clusters") if self.n_clusters else []
        return [
            whole_number("n_clusters", int(count) if count.is_integer() else count)
            for count in dict.fromkeys(given)
        ]

    @property
    def is_given(self) -> bool:
        """Whether any cut is asked for."""
        return bool(self.at or self.n_clusters) or self.auto or self.max_size is not None

    def check(self, is_similarity: bool, is_network: bool) -> None:
        """Refuse what could never be cut."""
        for option in ("max_size", "min_size"):
            if getattr(self, option) is not None:
                whole_number(option, getattr(self, option))
        by_level = bool(self.at) or self.max_size is not None
        if by_level + self.auto + bool(self.counts) > 1:
            raise ValueError(
                "give only one of --auto, --n-clusters and --at (which --max-size may join)"
            )
        if min(self.thresholds, default=0) < 0 and not is_similarity:
            raise ValueError("--at is negative, but these levels are distances")
        if self.auto and is_similarity and not is_network:
            raise ValueError("--auto needs distances or a network; with similarities, give --at")
        if self.resolution is not None and not (self.auto and is_network and self.resolution > 0):
            raise ValueError("--resolution is for --auto in a network, and must be above 0")
        if self.names:
            from tanglewood._ledger.patterns import pattern_at

            pattern_at(self.names, 0.0)
        if self.previous_columns and not self.previous:
            raise ValueError("--previous-columns names columns of --previous, which is not given")
        if self.allow_gone and not self.previous:
            raise ValueError("--allow-gone is for the items of --previous, which is not given")


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """What to write. A table's suffix names its format: .csv, .tsv, .parquet or .xlsx.

    Parameters
    ----------
    output
        Write the table of clusters here (.csv, .tsv, .parquet, .xlsx), not to standard output.
    address
        Add to that table a column with each item's names from the loosest cut to the strictest.
    save
        Save the hierarchy, for --previous, cut, why, history, export and verify.
    report
        Write an HTML page to explore the clusters in. It works offline.
    metadata
        A table with ids in its first column, for --describe, --date and --keep-by. The report
        holds the columns that the first two name, and those that group the items.
    describe
        Columns of --metadata to add to the table, the suspects and the report, and to count in
        the summary and the changes.
    date
        The column of --metadata that gives each cluster its first and last date, and its timeline.
    day_first
        How to read a date such as 03/04/2024, where no other in its column shows the order.
    keep_by
        Mark, in the column keep, the item of each cluster that has the highest number or the
        latest date in this column of --metadata, or else of --items.
    deduplicate
        Keep items so that no two are within --at, taking them by --keep-by and then by id. Adds
        the columns kept, each item's nearest kept one, and distance.
    summary
        Write each cluster's size, level, nearest outsider and widest pair.
    changes
        Write a row for each cluster whose name or members differ from those of --previous.
    moves
        Write a row for each item whose cluster differs from that of --previous, with the cause.
    sweep
        Write the number of clusters and the largest at every level, with the --truth scores.
    suspects
        Write the weakest links that hold large parts together, most suspect first.
    """

    output: Annotated[str | None, Parameter(alias="-o", allow_leading_hyphen=True)] = None
    address: bool = False
    save: str | None = None
    report: str | None = None
    metadata: str | None = None
    describe: tuple[str, ...] = ()
    date: str | None = None
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None
    keep_by: str | None = None
    deduplicate: bool = False
    summary: str | None = None
    changes: str | None = None
    moves: str | None = None
    sweep: str | None = None
    suspects: str | None = None

    @property
    def tables(self) -> dict[str, str]:
        """The path of each table that goes to a file."""
        paths = {
            name: getattr(self, name)
            for name in ("summary", "changes", "moves", "sweep", "suspects", "output")
        }
        if self.output == STANDARD_INPUT:
            del paths["output"]
        return {name: path for name, path in paths.items() if path is not None}

    @property
    def described(self) -> list[str]:
        """The names in `describe`."""
        return names_in(self.describe)

    @property
    def named_columns(self) -> dict[str, list[str]]:
        """The columns of the metadata that each option names, if it is given."""
        named = {"--describe": self.described} if self.described else {}
        singles = {"--date": self.date, "--keep-by": self.keep_by}
        return named | {option: [name] for option, name in singles.items() if name is not None}

    def check(
        self,
        cuts: Cuts,
        inputs: Iterable[str | None],
        carried: "Naming",
        *,
        has_items: bool,
    ) -> None:
        """Refuse outputs that cannot be made, or that would replace an input or each other."""
        from tanglewood.io._writing import check_table_path  # loads NumPy, which --help does not

        named = self.named_columns
        if named and not (self.metadata or has_items):
            raise ValueError(f"{min(named)} names a column of --metadata, which is not given")
        if self.metadata and not (self.report or named):
            raise ValueError("--metadata is only for --describe, --date, --keep-by or a --report")
        if self.day_first is not None and not (self.metadata or named):
            raise ValueError("--day-first and --month-first are for the dates in --metadata")
        needs_cut: dict[str, object] = {
            "-o": self.output,
            "--summary": self.summary,
            "--previous": cuts.previous,
            "--min-size": cuts.min_size,
            "--names": cuts.names,
            "--keep-by": self.keep_by,
            "--address": self.address or None,
            "--label": cuts.label,
            "--on-merge": cuts.on_merge,
        }
        if not self.report:
            needs_cut |= named
            if self.suspects:  # which have a use for it without a cut
                needs_cut.pop("--describe", None)
        for option, value in needs_cut.items():
            if value is not None and not (cuts.is_given or carried.cuts):
                raise ValueError(f"{option} needs a cut: --at, --n-clusters, --max-size or --auto")
        if self.deduplicate and len(cuts.thresholds) != 1:
            raise ValueError("--deduplicate needs one threshold in --at")
        if len(cuts.counts) > 1:
            self._refuse_one_cut_options(cuts)
        is_compared = cuts.previous or any(map(carried.has_changes, carried.cuts))
        for option, path in (("--changes", self.changes), ("--moves", self.moves)):
            if path and not is_compared:
                raise ValueError(f"{option} needs a --previous run to compare with")
        for path in self.tables.values():
            check_table_path(path)
        paths = self.tables | {"save": self.save, "report": self.report}
        check_paths(
            {f"--{name}": path for name, path in paths.items() if path is not None},
            [*inputs, cuts.previous, cuts.reinstate, cuts.truth, self.metadata],
            prints="output" not in paths,
        )

    def _refuse_one_cut_options(self, cuts: Cuts) -> None:
        """Several counts are for comparing in the table. Only one can be named and carried on."""
        names = ("save", "report", "summary", "previous", "names", "label", "on_merge", "truth")
        for name in names:
            if (vars(self) | vars(cuts))[name] is not None:
                raise ValueError(f"--{name.replace('_', '-')} takes only one count in --n-clusters")


@dataclass(frozen=True, kw_only=True)
class ReadingOptions(Reading):
    """The reader's options, with one for the tables that come beside the input.

    Parameters
    ----------
    header
        Whether the first row holds column names.
    table_encoding
        The encoding of the tables beside the input, such as --metadata. By default UTF-8.
    """

    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    table_encoding: str | None = None

    @property
    def given(self) -> "Rules":
        """The options for the input itself, as the readers take them."""
        values = {one.name: getattr(self, one.name) for one in fields(Reading)}
        return {name: value for name, value in values.items() if value is not None}


CutGroup = Annotated[Cuts, Parameter(name="*", group=Group("Cuts", sort_key=1))]
OutputGroup = Annotated[Outputs, Parameter(name="*", group=Group("Outputs", sort_key=2))]
ReadingGroup = Annotated[ReadingOptions, Parameter(name="*", group=Group("Reading", sort_key=3))]
Ignore = Annotated[str | None, Parameter(help="Columns to leave out, with commas between them.")]
Linkage = Annotated[
    Literal["single", "complete", "average", "weighted", "ward"] | None,
    Parameter(help="How near two clusters are. By default single."),
]
ListedLinkage = Annotated[
    Literal["single", "complete", "average"] | None,
    Parameter(help="How near two clusters are. By default single."),
]
Absent = Annotated[
    float | None,
    Parameter(
        allow_leading_hyphen=True,
        help="Under average linkage, the value of a pair that is not listed, such as 0.",
    ),
]
UpTo = Annotated[float | None, Parameter(help="Build the hierarchy only up to this distance.")]
AddTo = Annotated[
    str | None,
    Parameter(help="A saved hierarchy of some of these items, to reuse if not --previous."),
]
Exclude = Annotated[
    str | None,
    Parameter(help="A list of items to leave out, now and in all runs that go on from this one."),
]
Replace = Annotated[
    bool | None,
    Parameter(
        negative="--no-replace", help="A later file's row replaces an earlier one of its id."
    ),
]
Output = Annotated[
    str | None,
    Parameter(
        alias="-o",
        allow_leading_hyphen=True,
        help="Write the table here (.csv, .tsv, .parquet, .xlsx), not to standard output.",
    ),
]
Threads = Annotated[int | None, Parameter(help="The number of threads. By default, all cores.")]
Scheduler = Annotated[str | None, Parameter(help="Run on the Dask scheduler at this address.")]

NO_CUTS, NO_OUTPUTS, PLAIN_READING = Cuts(), Outputs(), ReadingOptions()


def names_in(texts: Iterable[str]) -> list[str]:
    """Read the distinct names in an option that is a comma-separated list, and may be repeated."""
    return list(dict.fromkeys(filter(None, map(str.strip, ",".join(texts).split(",")))))


def numbers_in(text: str, option: str) -> list[float]:
    """Read a comma-separated list of numbers."""
    parts = [part.strip() for part in text.split(",")]
    try:
        values = list(map(float, parts))
    except ValueError:
        values = [math.nan]
    if any(map(math.isnan, values)):
        raise ValueError(f"{option} takes numbers with commas between them, got {text!r}")
    return values


def check_paths(outputs: dict[str, str], inputs: Iterable[str | None], *, prints: bool) -> None:
    """Refuse an output whose folder is not there, or that is an input or another output.

    If the command `prints` its result, standard output is one more output.
    """
    given = [path for path in inputs if path is not None]
    if given.count(STANDARD_INPUT) > 1:
        raise ValueError("only one input can come from standard input")
    taken = {"the input " + path: Path(path) for path in given if path != STANDARD_INPUT}
    for folder in [path for path in taken.values() if path.is_dir()]:
        taken |= {f"the input {part}": part for part in files_under(folder)}
    if STANDARD_INPUT in given:
        taken["the file on standard input"] = Path("/dev/stdin")
    if prints and (printed := Path("/dev/stdout")).is_file():
        for role, other in taken.items():
            if _is_same_file(printed, other):
                raise ValueError(f"standard output goes to {role}; send it to another file")
        taken["the file on standard output"] = printed
    for option, name in outputs.items():
        path = Path(name)
        if name in ("", STANDARD_INPUT) or path.is_dir() or name.endswith(os.sep):
            raise ValueError(f"{option} needs the name of a file, got {name!r}")
        if path.exists() and not path.is_file():
            continue  # a pipe or a device
        folder = path.resolve().parent
        if not folder.is_dir():
            raise ValueError(f"{option} {name}: there is no folder {path.parent}")
        is_closed = not os.access(folder, os.W_OK) and open_stream(path) is None
        if is_closed or (path.exists() and not os.access(path, os.W_OK)):
            raise ValueError(f"{option} {name}: there is no permission to write it")
        for role, other in taken.items():
            if _is_same_file(path, other):
                raise ValueError(f"{option} {name} would overwrite {role}; choose another name")
            if other.is_dir() and folder.is_relative_to(other.resolve()):
                raise ValueError(f"{option} {name} would become a part of {role}; put it elsewhere")
        taken[option] = path


def _is_same_file(path: Path, other: Path) -> bool:
    if path.exists() or other.exists():
        return path.exists() and other.exists() and path.samefile(other)
    # On macOS and Windows, names that differ only in case are one file.
    return str(path.resolve()).casefold() == str(other.resolve()).casefold()
