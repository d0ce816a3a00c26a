"""The sub-commands that build a hierarchy from a file. They import the engines only when run."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Literal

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
    Exclude,
    Hyphened,
    Ignore,
    Linkage,
    ListedLinkage,
    OutputGroup,
    ReadingGroup,
    Replace,
    Scheduler,
    Threads,
    UpTo,
    names_in,
    numbers_in,
)
from tanglewood._runtime.limits import MAX_SECONDS
from tanglewood._runtime.messages import counted, note

if TYPE_CHECKING:
    from tanglewood._cli.request import Keywords
    from tanglewood._kinds.record import Rules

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
    linkage: Linkage = None,
    min_samples: int | None = None,
    box: str | None = None,
    map: bool = False,
    replace: Replace = None,
    exclude: Exclude = None,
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
    from tanglewood._cli.request import Request

    if map and not outputs.report:
        raise ValueError("--map is a part of the --report, which is not asked for")
    request = Request(
        cuts, outputs, reading, threads, scheduler=scheduler, add_to=add_to, exclude=exclude
    )
    rules = request.settle(
        "points",
        id=id,
        columns=columns,
        ignore=ignore,
        replace=replace,
        metric=metric,
        p=p,
        box=box,
        linkage=linkage,
        min_samples=min_samples,
        up_to=up_to,
    )
    request.check([file, *more], is_similarity=False)
    metric, p, box = rules.get("metric"), rules.get("p"), rules.get("box")
    method = rules.get("linkage", "single")
    name = _metric_name(metric, p)
    options = request.measuring(method, rules.get("up_to"), are_counts=name in ("bits", "hamming"))
    _check_thresholds(name, request.cuts.thresholds)
    sides = None if box is None else numbers_in(box, "--box")
    choices = _chosen(rules, "id", "columns", "ignore", "replace")
    rows = request.read([file, *more], metric=name, **choices)
    if map:
        from tanglewood._views.places import map_rows

        request.mapped = map_rows(rows, name)
    h = request.build(
        "from_points",
        rows,
        metric=metric,
        metric_params=None if p is None else {"p": p},
        min_samples=request.min_samples(rules.get("min_samples"), method),
        box=sides,
        **options,
    )
    request.answer(h, rows)


def _chosen(rules: "Rules", *names: str) -> "Keywords":
    """Take some options, where they have a value."""
    return {name: rules[name] for name in names if name in rules}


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
    similarity: Annotated[bool | None, Parameter(negative="--no-similarity")] = None,
    symmetrize: Literal["min", "max"] | None = None,
    row_names: Annotated[bool | None, Parameter(negative="--no-row-names")] = None,
    linkage: Linkage = None,
    absent: Absent = None,
    min_samples: int | None = None,
    exclude: Exclude = None,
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
    from tanglewood._cli.request import Request

    request = Request(cuts, outputs, reading, threads, exclude=exclude)
    rules = request.settle(
        "matrix",
        similarity=similarity,
        symmetrize=symmetrize,
        linkage=linkage,
        absent=absent,
        min_samples=min_samples,
    )
    is_similarity = rules.get("similarity", False)
    request.check([file], is_similarity=is_similarity)
    method = rules.get("linkage", "single")
    data = request.read([file], is_matrix=True, row_names=row_names)
    data = request.kept(data, is_similarity, method)
    density = request.min_samples(rules.get("min_samples"), method)
    options = _chosen(rules, "similarity", "symmetrize", "linkage", "absent")
    request.answer(request.build("from_matrix", data, min_samples=density, **options), data)


def pairs(
    file: Hyphened,
    /,
    *more: str,
    distance: str | None = None,
    similarity: str | None = None,
    columns: str | None = None,
    ignore: Ignore = None,
    items: str | None = None,
    linkage: ListedLinkage = None,
    absent: Absent = None,
    support: tuple[str, ...] = (),
    add_to: str | None = None,
    verdicts: str | None = None,
    one_per_source: tuple[str, ...] = (),
    exclude: Exclude = None,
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
        A saved hierarchy of earlier pairs, to which these are added. If it carries names, it is
        also the default of --previous.
    verdicts
        A table with two ends and a column verdict. Pairs that are the same are joined first, and no
        link joins two that are different. They add to those of --previous; unsure withdraws one.
    one_per_source
        Sources, such as crm,billing, of which a cluster may hold only one record each.
    """
    from tanglewood._cli.request import Request

    request = Request(
        cuts, outputs, reading, threads, scheduler=scheduler, add_to=add_to, exclude=exclude
    )
    rules = request.settle(
        "pairs",
        distance=distance,
        similarity=similarity,
        columns=columns,
        ignore=ignore,
        linkage=linkage,
        absent=absent,
        support=support,
        one_per_source=names_in(one_per_source) or one_per_source,
    )
    options: Keywords = {"verdicts": request.previous} if request.memory.keeps_verdicts() else {}
    is_similarity = "distance" not in rules
    request.check([file, *more, verdicts], items=items, is_similarity=is_similarity)
    if add_to or scheduler:
        if options and not verdicts:
            raise ValueError(
                f"{request.cuts.previous} has verdicts, which need all pairs at once; give all the "
                f"pairs and --previous {request.cuts.previous}, without "
                f"{'--add-to' if add_to else '--scheduler'}"
            )
        _refuse_parts(rules, has_verdicts=bool(verdicts))
    if "verdicts" in options and ("support" in rules or rules.get("linkage", "single") != "single"):
        raise ValueError(
            "the inherited verdicts need single linkage without --support; to drop them, give "
            "--forget verdicts"
        )
    if "support" in rules:
        options["support"] = _checked_motifs(rules["support"])
    options |= _linkage_options(rules, scheduler) | _chosen(rules, "one_per_source")

    earlier = request.added_to
    choices = _chosen(rules, "distance", "similarity", "columns", "ignore")
    tables = request.read([file, *more], real_ids=getattr(earlier, "ids", None), **choices)
    ids = request.items(items, tables)
    if verdicts is not None:
        judged = request.beside.verdicts(verdicts)
        options |= {"same": judged.same, "different": judged.different, "unsure": judged.unsure}
    if earlier is not None:
        from tanglewood._kinds.pairs import check_addable

        check_addable(earlier._record, tables, ids)
    tables = request.kept(tables, is_similarity)
    h = request.build("from_pairs", tables, ids=ids, **options)
    if earlier is not None:
        h = tw.combine([earlier, h], threads=threads)
        tables.check_ends(h.ids[:0] if items else h.ids)
        note(f"added to {add_to}: {counted(len(h) - len(earlier), 'new item')}")
    request.answer(h, None if add_to else tables)


