"""Networks under motifs, and scored pairs that a motif must support."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import coo_array, csr_array

from tanglewood._engines.motifs.patterns import Pattern
from tanglewood._engines.motifs.schemes import Family, parse_member
from tanglewood._ids.ids import Ids
from tanglewood._inputs.graphs import Graph, checked_network, is_networkx
from tanglewood._proof.claim import Claim
from tanglewood._proof.copies import lists_of, pairs_in, search, times_listed
from tanglewood._proof.families import edges_in_family
from tanglewood._proof.listed import check_listed_merges
from tanglewood._runtime.arrays import Links, join_links, select_links
from tanglewood._runtime.limits import require_memory

_BYTES_PER_PAIR = 100
_FLAT = -1.0  # the cost of every link of a flat scheme: a similarity of 1


def check_supported(claim: Claim, batches: Iterable[Links]) -> str:
    """Show the claim the pairs of each copy, at the level of the copy's weakest pair."""
    edges = join_links(batches)
    return _check_flat(claim, edges, [member for member, _ in _members(claim)])


def check_network(claim: Claim, graph: Graph) -> str:
    """Show the claim each pair's score, worked out from a plain list of the copies."""
    members, score = _members(claim), claim.options["score"]
    edges = _edges(claim, graph, any(member.is_directed for member, _ in members))
    is_single = claim.record.kind.links_are_pairs
    if score == "any" and is_single:
        return _check_flat(claim, edges, [member for member, _ in members])
    weights = csr_array((claim.n_items, claim.n_items))
    row_sums, n_copies = np.zeros(claim.n_items), 0
    for pattern, weight in members:  # whole counts first and weights last, in the stored order
        if isinstance(pattern, Family):
            raise ValueError(f"{pattern} is flat only, but the stored score is {score}")
        counts = _pair_counts(claim, edges, pattern)
        weights = weights + counts * weight
        row_sums += (counts.sum(axis=0) + counts.sum(axis=1)) * weight
        n_copies += int(counts.sum()) // max(pattern.size * (pattern.size - 1) // 2, 1)
    cells = weights.tocoo()
    scale = np.sqrt(row_sums[cells.row] * row_sums[cells.col]) if score == "normalized" else 1
    scores = np.sign(cells.data) if score == "any" else cells.data / scale
    pairs = Links(cells.row.astype(np.int32), cells.col.astype(np.int32), -scores)
    if not is_single:
        return f"{_listing(n_copies)} and {check_listed_merges(claim, pairs)}"
    claim.check_pairs(pairs)
    return _listing(n_copies)


def _members(claim: Claim) -> list[tuple[Pattern | Family, float]]:
    return [(parse_member(one["text"]), one["weight"]) for one in claim.options["motifs"]]


def _edges(claim: Claim, graph: Graph, is_directed: bool) -> Links:
    network = checked_network(
        graph,
        None,
        claim.workers,
        directed=is_directed,
        weight=claim.options.get("weight"),
        bipartite=claim.options.get("bipartite", False),
    )
    a, b = network.a, network.b
    # The vertices of an adjacency array, or of a graph built under other ids, go by position.
    is_graph = is_networkx(graph) or hasattr(graph, "vcount")
    is_dense_matrix = isinstance(graph, np.ndarray) and not network.is_listed
    by_position = len(network.ids) == claim.n_items and (
        hasattr(graph, "tocoo")
        or is_dense_matrix
        or (is_graph and not _has_same_ids(claim, network.ids))
    )
    if not by_position:
        positions = claim.positions(network.ids)
        a, b = positions[a], positions[b]
    return select_links(Links(a, b, np.full(a.size, _FLAT)), a != b)


def _has_same_ids(claim: Claim, ids: Ids) -> bool:
    mine = claim.record.ids
    return ids.is_opaque == mine.is_opaque and bool((mine.find(ids.values) >= 0).all())


def _copies(claim: Claim, edges: Links, pattern: Pattern) -> Iterator[tuple[int, Links]]:
    """Yield batches of rows of copies, as their number and their pairs."""
    lists = lists_of(claim.n_items, edges, pattern.is_directed)
    for rows, level in search(lists, pattern, claim.workers):
        yield len(rows), pairs_in(rows, level)


def _check_flat(claim: Claim, edges: Links, members: list[Pattern | Family]) -> str:
    n_copies, families = 0, [member for member in members if isinstance(member, Family)]
    for family in families:
        claim.check_pairs(edges_in_family(claim, edges, family))
    for pattern in (member for member in members if isinstance(member, Pattern)):
        n_rows = 0
        for count, pairs in _copies(claim, edges, pattern):
            if claim.record.kind.has_graph:
                pairs.level[:] = _FLAT  # also for a motif with no edge
            claim.check_pairs(pairs)
            n_rows += count
        n_copies += n_rows // times_listed(pattern)
    methods = [f"testing each edge for {family}" for family in families]
    if len(families) < len(members):
        methods.append(_listing(n_copies))
    return " and ".join(methods)


def _pair_counts(claim: Claim, edges: Links, pattern: Pattern) -> csr_array:
    """Count the copies that hold each pair, in the upper triangle."""
    counts = csr_array((claim.n_items, claim.n_items), dtype=np.int64)
    waiting: list[Links] = []
    n_waiting = 0
    for _, pairs in _copies(claim, edges, pattern):
        waiting.append(pairs)
        n_waiting += pairs.a.size
        if n_waiting > counts.nnz + claim.n_items:  # a sum costs this much, whatever it adds
            counts, waiting, n_waiting = _added(counts, join_links(waiting)), [], 0
    counts = _added(counts, join_links(waiting))
    counts.data //= times_listed(pattern)
    return counts


def _added(counts: csr_array, pairs: Links) -> csr_array:
    require_memory(_BYTES_PER_PAIR * counts.nnz, "keeping the count of every pair")
    cells = (np.minimum(pairs.a, pairs.b), np.maximum(pairs.a, pairs.b))
    return counts + coo_array((np.ones(pairs.a.size, np.int64), cells), counts.shape).tocsr()


def _listing(n_copies: int) -> str:
    return f"listing {n_copies:,} motif {'copy' if n_copies == 1 else 'copies'}"
