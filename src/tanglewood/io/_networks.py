"""Networks in formats of their own: GML, GraphML, GEXF, Pajek and Matrix Market."""

import io
import re

import numpy as np

from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.graphs import EdgeList, any_graph
from tanglewood._runtime.limits import require_items, require_memory
from tanglewood._runtime.messages import counted, note, shown
from tanglewood._runtime.workers import Workers
from tanglewood._tables.cells import MISSING, is_number
from tanglewood._tables.edge_weights import DEFAULT_WEIGHT, read_weights
from tanglewood._tables.file_tables import FileTable
from tanglewood._tables.headers import Expected
from tanglewood._tables.input_files import MARKET_BANNER, Source
from tanglewood._tables.lines import SPACE, split
from tanglewood._tables.opening import open_table
from tanglewood._tables.rows import Rows

Edge = tuple[int, int, float | None]  # two ends, and any weight

_KONECT = re.compile(r"% *(sym|asym|bip) +\w+")
_KONECT_COLUMNS = ("", "", DEFAULT_WEIGHT, "time")
_GML_GRAPH = re.compile(r'(?:^|")\s*graph\s*\[', re.MULTILINE)
# A comment, whose quotes open no string; a string; and the numbers that NetworkX misreads.
_GML_TOKEN = re.compile(
    r'^ *#.*|("[^"]*")|(?<=\s)(-?(?:Inf|NaN))\b|(?<=\s)(-?\d+)(?=[eE][-+]?\d)', re.M
)
_PAJEK = re.compile(r"^\s*\*(vertices|network)\s", re.IGNORECASE | re.MULTILINE)
_GEXF = (
    '<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz" '
    'version="1.2">'
)


def is_matrix_market(source: Source) -> bool:
    """Tell whether a source is in Matrix Market's format."""
    if re.match(MARKET_BANNER, source.opening, re.IGNORECASE):
        return True
    if source.suffix == ".mtx" and source.kind == "text" and source.reading.skip is None:
        _refuse_bare_size_line(source)
    return False


def _refuse_bare_size_line(source: Source) -> None:
    for number, line in enumerate(source.head, source.first_line):
        if re.fullmatch(r"\s*(\d+)\s+\1\s+\d+\s*", line):
            cause = f"{shown(line)} may be Matrix Market's sizes, but there is no banner above it"
            advice = f"give {{skip:{number}}} if so, or else {{skip:{number - 1}}}"
            raise source.error(cause, advice, number)
        if line.strip() and not line.startswith("%"):
            return


