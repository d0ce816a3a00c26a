"""A network, whose motifs make the links."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tanglewood._engines.motifs.edges import InputEdges
from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.families import flat_forest
from tanglewood._engines.motifs.normalizing import normalized
from tanglewood._engines.motifs.pair_weights import all_pairs, forest_of_job
from tanglewood._engines.motifs.patterns import has_odd_cycle
from tanglewood._engines.motifs.planner import Planner
from tanglewood._engines.motifs.schemes import Scheme
from tanglewood._ids.id_types import IdList
from tanglewood._ids.ids import id_parts
from tanglewood._inputs.graphs import EdgeList, checked_network
from tanglewood._inputs.saved_motifs import SavedMotif, motif_options, scheme_of
from tanglewood._kinds.linked import Linked
from tanglewood._kinds.record import Record, Rules, check_edges, normalise
from tanglewood._runtime.arrays import Array, Links
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Data

_MEANINGS = {
    "count": "A link's level is the weighted number of motif copies that hold both ends.",
    "any": "A link means that some motif copy holds both ends.",
    "normalized": "A link's level is its normalised count of motif copies.",
}

_PAIR_VALUES = {
    "count": "the weighted number of motif copies that hold it",
    "any": "1 if some motif copy holds it",
    "normalized": "its normalised count of motif copies",
}


@dataclass(frozen=True, kw_only=True)
class Network(Linked):
    """The options of `from_network`."""

    name = "network"
    stated = ("score",)
    has_graph = True

    is_similarity: bool = True
    score: str = "count"
    weight: str | None = None  # the name of the edges' weights, if they are kept
    motifs: list[SavedMotif] | None = None
    bipartite: bool = False  # whether an edge's two ends are of different sides

    def __post_init__(self) -> None:
        if self.linkage == "average" and self.absent is None:
            normalise(self, absent=0)
        super().__post_init__()
        self.check_for_listed_pairs()
        normalise(
            self, score=checked_score(self.score, self.scheme), bipartite=bool(self.bipartite)
        )
        if self.linkage != "single" and self.scheme.families:
            raise InputError(
                f"{self.scheme.families[0]} is flat only: it has no pair weights for "
                f"{self.linkage} linkage",
                "leave out {linkage}",
            )
        patterns = () if self.scheme.families else self.scheme.patterns
        if self.bipartite and patterns and all(map(has_odd_cycle, patterns)):
            raise InputError(
                "no bipartite network has a triangle, or any other motif with an odd cycle",
                'give a motif such as "C4"',
            )

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_of(self.motifs)

    @property
    def level_name(self) -> str:
        return "motif copies" if self.score == "count" else "motif score"

    @property
    def level_meaning(self) -> str:
        if self.linkage == "single":
            return _MEANINGS[self.score]
        return f"{super().level_meaning} A pair's value is {_PAIR_VALUES[self.score]}."

    def check_extras(self, n_items: int, extras: dict[str, Array]) -> None:
        check_edges(n_items, extras, *["edge_weight"] * (self.weight is not None))
        if not np.all(((weights := extras.get("edge_weight", 1)) > 0) & (weights < np.inf)):
            raise ValueError("it needs a positive weight for each edge")

    def item_columns(self, record: Record) -> dict[str, Array]:
        return id_parts(record.ids, ("side", "vertex")) if self.bipartite else {}

    def reading(self) -> tuple[str, Rules]:
        return self.name, {"weight": self.weight, "bipartite": self.bipartite}

    def rules(self) -> Rules:
        rules = super().rules()
        motifs = motif_options(rules.pop("motifs"))
        return rules | {"motif": motifs, "no_weights": self.weight is None}

    def checked(self, data: Data, ids: IdList, workers: Workers) -> EdgeList:
        """Check a graph in any form."""
        graph = checked_network(
            data,
            ids,
            workers,
            directed=self.scheme.is_directed,
            weight=self.weight,
            bipartite=self.bipartite,
        )
        if graph.weight_fault is not None:
            raise graph.weight_fault
        return graph

    def forest(self, graph: EdgeList, effort: Effort) -> Links:
        """Give the forest of the motifs' links, for a graph that is `ranked`."""
        if self.linkage != "single":
            return self.listed_merges(graph.ids, self.pair_weights(graph, effort), effort.workers)
        if self.score == "any":
            return flat_forest(InputEdges(len(graph.ids), graph.a, graph.b), self.scheme, effort)
        job = planned(graph, self.scheme, self.score, effort).job()
        return forest_of_job(normalized(job, effort) if self.score == "normalized" else job, effort)

    def pair_weights(self, graph: EdgeList, effort: Effort) -> Links:
        """Give every pair that some copy holds, with its score as a cost."""
        job = planned(graph, self.scheme, self.score, effort, every_pair=True).job()
        pairs = all_pairs(normalized(job, effort) if self.score == "normalized" else job, effort)
        return pairs._replace(level=np.full(pairs.a.size, -1.0)) if self.score == "any" else pairs

    def record(self, graph: EdgeList, forest: Links) -> Record:
        """Wrap a forest of ranks, with the edges that `why` searches for copies."""
        forest = graph.ids.from_ranks(forest)
        extras: dict[str, Array] = {"edge_a": graph.a, "edge_b": graph.b}
        if graph.weights is not None:
            extras["edge_weight"] = graph.weights
        kind = replace(self, weight=graph.weight_name, bipartite=graph.is_bipartite)
        return Record(graph.ids, forest, kind, extras)

    def build(self, data: Data, ids: IdList, workers: Workers, max_seconds: float | None) -> Record:
        """Cluster a graph."""
        effort = Effort(workers, max_seconds)
        graph = self.checked(data, ids, workers)
        return self.record(graph, self.forest(graph.ranked(), effort))


def checked_score(score: object, scheme: Scheme) -> str:
    """Give the score that applies: an infinite family has no counts."""
    if not isinstance(score, str) or score not in _MEANINGS:
        raise ValueError(f"score must be 'count', 'any' or 'normalized', got {score!r}")
    if scheme.families and score == "normalized":
        raise ValueError(f"{scheme.families[0]} is flat only: it has no counts to normalise")
    return "any" if scheme.families else score


def planned(
    graph: EdgeList, scheme: Scheme, score: str, effort: Effort, every_pair: bool = False
) -> Planner:
    """Plan the count of a network's motifs; ``.job()`` then prepares it."""
    is_normalized = score == "normalized"
    network = InputEdges(len(graph.ids), graph.a, graph.b)
    planner = Planner(network, scheme, effort, all_pairs=every_pair or is_normalized)
    planner.seconds *= 1 + is_normalized  # the row sums take a pass of their own
    return planner
