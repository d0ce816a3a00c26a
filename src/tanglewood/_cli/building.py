"""The sub-commands that build a hierarchy from a file. They import the engines only when run."""

import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import tanglewood as tw
from tanglewood._cli.messages import standard_output
from tanglewood._cli.options import (
    NO_CUTS,
    NO_OUTPUTS,
    PLAIN_READING,
    Absent,
    AddTo,
    CutGroup,
    Hyphened,
    Ignore,
    Linkage,
    ListedLinkage,
    OutputGroup,
    ReadingGroup,
    Scheduler,
    Threads,
    UpTo,
    names_in,
    numbers_in,
)
from tanglewood._runtime.limits import MAX_SECONDS
from tanglewood._runtime.messages import InputError, counted, note

if TYPE_CHECKING:
    from tanglewood._cli.request import Request

_WORTH_SAYING = 5.0  # seconds
_FEW_EDGES = 20_000_000  # their triangles are counted in less time than they take to read


def points(
    file: Hyphened,
    /,
    *more: str,
    id: str | None = None,
    columns: str | None = None,
    ignore: Ignore = None,
    metric: str | None = None,
    p: float | None = None,
    linkage: Linkage = "single",
    min_samples: int | None = None,
    box: str | None = None,
    map: bool = False,
    up_to: UpTo = None,
    add_to: AddTo = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    cuts: CutGroup = NO_CUTS,
    outputs: OutputGroup = NO_OUTPUTS,
    reading: ReadingGroup = PLAIN_READING,
) -> None:
    """Cluster the rows of a table of coordinates.

    Parameters
    ----------
    file
        A table, a folder of parts or a .npy array; - is standard input.
    more
        Further tables, whose columns are matched by name.
    id
        The column of ids: a name, or a number from 1.
    columns
        The coordinates, such as x,y or 2-5 or x:z.
    metric
        euclidean (the default), manhattan, cosine, great_circle, or another of SciPy's names.
        For hashes and fingerprints of packed bits, as hex or integers, give bits or tanimoto:
        hamming and jaccard compare whole cells.
    p
        The power of --metric minkowski. By default 2.
    min_samples
        Link only where this many points are in reach, as HDBSCAN does. With --auto it defaults
        to --min-size.
    box
        The side of a periodic box, or one length for each axis.
    map
        Put the two coordinates into the --report, as a map. By default it holds none.
    """
    if map and not outputs.report:
        raise ValueError("--map is a part of the --report, which is not asked for")
    request = _request(cuts, outputs, reading, threads, scheduler)
    request.check([file, *more, add_to], is_similarity=False)
    options = request.measuring(linkage, up_to, add_to)
    params = None if p is None else {"p": p}
    name = _metric_name(metric, p)
    _check_thresholds(name, cuts.thresholds)
    sides = None if box is None else numbers_in(box, "--box")
    rows = request.read("points", [file, *more], id=id, columns=columns, ignore=ignore, metric=name)
    if map:
        from tanglewood._views.places import map_rows

        request.mapped = map_rows(rows, name)
    density = request.min_samples(min_samples, linkage)
    h = request.build(
        "from_points",
        rows,
        metric=metric,
        metric_params=params,
        min_samples=density,
        box=sides,
        **options,
    )
    request.answer(h, rows)


def _metric_name(metric: str | None, p: float | None) -> str | None:
    """Refuse a bad metric before the file is read."""
    from tanglewood._engines.metrics.catalogue import canonical_metric

    name, _ = canonical_metric(metric or "euclidean", {})
    if p is not None and not (
        p > 0 and canonical_metric(metric or name, {"p": 3})[0] == "minkowski"
    ):
        raise ValueError("--p is the power of --metric minkowski, and must be above 0")
    return metric and name


def _check_thresholds(metric: str | None, thresholds: list[float]) -> None:
    """Refuse a threshold that the metric cannot mean, before the file is read."""
    from tanglewood._kinds.points import Points

    for threshold in thresholds:
        Points(metric=metric or "euclidean").checked_threshold(threshold)