def read_matrix_market(source: Source) -> Rows:
    """Give a square Matrix Market file's array, and its ids: the numbers from 1."""
    import scipy.io

    content = _market_text(source).encode()
    try:
        n_rows, n_columns, n_entries, *_ = scipy.io.mminfo(io.BytesIO(content))
        if n_rows != n_columns or n_entries > len(content):
            raise ValueError(f"it claims {n_entries:,} entries in {n_rows:,} x {n_columns:,}")
        _require_vertices(n_rows)
        matrix = scipy.io.mmread(io.BytesIO(content), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise source.error(f"it cannot be read as a square matrix: {error}") from None
    return Rows(matrix, list(map(str, range(1, n_rows + 1))))


def _market_text(source: Source) -> str:
    """Give text that SciPy reads in full. It would take ``0,5`` or ``1.5D+2`` up to the mark."""
    text = source.text()
    start = next((size.start() for size in re.finditer(r"(?m)^ *\d", text)), 0)
    header, body = text[:start], text[start:].replace("D", "e").replace("d", "e")
    if "," in body:
        line = source.first_line + text.count("\n", 0, start + body.index(","))
        raise source.error("Matrix Market has no commas", "write decimals with a point", line)
    if any(mark in body for mark in ".eE"):
        header = re.sub("(?i)integer", "real", header, count=1)
    header = re.sub(MARKET_BANNER, "%%MatrixMarket", header.lstrip(), count=1, flags=re.IGNORECASE)
    return (header + body).strip() + "\n"


def _require_vertices(count: int) -> None:
    require_items(count)
    require_memory(300 * count, f"a network of {count:,} vertices")


def is_undirected_list(source: Source) -> bool:
    """Tell whether a list of edges says, as KONECT's do, that it has no directions."""
    declared = _KONECT.fullmatch(source.opening)
    if declared and declared[1] == "bip":
        raise source.error(
            "KONECT numbers each side of a bipartite network from 1, so vertices share ids",
            "give one side's ids a prefix, and delete this line",
            source.first_line,
        )
    return bool(declared and declared[1] == "sym")


def open_edges(source: Source, expected: Expected) -> FileTable:
    """Find a table of edges. KONECT's have no header, but their format names the columns."""
    table = open_table(source, expected)
    if _KONECT.fullmatch(source.opening) and not table.has_header:
        table.names[: len(_KONECT_COLUMNS)] = _KONECT_COLUMNS[: table.width]
    return table


def read_graph(source: Source, weight: str | None) -> EdgeList | None:
    """Read a network in a format of its own. None means that it is a table of edges."""
    start = "".join(source.head[:60]) if source.kind == "text" else ""
    if source.kind == "array":
        graph = any_graph(source.array(), None, Workers(1), weight)
        return _announced(source, graph, graph.a.size)
    if is_matrix_market(source):
        return _market_graph(source, weight)
    for form in ("GraphML", "GEXF", "GML"):
        is_marked = _GML_GRAPH.search(start) if form == "GML" else f"<{form.lower()}" in start
        if is_marked or source.suffix == f".{form.lower()}":
            return _from_networkx(source, form, weight)
    return _read_pajek(source, weight) if _PAJEK.search(start) else None


def _announced(source: Source, graph: EdgeList, n_edges: int) -> EdgeList:
    weights = "" if graph.weights is None else f"; weights from {graph.weight_name!r}"
    note(f"read {source.name}: {counted(n_edges, 'edge')}{weights}")
    return graph


def _market_graph(source: Source, weight: str | None) -> EdgeList:
    from scipy.sparse import coo_array

    rows, banner = read_matrix_market(source), source.opening.lower()
    cells = coo_array(rows.values)
    if "pattern" in banner:  # it has no values, and an entry that repeats is a repeated edge
        a, b = (ends.astype(np.int32) for ends in cells.coords)
        graph = EdgeList(checked_ids(rows.ids), a, b).weighed(read_weights(weight, [], list))
    else:
        graph = any_graph(cells, rows.ids, Workers(1), weight)
    is_undirected = "symmetric" in banner  # SciPy then gives each edge both ways
    n_edges = int(np.sum(graph.a >= graph.b)) if is_undirected else graph.a.size
    return _announced(source, graph._replace(is_undirected=is_undirected), n_edges)


def _from_networkx(source: Source, form: str, weight: str | None) -> EdgeList:
    import networkx as nx

    text = source.text().lstrip()
    try:
        if form == "GML":
            text = _GML_TOKEN.sub(_plain_gml, text)
            # Files in the wild repeat edges without declaring it, which NetworkX would refuse.
            graph = nx.parse_gml(_GML_GRAPH.sub(r"\g<0> multigraph 1 ", text, 1), label=None)
        elif form == "GEXF":  # NetworkX knows the namespaces of only some versions
            plain = re.sub(r"(?s)^.*?<gexf[^>]*>", _GEXF, text, count=1)
            # Times play no part, and as text they can take any form, or be absent.
            plain = re.sub(r"<graph\b[^>]*?(?=/?>)", _with_times_as_text, plain, count=1)
            graph = nx.read_gexf(io.BytesIO(plain.encode()))
        else:
            plain = re.sub(r"<key\b[^>]*?(?=/?>)", _with_default_for_edges, text)
            graph = nx.parse_graphml(plain, force_multigraph=True)
    except (nx.NetworkXError, SyntaxError, ValueError, LookupError) as error:
        raise source.error(f"it cannot be read as {form}: {error}") from None
    except (AttributeError, RecursionError, TypeError):
        raise source.error(f"it is not laid out as {form} is") from None
    if form != "GML":  # NetworkX passes over nested graphs, closed groups and all but the first
        text = re.sub(r"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>", "", text)
        n_nodes, n_edges = (len(re.findall(rf"<{tag}\s", text)) for tag in ("node", "edge"))
        if "None" in graph and not re.search("[\"']None[\"']", text):
            raise source.error("an edge lacks its source or its target")
        is_nested = "<graph" in text.partition("<node")[2] and 'foldertype="group"' not in text
        if is_nested or n_nodes > len(graph) or n_edges > graph.number_of_edges():
            cause = "it holds several graphs, nested ones or closed groups"
            raise source.error(cause, "save one flat graph")
    names = list(map(str, graph))
    for key in ("name",) if form == "GraphML" else ("label", "name"):
        labels = nx.get_node_attributes(graph, key)
        if len(labels) == len(graph) and None not in labels.values():
            names = _distinct_or(source, [str(labels[node]) for node in graph], names)
            break
    edges = any_graph(graph, names, Workers(1), weight)
    return _announced(source, edges, edges.a.size)


def _with_times_as_text(tag: re.Match[str]) -> str:
    return re.sub(r"""\stimeformat\s*=\s*["'][^"']*["']""", "", tag[0]) + ' timeformat="string"'


def _with_default_for_edges(tag: re.Match[str]) -> str:
    """NetworkX drops the default of a key that is for all elements, as one is unless it says."""
    text = re.sub(r"""\sfor\s*=\s*["']all["']""", "", tag[0])
    return text if re.search(r"\sfor\s*=", text) else text + ' for="edge"'


def _plain_gml(found: re.Match[str]) -> str:
    string, word, digits = found.groups("")
    return string.replace("\n", " ") + word.upper() + (digits and digits + ".0")


def _distinct_or(source: Source, labels: list[str], numbers: list[str]) -> list[str]:
    if len(set(labels)) == len(labels) and all(labels):
        return labels
    note(f"{source.name}: the vertices' labels repeat, so their numbers serve as ids")
    return numbers


def _read_pajek(source: Source, weight: str | None) -> EdgeList:
    """Read Pajek's sections. NetworkX would merge vertices of one label, and skip edge lists."""
    names: list[str] = []
    found: dict[str, list[Edge]] = {"arcs": [], "edges": []}
    section = ""

    def vertex(cell: str, line: int) -> int:
        if not (cell.isdecimal() and 1 <= int(cell) <= len(names)):
            raise source.error(f"{cell!r} is not a vertex from 1 to {len(names):,}", line=line)
        return int(cell) - 1

    for line, text in enumerate(source.text().split("\n"), source.first_line):
        cells = split(text, SPACE)
        if not cells[0] or cells[0].startswith("%"):
            continue
        if cells[0].startswith("*"):
            section = cells[0][1:].lower()
            if section == "vertices" and not names and "".join(cells[1:2]).isdecimal():
                _require_vertices(int(cells[1]))
                names = list(map(str, range(1, int(cells[1]) + 1)))
            elif section != "network" and section.removesuffix("list") not in found:
                raise source.error(f"the Pajek section {text.strip()!r} cannot be read", line=line)
        elif section == "vertices":
            names[vertex(cells[0], line)] = cells[min(1, len(cells) - 1)]
        elif section in found:
            tail, head = vertex(cells[0], line), vertex("".join(cells[1:2]), line)
            found[section].append((tail, head, _pajek_weight(cells[2:])))
        elif section.endswith("list"):
            ends = [vertex(cell, line) for cell in cells]
            found[section[:-4]] += [(ends[0], other, None) for other in ends[1:]]
    arcs, edges = found.values()
    reversed_edges = [(b, a, value) for a, b, value in edges] if arcs else []
    a, b, values = np.array(arcs + edges + reversed_edges, object).reshape(-1, 3).T
    ids = checked_ids(_distinct_or(source, names, list(map(str, range(1, len(names) + 1)))))
    graph = EdgeList(ids, a.astype(np.int32), b.astype(np.int32), None, bool(edges and not arcs))
    attributes = [DEFAULT_WEIGHT] if set(values) - {None} else []
    graph = graph.weighed(read_weights(weight, attributes, lambda _: values.tolist()))
    return _announced(source, graph, len(arcs) + len(edges))


def _pajek_weight(cells: list[str]) -> float | None:
    """Read what follows an edge's ends: any weight, and then words on how to draw it."""
    if cells and cells[0] in MISSING:
        return np.nan
    if cells and is_number(cells[0]):
        return float(cells[0].replace(",", ".").replace("\u2212", "-"))
    return None
