"""The public readers."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from typing import Unpack

from tanglewood._engines.metrics.catalogue import PACKED_METRICS
from tanglewood._ids.exclusion import NO_IDS, Exclusion
from tanglewood._ids.id_types import TUPLE_SEPARATOR, IdList
from tanglewood._ids.ids import Ids, checked_ids
from tanglewood._inputs.graphs import EdgeList, graph_in, two_sided
from tanglewood._inputs.matrix_rows import MatrixRows
from tanglewood._kinds.record import Record, Rules
from tanglewood._kinds.tree import Branches
from tanglewood._runtime.atomic import FilePath
from tanglewood._runtime.messages import InputError, note
from tanglewood._runtime.workers import Workers
from tanglewood._tables.allele_calls import is_call
from tanglewood._tables.edge_weights import DEFAULT_WEIGHT
from tanglewood._tables.folders import sources_of
from tanglewood._tables.headers import Expected
from tanglewood._tables.input_files import NEWICK_SUFFIXES, Source
from tanglewood._tables.matrix_likeness import refuse_biadjacency
from tanglewood._tables.opening import names_in, open_table
from tanglewood._tables.packed_cells import is_hash
from tanglewood._tables.packed_tables import packed_in
from tanglewood._tables.pair_tables import PairTables
from tanglewood._tables.point_tables import points_in
from tanglewood._tables.profile_tables import profiles_in
from tanglewood._tables.reading_options import Reading, ReadingKeywords
from tanglewood._tables.rows import Rows
from tanglewood._tables.side_files import ToExclude, exclusion_of, is_blank, listed_names
from tanglewood._tables.table import Choices, Columns
from tanglewood._tables.verdict_tables import VERDICT_HEADINGS, Verdicts, verdicts_in
from tanglewood.io._excluding import Input, without
from tanglewood.io._fasta import is_fasta, read_alignments
from tanglewood.io._matrices import open_matrix
from tanglewood.io._matrix_market import is_matrix_market, read_matrix_market
from tanglewood.io._networks import is_undirected_list, open_edges, read_graph
from tanglewood.io._newick import read_newick


def read_points(
    *paths: FilePath,
    id: str | int | None = None,
    columns: Columns | None = None,
    ignore: Columns | None = None,
    metric: str | None = None,
    replace: bool = False,
    exclude: ToExclude | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Rows:
    """Read coordinates for `from_points`, from tables or a ``.npy`` array.

    Parameters
    ----------
    *paths
        Files, or folders of parts, whose columns are matched by name. ``"-"`` is standard input.
    id
        The column of ids: a name, or a number from 1. By default the one that is plainly so.
    columns
        The coordinates, such as ``"x,y"``, ``"2-385"`` or a list. By default all other columns.
    ignore
        Columns to leave out.
    metric
        On the globe, only the columns named latitude and longitude are read. For "bits" and
        "tanimoto", the cells are hashes, and ``values`` are their bytes.
    replace
        Let a later file's row replace an earlier file's row of the same id.
    exclude
        The ids of items to leave out, a file that lists them, or a `Hierarchy.exclusion`.
    **reading
        ``encoding``, ``sep``, ``skip``, ``decimal``, ``header``, ``sheet``, ``missing`` and
        ``drop_missing``, as the command takes them.

    Returns
    -------
    Rows
        With ``values``, ``ids`` and ``columns``. Indexing picks rows, and keeps their ids.
    """
    sources = sources_of(paths, Reading(**reading))
    rows = _points(sources, Choices(id, columns, ignore), metric and metric.lower(), replace)
    return without(rows, exclusion_of(exclude))


def _points(sources: list[Source], choices: Choices, metric: str | None, replace: bool) -> Rows:
    if sources[0].kind == "array":
        values = _array(sources, [*choices, replace or None]).values
        values = values[:, None] if values.ndim == 1 else values
        return Rows(values, drops_missing=bool(sources[0].reading.drop_missing))
    if metric in PACKED_METRICS:
        expected = Expected(names_in(*choices), is_hash)
        return packed_in((open_table(source, expected) for source in sources), choices, replace)
    expected = Expected(names_in(*choices), holds_points=True)
    return points_in((open_table(source, expected) for source in sources), metric, choices, replace)


def read_profiles(
    *paths: FilePath,
    id: str | int | None = None,
    columns: Columns | None = None,
    ignore: Columns | None = None,
    loci: FilePath | Sequence[str] | None = None,
    replace: bool = False,
    exclude: ToExclude | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Rows:
    """Read allele calls for `from_profiles`, from tables, FASTA alignments or a ``.npy`` array.

    Takes what `read_points` takes. Loci are matched by name, in any order, and with or without a
    suffix such as ``.fasta``.

    Parameters
    ----------
    loci
        The names of the loci to use, or a file that lists them.

    Returns
    -------
    Rows
        With ``ids``, the loci as ``columns``, and codes as ``values``: 0 is a missing call.
    """
    sources = sources_of(paths, Reading(**reading))
    rows = _profiles(sources, Choices(id, columns, ignore), loci, replace=replace)
    return without(rows, exclusion_of(exclude))


def _profiles(
    sources: list[Source],
    choices: Choices,
    loci: FilePath | Sequence[str] | None,
    *,
    replace: bool = False,
    is_query: bool = False,
) -> Rows:
    if sources[0].kind == "array":
        return _array(sources, [*choices, loci, replace or None])
    if is_fasta(sources[0]):
        if any(choices) or loci:
            raise sources[0].error("an alignment has no columns to choose", "cut it beforehand")
        return read_alignments(sources, replace)
    names = listed_names(loci) if isinstance(loci, str | os.PathLike) else loci
    expected = Expected(names_in(*choices, names), is_call)
    tables = (open_table(source, expected) for source in sources)
    return profiles_in(tables, choices, names, replace=replace, is_query=is_query)


def read_matrix(
    path: FilePath,
    *,
    row_names: bool | None = None,
    exclude: ToExclude | None = None,
    **reading: Unpack[ReadingKeywords],
) -> MatrixRows | Rows | PairTables | Branches:
    """Read for `from_matrix` a matrix in any layout, three columns of pairs, or a Newick tree.

    Text is read as the builder needs it, and ``.npy`` is memory-mapped, so neither is held.

    Parameters
    ----------
    row_names
        Whether each row starts with its item's name, where the file does not show that.
    exclude, **reading
        As for `read_points`. An array that has an excluded item is copied without it.
    """
    matrix = _matrix(sources_of([path], Reading(**reading)), row_names)
    return without(matrix, exclusion_of(exclude, is_sourced=is_sourced(matrix)), is_matrix=True)


def _matrix(
    sources: list[Source], row_names: bool | None
) -> MatrixRows | Rows | PairTables | Branches:
    source, *others = sources
    if others or source.kind == "array" or is_matrix_market(source) or _is_newick(source):
        if row_names is not None:
            raise InputError("is for a matrix that is written as one table", option="row_names")
        if not others:
            return _matrix_in_own_format(source)
    elif (matrix := open_matrix(source, row_names)) is not None:
        return matrix
    return PairTables(parts=[partial(open_table, one) for one in (source, *others)], distance="3")


def _is_newick(source: Source) -> bool:
    if source.suffix in NEWICK_SUFFIXES:
        return True
    if not source.opening.startswith(("(", "[&")):
        return False
    # A table's first name may start with a bracket too, but its last line has no semicolon.
    return not source.is_all_in_head or "".join(source.head[-20:]).rstrip().endswith(";")


def _matrix_in_own_format(source: Source) -> Rows | Branches:
    if source.kind == "array":
        return _array([source], Choices())
    return read_matrix_market(source) if is_matrix_market(source) else read_newick(source.text())


def read_pairs(
    *paths: FilePath,
    distance: str | int | None = None,
    similarity: str | int | None = None,
    columns: Columns | None = None,
    ignore: Columns | None = None,
    real_ids: IdList | None = None,
    exclude: ToExclude | None = None,
    **reading: Unpack[ReadingKeywords],
) -> PairTables:
    """Open tables of pairs for `from_pairs`, which reads them in batches and never holds them.

    Takes what `read_points` takes. The columns may also be named to the builder.

    Parameters
    ----------
    distance, similarity
        The column of scores. In a table of nothing but ends, each pair has similarity 1.
    columns
        The two ends, or four columns for two (source, id) ends.
    real_ids
        Ends that are real, though they look like a missing value or a spoiled number.
    exclude
        The ids of records to leave out with their pairs, as for `read_points`.
    """
    parts = [partial(open_table, one) for one in sources_of(paths, Reading(**reading))]
    tables = PairTables(
        parts=parts,
        distance=distance,
        similarity=similarity,
        columns=columns,
        ignore=ignore,
        real_ids=real_ids,
    )
    if exclude is None:
        return tables
    return without(tables, exclusion_of(exclude, is_sourced=tables.is_sourced))


def read_verdicts(path: FilePath, **reading: Unpack[ReadingKeywords]) -> Verdicts:
    """Read a table with two ends and a column ``verdict``, or Splink's clerical labels.

    A verdict is ``same``, ``different`` or ``unsure``; or 1, 0 or 0.5. Returns the first two lists
    of pairs that `from_pairs` takes, and has the third as its attribute ``unsure``.
    `Hierarchy.sweep` takes it as `truth`.
    """
    sources = [] if is_blank(path) else sources_of([path], Reading(**reading))
    return verdicts_in(*(open_table(source, Expected(VERDICT_HEADINGS)) for source in sources))


def read_network(
    *paths: FilePath,
    columns: Columns | None = None,
    ignore: Columns | None = None,
    weight: str | None = "weight",
    bipartite: bool = False,
    real_ids: IdList | None = None,
    exclude: ToExclude | None = None,
    **reading: Unpack[ReadingKeywords],
) -> EdgeList:
    """Read for `from_network` or `communities` tables of edges, or one file in a graph format.

    Takes what `read_pairs` takes.

    Parameters
    ----------
    weight
        The column or attribute of weights. Only the default name may be absent. None reads none.
    bipartite
        As for `from_network`. KONECT's two-sided lists and a rectangular matrix need it.
    """
    sources = sources_of(paths, Reading(**reading))
    graph = _network(sources, Choices(None, columns, ignore), weight, bipartite, real_ids)
    return without(graph, exclusion_of(exclude, is_sourced=bipartite))


def _network(
    sources: list[Source],
    choices: Choices,
    weight: str | None,
    bipartite: bool,
    real_ids: IdList | None,
) -> EdgeList:
    if len(sources) == 1 and (graph := read_graph(sources[0], weight, bipartite)):
        if graph.weight_fault is not None and weight != DEFAULT_WEIGHT:
            raise graph.weight_fault
        return graph
    is_undirected = all([is_undirected_list(source, bipartite) for source in sources])  # noqa: C419 (each is checked)
    if bipartite and real_ids is not None:  # the file has them without their sides
        real_ids = [text.partition(TUPLE_SEPARATOR)[2] for text in checked_ids(real_ids).texts]
    parts = [partial(open_edges, source) for source in sources]
    tables = PairTables(
        parts=parts,
        columns=choices.columns,
        ignore=choices.ignore,
        similarity=weight,
        real_ids=real_ids,
        is_network=True,
    )
    if bipartite and choices.columns is None:
        refuse_biadjacency(tables.first.table, tables.first.ends)
    with Workers() as workers:
        graph = graph_in(tables, None, workers)._replace(is_undirected=is_undirected)
    return two_sided(graph) if bipartite else graph


def _array(sources: list[Source], choices: Sequence[object]) -> Rows:
    if len(sources) > 1 or any(choice is not None for choice in choices):
        raise sources[0].error("a .npy file has no named columns, so it is read alone and whole")
    rows = Rows(sources[0].array())
    note(f"read {sources[0].name}: an array of shape {rows.values.shape}; ids are positions from 0")
    return rows


_READERS: dict[str, Callable[..., Input]] = {
    "points": read_points,
    "profiles": read_profiles,
    "matrix": read_matrix,
    "pairs": read_pairs,
    "network": read_network,
}


def read_again(record: Record, paths: Sequence[FilePath], reading: Mapping[str, object]) -> Input:
    """Read a hierarchy's input as it was first read, but for the options in `reading`."""
    read, options = _reader_of(record, reading)
    if len(paths) > 1 and read is read_matrix:
        raise ValueError("a matrix comes in one file")
    # Without the hashes of the excluded ids, as in format version 2, keep the hierarchy's own.
    exclusion = Exclusion(record.ids, is_inverted=True) if options.pop("exclude", None) else None
    if record.excluded.hashes.size:
        exclusion = Exclusion(NO_IDS, record.excluded.only_hashes(), [record.ids])
    return read(*paths, **options, exclude=exclusion)