def matrix(
    file: Hyphened,
    /,
    *,
    similarity: bool = False,
    symmetrize: Literal["min", "max"] | None = None,
    row_names: Annotated[bool | None, Parameter(negative="--no-row-names")] = None,
    linkage: Linkage = "single",
    absent: Absent = None,
    min_samples: int | None = None,
    threads: Threads = None,
    cuts: CutGroup = NO_CUTS,
    outputs: OutputGroup = NO_OUTPUTS,
    reading: ReadingGroup = PLAIN_READING,
) -> None:
    """Cluster by a matrix of distances or similarities, or by a tree.

    Parameters
    ----------
    file
        A square, triangular or PHYLIP matrix, a .npy array, Matrix Market, three columns of
        pairs, or a Newick tree; - is standard input.
    similarity
        Higher values mean closer.
    symmetrize
        Which of two mirrored cells counts, if they differ.
    row_names
        Whether each row starts with its item's name, where the file does not show that.
    min_samples
        Link only where this many items are in reach, as HDBSCAN does. With --auto it defaults to
        --min-size.
    """
    request = _request(cuts, outputs, reading, threads)
    request.check([file], is_similarity=similarity)
    data = request.kept(request.read("matrix", [file], row_names=row_names), similarity)
    density = request.min_samples(min_samples, linkage)
    h = request.build(
        "from_matrix",
        data,
        similarity=similarity,
        symmetrize=symmetrize,
        linkage=linkage,
        absent=absent,
        min_samples=density,
    )
    request.answer(h, data)


def pairs(
    file: Hyphened,
    /,
    *more: str,
    distance: str | None = None,
    similarity: str | None = None,
    columns: str | None = None,
    ignore: Ignore = None,
    items: str | None = None,
    linkage: ListedLinkage = "single",
    absent: Absent = None,
    support: tuple[str, ...] = (),
    add_to: str | None = None,
    verdicts: str | None = None,
    one_per_source: tuple[str, ...] = (),
    exclude: str | None = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    cuts: CutGroup = NO_CUTS,
    outputs: OutputGroup = NO_OUTPUTS,
    reading: ReadingGroup = PLAIN_READING,
) -> None:
    """Cluster by a list of scored pairs. A pair that is not listed is no link.

    Parameters
    ----------
    file
        A table, or a folder of CSV or Parquet parts; - is standard input.
    more
        Further tables or folders.
    distance
        The column of scores, if lower means closer: a name, or a number from 1.
    similarity
        The column of scores, if higher means closer.
    columns
        The ends, as A,B or SOURCE_A,ID_A,SOURCE_B,ID_B. By default Splink's columns, or columns
        named like source and target, or else the first two.
    items
        A table with all ids in its first column, to include those that are in no pair.
    support
        Join items only through a whole copy of this motif, such as triangle. May be repeated.
    add_to
        A saved hierarchy of earlier pairs, to which these are added.
    verdicts
        A table with two ends and a column verdict. Pairs that are the same are joined first, and no
        link joins two that are different.
    one_per_source
        Sources, such as crm,billing, of which a cluster may hold only one record each.
    exclude
        A list of records to leave out with all their pairs, such as erased ones.
    """
    if linkage != "single" and (add_to or scheduler):
        raise ValueError(
            f"--linkage {linkage} needs all pairs at once, so not --add-to or --scheduler"
        )
    if support and (add_to or scheduler):
        raise ValueError("--support needs all pairs at once, so not --add-to or --scheduler")
    if (verdicts or one_per_source) and (add_to or scheduler):
        raise ValueError(
            "--verdicts and --one-per-source need all pairs at once, so such a hierarchy "
            "cannot be added to, nor built with --scheduler"
        )
    request = _request(cuts, outputs, reading, threads, scheduler)
    inputs = [file, *more, add_to, verdicts, exclude]
    request.check(inputs, items=items, is_similarity=distance is None)
    options: dict[str, Any] = {"support": _checked_motifs(support)} if support else {}
    options |= _linkage_options(linkage, absent, scheduler)
    if one_per_source:
        options["one_per_source"] = names_in(one_per_source) or one_per_source
    earlier = request.earlier(add_to)
    choices = {"distance": distance, "similarity": similarity, "columns": columns, "ignore": ignore}
    tables = request.read("pairs", [file, *more], real_ids=getattr(earlier, "ids", None), **choices)
    ids = request.beside.items(items, tables)
    judged = {} if verdicts is None else request.beside.verdicts(verdicts)._asdict()
    if exclusion := request.exclusion(exclude):
        request.source["options"]["exclude"] = True
        tables = replace(tables, exclusion=exclusion)
        ids = None if ids is None else ids[exclusion.keeps(ids)]
    if earlier is not None:
        from tanglewood._kinds.pairs import check_addable

        check_addable(earlier._record, tables, ids)
    tables = request.kept(tables, distance is None)
    h = request.build("from_pairs", tables, ids=ids, **options, **judged)
    if earlier is not None:
        h = tw.combine([earlier, h], threads=threads)
        tables.check_ends(h.ids[:0] if items else h.ids)
        note(f"added to {add_to}: {counted(len(h) - len(earlier), 'new item')}")
    request.answer(h, None if add_to else tables)