def _refuse_parts(rules: "Rules", *, has_verdicts: bool) -> None:
    """Refuse what cannot be built from one part of the pairs at a time."""
    if (linkage := rules.get("linkage", "single")) != "single":
        raise ValueError(
            f"--linkage {linkage} needs all pairs at once, so not --add-to or --scheduler"
        )
    if "support" in rules:
        raise ValueError("--support needs all pairs at once, so not --add-to or --scheduler")
    if has_verdicts or "one_per_source" in rules:
        raise ValueError(
            "--verdicts and --one-per-source need all pairs at once, so such a hierarchy "
            "cannot be added to, nor built with --scheduler"
        )


def profiles(
    file: Hyphened,
    /,
    *more: str,
    id: str | None = None,
    columns: str | None = None,
    ignore: Ignore = None,
    loci: str | None = None,
    min_called: float | None = None,
    scaled: Annotated[bool | None, Parameter(negative="--no-scaled")] = None,
    replace: Replace = None,
    exclude: Exclude = None,
    linkage: Linkage = None,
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
    """
    from tanglewood._cli.request import Request

    request = Request(
        cuts, outputs, reading, threads, scheduler=scheduler, add_to=add_to, exclude=exclude
    )
    rules = request.settle(
        "profiles",
        id=id,
        columns=columns,
        ignore=ignore,
        loci=request.beside.names(loci),
        replace=replace,
        min_called=min_called,
        scaled=scaled,
        linkage=linkage,
        up_to=up_to,
    )
    request.check([file, *more, loci], is_similarity=False)
    method, are_counts = rules.get("linkage", "single"), not rules.get("scaled")
    options = request.measuring(method, rules.get("up_to"), are_counts=are_counts)
    options |= _chosen(rules, "min_called", "scaled")
    choices = _chosen(rules, "id", "columns", "ignore", "loci", "replace")
    rows = request.read([file, *more], **choices)
    request.answer(request.build("from_profiles", rows, **options), rows)


def network(
    file: Hyphened,
    /,
    *,
    motif: tuple[str, ...] = (),
    score: Literal["count", "any", "normalized"] | None = None,
    linkage: ListedLinkage = None,
    absent: Absent = None,
    bipartite: Annotated[bool | None, Parameter(negative="--no-bipartite")] = None,
    columns: str | None = None,
    ignore: Ignore = None,
    items: str | None = None,
    weight: str | None = None,
    no_weights: bool = False,
    exclude: Exclude = None,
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
    from tanglewood._cli.request import Request
    from tanglewood._engines.motifs.effort import duration
    from tanglewood.io._readers import require_weights

    request = Request(cuts, outputs, reading, threads, scheduler=scheduler, exclude=exclude)
    rules = request.settle(
        "network",
        motif=motif,
        score=score,
        linkage=linkage,
        absent=absent,
        bipartite=bipartite,
        columns=columns,
        ignore=ignore,
        weight=weight,
        no_weights=no_weights or None,
    )
    request.check([file], items=items, is_similarity=True, is_network=True)
    is_auto, is_bipartite = request.cuts.auto, rules.get("bipartite", False)
    if weight is not None:
        _check_weight(no_weights, is_used=is_auto or bool(outputs.save))
    weighing = rules.get("weight", "weight" if is_auto and "no_weights" not in rules else None)
    merging = _linkage_options(rules, scheduler)
    omega = _checked_motifs(rules.get("motif", ["C4" if is_bipartite else "triangle"]))
    request.beside.is_sourced = is_bipartite
    ids = request.items(items)
    choices = _chosen(rules, "columns", "ignore", "bipartite")
    graph = request.read([file], weight=weighing, real_ids=ids, **choices)
    require_weights(graph, rules.get("weight"))
    options: Keywords = {
        "score": rules.get("score", "normalized" if is_auto else "count"),
        "bipartite": is_bipartite,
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


def _linkage_options(rules: "Rules", scheduler: str | None) -> "Keywords":
    """Give a builder of listed pairs its linkage. Those on a scheduler have only one."""
    if scheduler is None:
        return _chosen(rules, "linkage", "absent")
    if rules.get("linkage", "single") != "single" or "absent" in rules:
        raise ValueError("--scheduler is for single linkage, without --absent")
    return {}


def _check_weight(no_weights: bool, *, is_used: bool) -> None:
    """Weights count only in communities: those of this run, or of a later cut of its file."""
    if no_weights:
        raise ValueError("give only one of --weight and --no-weights")
    if not is_used:
        raise ValueError(
            "--weight is for --auto or --save, since motifs are counted without weights"
        )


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
