"""Networks in files: which format one has, and what KONECT's lists of edges say of themselves."""

import re
from typing import get_args

import numpy as np

from tanglewood._inputs.graphs import EdgeList, any_graph, bipartite_graph, two_sided
from tanglewood._runtime.messages import counted, note
from tanglewood._runtime.workers import Workers
from tanglewood._tables.edge_weights import DEFAULT_WEIGHT
from tanglewood._tables.file_tables import FileTable
from tanglewood._tables.headers import Expected
from tanglewood._tables.input_files import Source
from tanglewood._tables.opening import open_table
from tanglewood.io._graph_markup import GML_GRAPH, Markup, read_markup
from tanglewood.io._matrix_market import is_matrix_market, read_market_graph
from tanglewood.io._pajek import PAJEK_START, read_pajek

_LINES_JUDGED = 60
_KONECT = re.compile(r"% *(sym|asym|bip) +\w+")
_KONECT_COLUMNS = ("", "", DEFAULT_WEIGHT, "time")


def read_graph(source: Source, weight: str | None, bipartite: bool) -> EdgeList | None:
    """Read a network in a format of its own. None means that it is a table of edges."""
    start = "".join(source.head[:_LINES_JUDGED]) if source.kind == "text" else ""
    if source.kind == "array":
        read = bipartite_graph if bipartite else any_graph
        graph = read(source.array(), None, Workers(1), weight)
        n_edges = graph.a.size
    elif is_matrix_market(source):
        graph = read_market_graph(source, weight, bipartite)
        n_edges = int(np.sum(graph.a >= graph.b)) if graph.is_undirected else graph.a.size
    elif form := _markup_of(source, start):
        graph = read_markup(source, form, weight)
        n_edges = graph.a.size
    elif PAJEK_START.search(start):
        graph, n_edges = read_pajek(source, weight)
    else:
        return None
    weights = "" if graph.weights is None else f"; weights from {graph.weight_name!r}"
    note(f"read {source.name}: {counted(n_edges, 'edge')}{weights}")
    return two_sided(graph) if bipartite else graph


def _markup_of(source: Source, start: str) -> Markup | None:
    for form in get_args(Markup):
        is_marked = GML_GRAPH.search(start) if form == "GML" else f"<{form.lower()}" in start
        if is_marked or source.suffix == f".{form.lower()}":
            return form
    return None


def is_undirected_list(source: Source, bipartite: bool) -> bool:
    """Tell whether a list of edges says, as KONECT's do, that it has no directions."""
    declared = _KONECT.fullmatch(source.opening)
    if declared and declared[1] == "bip" and not bipartite:
        raise source.error(
            "KONECT numbers each side of a bipartite network from 1, so vertices share ids",
            "give {bipartite:True}",
            source.first_line,
        )
    return bool(declared and declared[1] == "sym")


def open_edges(source: Source, expected: Expected) -> FileTable:
    """Find a table of edges. KONECT's have no header, but their format names the columns."""
    table = open_table(source, expected)
    if _KONECT.fullmatch(source.opening) and not table.has_header:
        table.names[: len(_KONECT_COLUMNS)] = _KONECT_COLUMNS[: table.width]
    return table
