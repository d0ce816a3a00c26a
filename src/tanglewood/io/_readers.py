"""The public readers."""

import inspect
import os
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from tanglewood._ids.exclusion import Exclusion
from tanglewood._ids.ids import Ids, checked_ids
from tanglewood._inputs.graphs import EdgeList, graph_in
from tanglewood._inputs.matrix_rows import MatrixRows
from tanglewood._inputs.point_rows import points_in
from tanglewood._inputs.profile_rows import profiles_in
from tanglewood._kinds.record import Record
from tanglewood._kinds.tree import Branches
from tanglewood._runtime.atomic import FilePath
from tanglewood._runtime.messages import note
from tanglewood._runtime.workers import Workers
from tanglewood._tables.allele_calls import is_call
from tanglewood._tables.edge_weights import DEFAULT_WEIGHT
from tanglewood._tables.folders import sources_of
from tanglewood._tables.headers import Expected
from tanglewood._tables.input_files import NEWICK_SUFFIXES, Source
from tanglewood._tables.opening import names_in, open_table
from tanglewood._tables.pair_tables import PairTables
from tanglewood._tables.reading_options import Reading
from tanglewood._tables.rows import Rows
from tanglewood._tables.side_files import exclusion_of, listed_names
from tanglewood._tables.table import Columns
from tanglewood._tables.verdict_tables import Verdicts, verdicts_in
from tanglewood.io._fasta import is_fasta, read_alignments
from tanglewood.io._matrices import open_matrix
from tanglewood.io._networks import (
    is_matrix_market,
    is_undirected_list,
    open_edges,
    read_graph,
    read_matrix_market,
)
from tanglewood.io._newick import read_newick