def profiles(
    file: Hyphened,
    /,
    *more: str,
    id: str | None = None,
    columns: str | None = None,
    ignore: Ignore = None,
    loci: str | None = None,
    min_called: float = 0.9,
    scaled: bool = False,
    exclude: str | None = None,
    linkage: Linkage = "single",
    up_to: UpTo = None,
    add_to: AddTo = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    cuts: CutGroup = NO_CUTS,
    outputs: OutputGroup = NO_OUTPUTS,
    reading: ReadingGroup = PLAIN_READING,
) -> None:
    """Cluster samples by their allele calls, or by an alignment.

    Parameters
    ----------
    file
        A table with ids in its first column and a column for each locus, or a FASTA
        alignment; - is standard input.
    more
        Further files, whose loci are matched by name.
    id
        The column of ids: a name, or a number from 1.
    columns
        The loci, such as 4-1751. By default all columns but those known to be something else.
    loci
        A file that lists the loci to use, one on each line.
    min_called
        Leave unlinked a sample with a smaller share of its loci called. By default 0.9.
    scaled
        Scale each count of differences up to the whole scheme.
    exclude
        A list of samples to leave out.
    """

    request = _request(cuts, outputs, reading, threads, scheduler)
    request.check([file, *more, loci, exclude, add_to], is_similarity=False)
    options = request.measuring(linkage, up_to, add_to)
    rows = request.read(
        "profiles",
        [file, *more],
        id=id,
        columns=columns,
        ignore=ignore,
        loci=request.beside.names(loci),
        exclude=request.exclusion(exclude),
    )
    h = request.build("from_profiles", rows, min_called=min_called, scaled=scaled, **options)
    request.answer(h, rows)