def read_query(record: Record, path: FilePath, reading: Mapping[str, object]) -> Input:
    """Read new rows, as a hierarchy's own were read. Profiles may lack some of its loci."""
    read, options = _reader_of(record, reading)
    options = {name: value for name, value in options.items() if name not in ("exclude", "replace")}
    if not (loci := options.pop("loci", None)):
        return read(path, **options)
    choices = Choices(*(options.pop(name, None) for name in Choices._fields))
    return _profiles(sources_of([path], Reading(**options)), choices, loci, is_query=True)


def _reader_of(record: Record, reading: Mapping[str, object]) -> tuple[Callable[..., Input], Rules]:
    command, stored = record.kind.reading()
    if record.source:
        command, stored = str(record.source.get("command")), record.source["options"]
    if (read := _READERS.get(command)) is None:
        raise ValueError(f"a hierarchy from {record.kind.name} has no input file to read")
    options = {"weight": None, **stored, **reading, "real_ids": record.ids.values}
    taken = {*inspect.signature(read).parameters, *(one.name for one in fields(Reading))}
    return read, {name: value for name, value in options.items() if name in taken}


def is_sourced(data: Input) -> bool:
    """Tell whether each id in what a reader gave has two parts, such as a source and an id."""
    if isinstance(data, EdgeList):
        return data.is_bipartite
    return isinstance(data, PairTables) and data.is_sourced


def require_weights(graph: EdgeList, named: str | None) -> None:
    """Refuse weights that are in doubt, or that were named and are not there."""
    if named is not None and graph.weights is None:  # even the default name, once it is given
        raise InputError(f"names {named!r}, but the edges have no such attribute", option="weight")
    if graph.weight_fault is not None:
        raise graph.weight_fault


def held(data: Input, is_similarity: bool) -> Input:
    """Give what a reader gave, in a form that is quick to read twice."""
    if isinstance(data, MatrixRows):
        return data.whole(is_similarity)
    if isinstance(data, PairTables) and data.first.table.is_pipe:
        return data.as_similarity(is_similarity).held()
    return data


def ids_of(data: Input) -> Ids | None:
    """Give the ids in what a reader gave, if they are known before it is clustered."""
    if isinstance(data, Rows):
        return checked_ids(data.ids, len(data)) if data.values.ndim == 2 else None
    return data.ids if isinstance(data, EdgeList) else None