def read_points(
    *paths: FilePath,
    id: str | int | None = None,
    columns: Columns | None = None,
    ignore: Columns | None = None,
    metric: str | None = None,
    **reading: Any,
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
        On the globe, only the columns named latitude and longitude are read.
    **reading
        ``encoding``, ``sep``, ``skip``, ``decimal``, ``header``, ``sheet``, ``missing`` and
        ``drop_missing``, as the command takes them.

    Returns
    -------
    Rows
        With ``values``, ``ids`` and ``columns``. Indexing picks rows, and keeps their ids.
    """
    sources = sources_of(paths, Reading(**reading))
    if (arrays := _arrays(sources, id, columns, ignore)) is not None:
        values = arrays.values[:, None] if arrays.values.ndim == 1 else arrays.values
        return Rows(values, drops_missing=bool(reading.get("drop_missing")))
    expected = Expected(names_in(id, columns, ignore), holds_points=True)
    tables = (open_table(source, expected) for source in sources)
    return points_in(tables, metric and metric.lower(), id, columns, ignore)


def read_profiles(
    *paths: FilePath,
    id: str | int | None = None,
    columns: Columns | None = None,
    ignore: Columns | None = None,
    loci: FilePath | Sequence[str] | None = None,
    exclude: Any = None,
    **reading: Any,
) -> Rows:
    """Read allele calls for `from_profiles`, from tables, FASTA alignments or a ``.npy`` array.

    Takes what `read_points` takes. Loci are matched by name, in any order.

    Parameters
    ----------
    loci
        The names of the loci to use, or a file that lists them.
    exclude
        The ids of samples to leave out, or a file that lists them.

    Returns
    -------
    Rows
        With ``ids``, the loci as ``columns``, and codes as ``values``: 0 is a missing call.
    """
    rows = _profiles(sources_of(paths, Reading(**reading)), id, columns, ignore, loci)
    if (exclusion := exclusion_of(exclude)) is None:
        return rows
    rows = rows[exclusion.keeps(np.arange(len(rows)) if rows.ids is None else rows.ids)]
    exclusion.report()
    return rows


def _profiles(sources: list[Source], id: Any, columns: Any, ignore: Any, loci: Any) -> Rows:
    if (arrays := _arrays(sources, id, columns, ignore, loci)) is not None:
        return arrays
    if is_fasta(sources[0]):
        if id or columns or ignore or loci:
            raise sources[0].error("an alignment has no columns to choose", "cut it beforehand")
        return read_alignments(sources)
    loci = listed_names(loci) if isinstance(loci, str | os.PathLike) else loci
    expected = Expected(names_in(id, columns, ignore, loci), is_call)
    tables = (open_table(source, expected) for source in sources)
    return profiles_in(tables, id, columns, ignore, loci)


def read_matrix(path: FilePath, **reading: Any) -> MatrixRows | Rows | PairTables | Branches:
    """Read for `from_matrix` a matrix in any layout, three columns of pairs, or a Newick tree.

    Text is read as the builder needs it, and ``.npy`` is memory-mapped, so neither is held.
    `reading` is as for `read_points`.
    """
    source, *others = sources_of([path], Reading(**reading))
    matrix = None if others else _whole_matrix(source)
    parts = [partial(open_table, one) for one in (source, *others)]
    return PairTables(parts=parts, distance="3") if matrix is None else matrix


def _whole_matrix(source: Source) -> MatrixRows | Rows | Branches | None:
    if source.kind == "array":
        return _arrays([source])
    if is_matrix_market(source):
        return read_matrix_market(source)
    is_newick = source.opening.startswith(("(", "[&")) and (
        not source.is_all_in_head or "".join(source.head[-20:]).rstrip().endswith(";")
    )
    if is_newick or source.suffix in NEWICK_SUFFIXES:
        return read_newick(source.text())
    return open_matrix(source)


def read_pairs(
    *paths: FilePath,
    distance: str | int | None = None,
    similarity: str | int | None = None,
    columns: Columns | None = None,
    ignore: Columns | None = None,
    real_ids: Any = None,
    exclude: Any = None,
    **reading: Any,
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
        The ids of records to leave out with their pairs, or a file that lists them.
    """
    parts = [partial(open_table, one) for one in sources_of(paths, Reading(**reading))]
    choices: dict[str, Any] = {"distance": distance, "similarity": similarity, "columns": columns}
    tables = PairTables(parts=parts, ignore=ignore, real_ids=real_ids, **choices)
    if exclude is None:
        return tables
    return replace(tables, exclusion=exclusion_of(exclude, is_sourced=tables.is_sourced))


def read_verdicts(path: FilePath, **reading: Any) -> Verdicts:
    """Read a table with two ends and a column ``verdict``, of ``same`` or ``different``.

    Returns the two lists of pairs that `from_pairs` takes; `Hierarchy.sweep` takes both as `truth`.
    """
    sources = sources_of([path], Reading(**reading))
    return verdicts_in(*(open_table(source, Expected(["verdict"])) for source in sources))


def read_network(
    *paths: FilePath,
    columns: Columns | None = None,
    ignore: Columns | None = None,
    weight: str | None = "weight",
    real_ids: Any = None,
    **reading: Any,
) -> EdgeList:
    """Read for `from_network` or `communities` tables of edges, or one file in a graph format.

    Takes what `read_pairs` takes.

    Parameters
    ----------
    weight
        The column or attribute of weights. Only the default name may be absent. None reads none.
    """
    sources = sources_of(paths, Reading(**reading))
    if len(sources) == 1 and (graph := read_graph(sources[0], weight)):
        if graph.weight_fault is not None and weight != DEFAULT_WEIGHT:
            raise graph.weight_fault
        return graph
    is_undirected = all([is_undirected_list(source) for source in sources])  # noqa: C419
    parts = [partial(open_edges, source) for source in sources]
    tables = PairTables(
        parts=parts,
        columns=columns,
        ignore=ignore,
        similarity=weight,
        real_ids=real_ids,
        is_network=True,
    )
    with Workers() as workers:
        return graph_in(tables, None, workers)._replace(is_undirected=is_undirected)


def _arrays(sources: list[Source], *choices: Any) -> Rows | None:
    if sources[0].kind != "array":
        return None
    if len(sources) > 1 or any(choice is not None for choice in choices):
        raise sources[0].error("a .npy file has no named columns, so it is read alone and whole")
    rows = Rows(sources[0].array())
    note(f"read {sources[0].name}: an array of shape {rows.values.shape}; ids are positions from 0")
    return rows


def read_again(record: Record, paths: Sequence[FilePath], reading: dict[str, Any]) -> Any:
    """Read a hierarchy's input as it was first read, but for the options in `reading`.

    The ids that were excluded are not kept, so then any that the hierarchy lacks is.
    """
    command, options = record.kind.reading()
    if record.source:
        command, options = str(record.source.get("command")), record.source["options"]
    readers: list[Any] = [read_points, read_profiles, read_matrix, read_pairs, read_network]
    if (read := {one.__name__: one for one in readers}.get(f"read_{command}")) is None:
        raise ValueError(f"a hierarchy from {record.kind.name} has no input file to read")
    taken = {*inspect.signature(read).parameters, *(one.name for one in fields(Reading))}
    options = {"weight": None} | options | reading | {"real_ids": record.ids.values}
    options["exclude"] = Exclusion(record.ids, is_inverted=True) if options.get("exclude") else None
    if len(paths) > 1 and "paths" not in taken:
        raise ValueError("a matrix comes in one file")
    return read(*paths, **{name: value for name, value in options.items() if name in taken})


def held(data: Any, is_similarity: bool) -> Any:
    """Give what a reader gave, in a form that is quick to read twice."""
    if isinstance(data, MatrixRows):
        return data.whole(is_similarity)
    is_piped = isinstance(data, PairTables) and data.first[0].is_pipe
    return data.as_similarity(is_similarity).held() if is_piped else data


def ids_of(data: Any) -> Ids | None:
    """Give the ids in what a reader gave, if they are known before it is clustered."""
    if isinstance(data, Rows):
        return checked_ids(data.ids, len(data)) if data.values.ndim == 2 else None
    return data.ids if isinstance(data, EdgeList) else None