def network(
    file: Hyphened,
    /,
    *,
    motif: tuple[str, ...] = (),
    score: Literal["count", "any", "normalized"] | None = None,
    linkage: ListedLinkage = "single",
    absent: Absent = None,
    bipartite: bool = False,
    columns: str | None = None,
    ignore: Ignore = None,
    items: str | None = None,
    weight: str | None = None,
    no_weights: bool = False,
    max_seconds: float | None = None,
    estimate: bool = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    cuts: CutGroup = NO_CUTS,
    outputs: OutputGroup = NO_OUTPUTS,
    reading: ReadingGroup = PLAIN_READING,
) -> None:
    """Cluster a network's vertices by the motifs that they share.

    Parameters
    ----------
    file
        An edge list or a folder of them, GML, GraphML, GEXF, Pajek or Matrix Market; - is
        standard input.
    motif
        MOTIF or MOTIF:WEIGHT, such as K4, C5:0.5 or "0-1 1-2 2-0". May be repeated. By default
        triangle, or C4 under --bipartite.
    score
        A pair's level: its count of copies (the default), 1 for any copy, or its normalized
        count (the default with --auto).
    bipartite
        The two ends of an edge are of different kinds, so user 1 is not item 1. An id is then its
        side, 0 or 1, and its own.
    columns
        The two ends in an edge list. By default columns named like source and target, or else the
        first two.
    items
        A table with all ids in its first column, to include those that are in no edge.
    weight
        The column or attribute whose weights count under --auto, or are kept by --save. By default
        one named weight, under --auto.
    no_weights
        Ignore all weights.
    max_seconds
        Refuse a count that is estimated to take longer. By default 3600; inf is no limit.
    estimate
        Only print how many seconds the count would take, roughly.
    """
    from tanglewood._engines.motifs.effort import duration

    request = _request(cuts, outputs, reading, threads, scheduler)
    request.check([file], items=items, is_similarity=True, is_network=True)
    weighing = _weight_to_read(weight, no_weights, request.cuts.auto, bool(outputs.save))
    merging = _linkage_options(linkage, absent, scheduler)
    omega = _checked_motifs(motif or ["C4" if bipartite else "triangle"])
    request.beside.is_sourced = bipartite
    ids = request.beside.items(items)
    graph = request.read(
        "network",
        [file],
        columns=columns,
        ignore=ignore,
        weight=weighing,
        bipartite=bipartite or None,
        real_ids=ids,
    )
    if weight is not None and graph.weights is None:  # even the default name, once it is given
        raise InputError(f"names {weight!r}, but the edges have no such attribute", option="weight")
    if graph.weight_fault is not None:
        raise graph.weight_fault
    options: dict[str, Any] = {
        "score": score or ("normalized" if cuts.auto else "count"),
        "bipartite": bipartite,
        "ids": ids,
    }
    if estimate or set(omega) - {"edge", "triangle", "K3"} or graph.a.size > _FEW_EDGES:
        seconds = tw.motifs.estimate_seconds(graph, omega, threads=threads, **options)
        if estimate:
            rounded = Decimal(f"{seconds:.2g}")
            print(f"{rounded:f}", file=standard_output())  # with no exponent, for a shell to read
            return
        if seconds >= _WORTH_SAYING:
            note(f"counting the motifs will take {duration(seconds)} on this computer")
    if graph.weights is not None and request.cuts.auto:
        note("the edges' weights count", "{weight:None} ignores them")
    limit = MAX_SECONDS if max_seconds is None else max_seconds
    request.answer(
        request.build(
            "from_network", graph, omega, weight=weighing, max_seconds=limit, **options, **merging
        )
    )


def _linkage_options(linkage: str, absent: float | None, scheduler: str | None) -> dict[str, Any]:
    """Give a builder of listed pairs its linkage. Those on a scheduler have only one."""
    if scheduler is None:
        return {"linkage": linkage, "absent": absent}
    if linkage != "single" or absent is not None:
        raise ValueError("--scheduler is for single linkage, without --absent")
    return {}


def _weight_to_read(given: str | None, no_weights: bool, is_auto: bool, saves: bool) -> str | None:
    """Weights count only in communities: those of this run, or of a later cut of its file."""
    if given is None:
        return "weight" if is_auto and not no_weights else None
    if no_weights:
        raise ValueError("give only one of --weight and --no-weights")
    if not (is_auto or saves):
        raise ValueError(
            "--weight is for --auto or --save, since motifs are counted without weights"
        )
    return given


def _request(*options: Any) -> "Request":
    from tanglewood._cli.request import Request

    return Request(*options)


def _checked_motifs(texts: Iterable[str]) -> dict[str, float]:
    """Read each ``MOTIF[:WEIGHT]``, and refuse a bad one before the file is read."""
    from tanglewood.motifs._motif import checked_scheme

    omega: dict[str, float] = {}
    for text in texts:
        weighted = re.fullmatch(r"(.*): *([-+]?[\d.]+(?:e[-+]?\d+)?) *", text)
        name, weight = (weighted[1], float(weighted[2])) if weighted else (text, 1.0)
        checked_scheme({name: weight})
        omega[name] = omega.get(name, 0) + weight
    return omega
