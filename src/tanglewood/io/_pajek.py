"""Pajek's networks. NetworkX would merge vertices of one label, and skip the lists of edges."""

import re
from typing import NamedTuple

import numpy as np

from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.graphs import EdgeList
from tanglewood._tables.cells import MISSING, as_float, is_number
from tanglewood._tables.edge_weights import DEFAULT_WEIGHT, read_weights
from tanglewood._tables.input_files import Source
from tanglewood._tables.lines import SPACE, split
from tanglewood.io._vertices import labels_if_distinct, numbers_from_one, require_vertices

PAJEK_START = re.compile(r"^\s*\*(vertices|network)\s", re.IGNORECASE | re.MULTILINE)


class _Edge(NamedTuple):
    tail: int
    head: int
    weight: float | None = None


class _Sections:
    """What a file's lines have said so far."""

    def __init__(self, source: Source) -> None:
        self._source, self._section = source, ""
        self.labels: list[str] = []
        self.edges: dict[str, list[_Edge]] = {"arcs": [], "edges": []}

    def take(self, text: str, line: int) -> None:
        """Read one line."""
        cells, section = split(text, SPACE), self._section
        if not cells[0] or cells[0].startswith("%"):
            return
        if cells[0].startswith("*"):
            self._begin(text, cells, line)
        elif section == "vertices":
            self.labels[self._vertex(cells[0], line)] = cells[1] if cells[1:] else cells[0]
        elif section in self.edges:
            tail, head = (self._vertex(cell, line) for cell in [*cells, ""][:2])
            self.edges[section].append(_Edge(tail, head, _weight_in(cells[2:])))
        elif section.endswith("list"):  # a vertex, and then all its neighbours
            tail, *heads = (self._vertex(cell, line) for cell in cells)
            self.edges[section.removesuffix("list")] += [_Edge(tail, head) for head in heads]

    def _begin(self, text: str, cells: list[str], line: int) -> None:
        self._section = section = cells[0][1:].lower()
        if section == "vertices" and not self.labels and "".join(cells[1:2]).isdecimal():
            require_vertices(int(cells[1]))
            self.labels = numbers_from_one(int(cells[1]))
        elif section != "network" and section.removesuffix("list") not in self.edges:
            cause = f"the Pajek section {text.strip()!r} cannot be read"
            raise self._source.error(cause, line=line)

    def _vertex(self, cell: str, line: int) -> int:
        if not (cell.isdecimal() and 1 <= int(cell) <= len(self.labels)):
            cause = f"{cell!r} is not a vertex from 1 to {len(self.labels):,}"
            raise self._source.error(cause, line=line)
        return int(cell) - 1


def _weight_in(cells: list[str]) -> float | None:
    """Read what follows an edge's ends: any weight, and then words on how to draw it."""
    if cells and (cells[0] in MISSING or is_number(cells[0])):
        return as_float(cells[0])
    return None


def read_pajek(source: Source, weight: str | None) -> tuple[EdgeList, int]:
    """Give the graph, and the number of edges that the file lists."""
    found = _Sections(source)
    for line, text in enumerate(source.text().split("\n"), source.first_line):
        found.take(text, line)
    arcs, edges = found.edges["arcs"], found.edges["edges"]
    listed = arcs + edges
    if arcs:  # beside arcs, an edge is an arc each way
        listed += [_Edge(head, tail, value) for tail, head, value in edges]
    tails, heads, values = np.array(listed, object).reshape(-1, 3).T
    ids = checked_ids(labels_if_distinct(source, found.labels, numbers_from_one(len(found.labels))))
    is_undirected = bool(edges and not arcs)
    graph = EdgeList(ids, tails.astype(np.int32), heads.astype(np.int32), None, is_undirected)
    attributes = [DEFAULT_WEIGHT] if set(values) - {None} else []
    weights = read_weights(weight, attributes, lambda _: values.tolist())
    return graph.weighed(weights), len(arcs) + len(edges)
