"""Matrix Market files, as a matrix or as a network. SciPy reads them."""

import io
import re

import numpy as np

from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.graphs import EdgeList, any_graph, sided_ids
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.messages import shown
from tanglewood._runtime.workers import Workers
from tanglewood._tables.edge_weights import read_weights
from tanglewood._tables.input_files import MARKET_BANNER, Source
from tanglewood._tables.rows import Rows
from tanglewood.io._vertices import numbers_from_one, require_vertices


def is_matrix_market(source: Source) -> bool:
    """Tell whether a source is in Matrix Market's format."""
    if re.match(MARKET_BANNER, source.opening, re.IGNORECASE):
        return True
    if source.suffix == ".mtx" and source.kind == "text" and source.reading.skip is None:
        _refuse_bare_size_line(source)
    return False


def _refuse_bare_size_line(source: Source) -> None:
    """Without its banner the file is a list of edges, and its sizes would be one of them."""
    for number, line in enumerate(source.head, source.first_line):
        if re.fullmatch(r"\s*(\d+)\s+\1\s+\d+\s*", line):
            cause = f"{shown(line)} may be Matrix Market's sizes, but there is no banner above it"
            advice = f"give {{skip:{number}}} if so, or else {{skip:{number - 1}}}"
            raise source.error(cause, advice, number)
        if line.strip() and not line.startswith("%"):
            return


def read_matrix_market(source: Source) -> Rows:
    """Give a square Matrix Market file's array, and its ids: the numbers from 1."""
    cells = _cells(source)
    if cells.shape[0] != cells.shape[1]:
        raise source.error(f"it cannot be read as a square matrix: it is {_shape(cells)}")
    return Rows(cells, numbers_from_one(cells.shape[0]))


def _shape(cells: Array) -> str:
    return f"{cells.shape[0]:,} x {cells.shape[1]:,}"


def _cells(source: Source) -> Array:
    import scipy.io

    content = _market_text(source).encode()
    try:
        n_rows, n_columns, n_entries, *_ = scipy.io.mminfo(io.BytesIO(content))
        if n_entries > len(content):
            raise ValueError(f"it claims {n_entries:,} entries in {n_rows:,} x {n_columns:,}")
        require_vertices(max(n_rows, n_columns))
        return scipy.io.mmread(io.BytesIO(content), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise source.error(f"it cannot be read as a matrix: {error}") from None


def _market_text(source: Source) -> str:
    """Give text that SciPy reads in full. It would take ``0,5`` or ``1.5D+2`` up to the mark."""
    text = source.text()
    start = next((size.start() for size in re.finditer(r"(?m)^ *\d", text)), 0)
    header, body = text[:start], text[start:].replace("D", "e").replace("d", "e")
    if "," in body:
        line = source.first_line + text.count("\n", 0, start + body.index(","))
        raise source.error("Matrix Market has no commas", "write decimals with a point", line)
    if any(mark in body for mark in ".eE"):  # whatever the banner says
        header = re.sub("(?i)integer", "real", header, count=1)
    header = re.sub(MARKET_BANNER, "%%MatrixMarket", header.lstrip(), count=1, flags=re.IGNORECASE)
    return (header + body).strip() + "\n"


def read_market_graph(source: Source, weight: str | None, bipartite: bool) -> EdgeList:
    """Read the entries as edges. Those of a symmetric file then stand both ways."""
    from scipy.sparse import coo_array

    cells, banner = _cells(source), source.opening.lower()
    (n_rows, n_columns), entries = cells.shape, coo_array(cells)
    if bipartite:
        ids = sided_ids(*(checked_ids(numbers_from_one(size)).values for size in cells.shape))
        ends = entries.row, entries.col + n_rows
        entries = coo_array((entries.data, ends), shape=(len(ids), len(ids)))
    elif n_rows == n_columns:
        ids = checked_ids(numbers_from_one(n_rows))
    else:
        cause = f"an adjacency matrix is square, but this is {_shape(cells)}"
        raise source.error(cause, "if its rows and columns are two sides, give {bipartite:True}")
    if "pattern" in banner:  # it has no values, and an entry that repeats is a repeated edge
        a, b = (ends.astype(np.int32) for ends in entries.coords)
        graph = EdgeList(ids, a, b).weighed(read_weights(weight, [], list))
    else:
        graph = any_graph(entries, None, Workers(1), weight)._replace(ids=ids)
    is_undirected = "symmetric" in banner and not bipartite
    return graph._replace(is_undirected=is_undirected, is_bipartite=bipartite)
