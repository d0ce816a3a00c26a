"""GML, GraphML and GEXF. NetworkX reads them, once the text is in a form that it takes."""

import io
import re
from typing import TYPE_CHECKING, Literal

from tanglewood._inputs.graphs import EdgeList, any_graph
from tanglewood._runtime.workers import Workers
from tanglewood._tables.input_files import Source
from tanglewood.io._vertices import labels_if_distinct

if TYPE_CHECKING:
    import networkx as nx

Markup = Literal["GraphML", "GEXF", "GML"]

GML_GRAPH = re.compile(r'(?:^|")\s*graph\s*\[', re.MULTILINE)
# A comment, whose quotes open no string; a string; and the numbers that NetworkX misreads.
_GML_TOKEN = re.compile(
    r'^ *#.*|("[^"]*")|(?<=\s)(-?(?:Inf|NaN))\b|(?<=\s)(-?\d+)(?=[eE][-+]?\d)', re.M
)
_GEXF = (
    '<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz" '
    'version="1.2">'
)


def read_markup(source: Source, form: Markup, weight: str | None) -> EdgeList:
    """Read one flat graph."""
    import networkx as nx

    text = source.text().lstrip()
    try:
        graph = _parsed(text, form)
    except (nx.NetworkXError, SyntaxError, ValueError, LookupError) as error:
        raise source.error(f"it cannot be read as {form}: {error}") from None
    except (AttributeError, RecursionError, TypeError):
        raise source.error(f"it is not laid out as {form} is") from None
    if form != "GML":
        _refuse_what_was_lost(source, text, graph)
    return any_graph(graph, _vertex_names(source, form, graph), Workers(1), weight)


def _parsed(text: str, form: Markup) -> "nx.Graph":
    import networkx as nx

    if form == "GML":
        text = _GML_TOKEN.sub(_plain_gml, text)
        # Files in the wild repeat edges without declaring it, which NetworkX would refuse.
        return nx.parse_gml(GML_GRAPH.sub(r"\g<0> multigraph 1 ", text, 1), label=None)
    if form == "GEXF":
        # NetworkX knows the namespaces of only some versions.
        text = re.sub(r"(?s)^.*?<gexf[^>]*>", _GEXF, text, count=1)
        # Times play no part, and as text they can take any form, or be absent.
        text = re.sub(r"<graph\b[^>]*?(?=/?>)", _with_times_as_text, text, count=1)
        return nx.read_gexf(io.BytesIO(text.encode()))
    text = re.sub(r"<key\b[^>]*?(?=/?>)", _with_default_for_edges, text)
    return nx.parse_graphml(text, force_multigraph=True)


def _plain_gml(found: re.Match[str]) -> str:
    """Rewrite one `_GML_TOKEN`. A comment matches no group, and goes."""
    string, word, digits = found.groups()
    if string:
        return string.replace("\n", " ")
    if word:
        return word.upper()
    return f"{digits}.0" if digits else ""


def _with_times_as_text(tag: re.Match[str]) -> str:
    return re.sub(r"""\stimeformat\s*=\s*["'][^"']*["']""", "", tag[0]) + ' timeformat="string"'


def _with_default_for_edges(tag: re.Match[str]) -> str:
    """NetworkX drops the default of a key that is for all elements, as one is unless it says."""
    text = re.sub(r"""\sfor\s*=\s*["']all["']""", "", tag[0])
    return text if re.search(r"\sfor\s*=", text) else text + ' for="edge"'


def _refuse_what_was_lost(source: Source, text: str, graph: "nx.Graph") -> None:
    """NetworkX passes over nested graphs, closed groups and all graphs but the first."""
    text = re.sub(r"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>", "", text)
    if "None" in graph and not re.search("[\"']None[\"']", text):  # its name for a missing end
        raise source.error("an edge lacks its source or its target")
    n_nodes, n_edges = (len(re.findall(rf"<{tag}\s", text)) for tag in ("node", "edge"))
    is_nested = "<graph" in text.partition("<node")[2] and 'foldertype="group"' not in text
    if is_nested or n_nodes > len(graph) or n_edges > graph.number_of_edges():
        cause = "it holds several graphs, nested ones or closed groups"
        raise source.error(cause, "save one flat graph")


def _vertex_names(source: Source, form: Markup, graph: "nx.Graph") -> list[str]:
    """Take the first kind of label that all vertices have, or else their ids in the file."""
    ids = list(map(str, graph))
    for key in ("name",) if form == "GraphML" else ("label", "name"):
        labels = [label for _, label in graph.nodes(data=key)]
        if None not in labels:
            return labels_if_distinct(source, list(map(str, labels)), ids)
    return ids
