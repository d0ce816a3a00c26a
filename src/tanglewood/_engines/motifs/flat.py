"""Flat clustering: enough links to join the vertices of every copy, without listing the copies.

One copy through an edge is enough, and an edge inside a part needs none. Each search gets a small
step budget at first, since the edges that are hard to decide are often joined by others meanwhile.
Where failed searches pile up, counting all copies is the quicker way, and takes over.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from tanglewood._engines.motifs.covering import (
    NO_VERTEX,
    EdgeQueue,
    Joined,
    Progress,
    VertexQueue,
    cover_edges,
    cover_vertices,
)
from tanglewood._engines.motifs.edges import InputEdges
from tanglewood._engines.motifs.effort import QUICK_STEPS, STEPS_PER_CALL, Effort
from tanglewood._engines.motifs.pair_weights import forest_of_job
from tanglewood._engines.motifs.patterns import (
    Pattern,
    component,
    first_vertex_apart,
    is_connected,
    pattern_of,
)
from tanglewood._engines.motifs.planner import Planner
from tanglewood._engines.motifs.plans import edge_anchorings, vertex_anchorings
from tanglewood._engines.motifs.schemes import unweighted
from tanglewood._engines.motifs.search import new_search
from tanglewood._runtime.arrays import Int32s, Links, arange, empty_links, join_links

FLAT_LEVEL = -1.0  # a weight of 1

# A search's budget in the first pass, and its growth. Lower values put more work off until it may
# be needless; higher ones repeat less of the work that is not.
_FIRST_STEP_BUDGET = 2000.0
_BUDGET_GROWTH = 8
# Planning a count has its own cost, so searches first get a quarter of a second.
_STEPS_BEFORE_PLANNING = QUICK_STEPS / 8
# They then get this fraction of the count's steps, which bounds what is lost if the count wins.
_SEARCH_FRACTION = 1 / 4

_Cover = Callable[[Joined, Progress, float], Progress]  # a kernel of `covering`, with its queue


def flat_links(
    network: InputEdges,
    patterns: tuple[Pattern, ...],
    effort: Effort,
    *,
    seed: int | None = None,
    group: Int32s | None = None,
) -> Links:
    """Give links between items whose components are the parts. Each link lies in some copy.

    If all the patterns are connected, the search can be narrowed: to the part of the item `seed`,
    or to one copy in each `group`, which gives each item a number below the count of items.
    """
    patterns = tuple(one for one in patterns if 2 <= one.size <= network.n_items)
    connected = tuple(filter(is_connected, patterns))
    if connected != patterns:
        seed = group = None
    found = [_of_disconnected(network, one, effort) for one in patterns if one not in connected]
    if connected:
        found.append(_of_connected(network, connected, effort, seed, group))
    links = join_links(found)
    return links._replace(level=np.full(links.a.size, FLAT_LEVEL))


def _of_connected(
    network: InputEdges,
    patterns: tuple[Pattern, ...],
    effort: Effort,
    seed: int | None,
    group: Int32s | None,
) -> Links:
    """Join the ends of the edges that lie in some copy."""
    is_local = seed is not None or group is not None
    plan_count = partial(Planner, network, unweighted(patterns), effort, all_pairs=False)
    if not is_local and all(one.is_clique and one.size <= 3 for one in patterns):
        return forest_of_job(plan_count().job(), effort)  # a search would begin with this count

    search = new_search(network, edge_anchorings(patterns), effort, is_local=is_local)
    item, owner = search.graph.item, search.graph.owners()
    neighbour = search.graph.neighbour[: owner.size]
    entries = np.flatnonzero(owner < neighbour if seed is None else item[owner] == seed)
    # A part that grows from a seed queues each list at most once.
    first, second = np.empty((2, entries.size if seed is None else owner.size), np.int32)
    first[: entries.size], second[: entries.size] = owner[entries], neighbour[entries]
    queue = EdgeQueue(
        first,
        second,
        grows=seed is not None,
        group=np.empty(0, np.int32) if group is None else group[item],
        has_copy=np.zeros(item.size, bool),
    )
    cover = partial(cover_edges, search, queue)
    return _search_or_count(cover, entries.size, item, plan_count, effort)


def _of_disconnected(network: InputEdges, pattern: Pattern, effort: Effort) -> Links:
    """Join the items that lie in some copy: they are all one part."""
    # A search would take very long to fail, if the first pieces abound and the last is absent.
    one_group = np.zeros(network.n_items, np.int32)
    for piece in _components_with_edges(pattern):
        if flat_links(network, (piece,), effort, group=one_group).a.size == 0:
            return empty_links()

    search = new_search(network, vertex_anchorings(pattern), effort)
    queue = VertexQueue(
        vertex=np.arange(network.n_items, dtype=np.int32),
        is_in_copy=np.zeros(network.n_items, bool),
        far_role=first_vertex_apart(pattern),
        anchor=np.full(1, NO_VERTEX, np.int32),
    )
    cover = partial(cover_vertices, search, queue)
    plan_count = partial(Planner, network, unweighted((pattern,)), effort, all_pairs=False)
    return _search_or_count(cover, network.n_items, search.graph.item, plan_count, effort)


def _components_with_edges(pattern: Pattern) -> list[Pattern]:
    pieces = []
    for members in {tuple(sorted(component(pattern, a))) for a, _ in pattern.edges}:
        edges = [(members.index(a), members.index(b)) for a, b in pattern.edges if a in members]
        pieces.append(pattern_of(len(members), edges, pattern.is_directed))
    return pieces


def _search_or_count(
    cover: _Cover, n_queued: int, item: Int32s, plan_count: Callable[[], Planner], effort: Effort
) -> Links:
    """Make passes over the queue until it is empty, or until a count would be quicker."""
    joined = Joined(arange(item.size), *np.empty((2, item.size), np.int32))
    progress = Progress(cursor=0, n_queued=n_queued, n_deferred=0, n_links=0, steps=0)
    step_budget, most_steps, planner = _FIRST_STEP_BUDGET, _STEPS_BEFORE_PLANNING, None
    effort.workers.stage("Searching for motifs", None)
    while progress.n_queued:
        if progress.steps > most_steps and planner is None:
            planner = plan_count()
            is_affordable = planner.seconds <= effort.max_seconds
            most_steps = planner.steps * _SEARCH_FRACTION if is_affordable else effort.trial_steps
        if progress.steps > most_steps and planner is not None:
            return forest_of_job(planner.job(), effort)  # which refuses one that is too long

        # A call overruns by at most one edge's searches, which a small budget keeps short.
        is_quick = step_budget < STEPS_PER_CALL / 100
        progress = Progress(*effort.call(partial(cover, joined, progress, step_budget), is_quick))
        if progress.cursor == progress.n_queued:
            progress = progress._replace(cursor=0, n_queued=progress.n_deferred, n_deferred=0)
            step_budget *= _BUDGET_GROWTH
    a, b = item[joined.a[: progress.n_links]], item[joined.b[: progress.n_links]]
    return Links(a, b, np.full(a.size, FLAT_LEVEL))
