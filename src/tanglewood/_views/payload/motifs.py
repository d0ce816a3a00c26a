"""What a report says of the motif copies behind its links."""

import numpy as np

from tanglewood._answers.why import motif_copies
from tanglewood._engines.motifs.edges import InputEdges
from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.notation import NAMED, text_of
from tanglewood._engines.motifs.pair_weights import all_pairs
from tanglewood._engines.motifs.planner import Planner
from tanglewood._engines.motifs.schemes import Scheme, unweighted
from tanglewood._ids.id_types import texts_of
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array, Int64s, Links
from tanglewood._runtime.limits import TooLargeError
from tanglewood._runtime.workers import Workers
from tanglewood._views.payload.packing import Part

MAX_LINKS = 20_000
MAX_FAMILY_LINKS = 500  # one copy from an infinite family may span the whole graph
_SECONDS_FOR_COUNTS = 3.0


def motif_unit(record: Record, scheme: Scheme) -> list[str] | None:
    """Give the words for one copy and for several, if a level is a number of copies."""
    is_plain = _is_one_count(record, scheme) and scheme.weights == (1,)
    return _nouns(_names(scheme)[0]) if is_plain else None


def motif_part(record: Record, scheme: Scheme, links: Links, link_of: Array) -> Part:
    """Name the motifs. For each item's link, count their copies and give the ids in one."""
    nouns = list(map(_nouns, _names(scheme)))
    facts: Part = {"nouns": nouns, "counts": [], "copies": None, "remark": ""}
    if links.level.size > (limit := MAX_FAMILY_LINKS if scheme.families else MAX_LINKS):
        remark = f"Past {limit:,} links a page lists no copies; run tanglewood why for those."
        return facts | {"remark": remark}
    copies = [list(copy or ()) for copy in motif_copies(record, links)]
    copies = [list(map(str, copy)) if record.ids.is_opaque else texts_of(copy) for copy in copies]
    facts["copies"] = [copies[own] if own >= 0 else [] for own in link_of]
    if scheme.families or not record.kind.has_graph or not links.level.size:
        return facts
    is_count = _is_one_count(record, scheme)
    try:
        counts = [links.level / -scheme.weights[0]] if is_count else _counts(record, scheme, links)
    except TooLargeError:
        return facts | {"remark": "Counting each link's copies would have taken too long."}
    return facts | {"counts": [np.rint(own[link_of]).astype(np.int64).tolist() for own in counts]}


def _names(scheme: Scheme) -> list[str]:
    return [*map(text_of, scheme.patterns), *(family.text for family in scheme.families)]


def _is_one_count(record: Record, scheme: Scheme) -> bool:
    """Tell whether a level is the copies of a single motif, times its weight."""
    return record.origin.get("score") == "count" and len(_names(scheme)) == 1


def _nouns(name: str) -> list[str]:
    """Give the words for one copy and for several."""
    is_a_word = name in NAMED and name.isalpha()
    return [name, f"{name}s"] if is_a_word else [f"copy of {name}", f"copies of {name}"]


def _counts(record: Record, scheme: Scheme, links: Links) -> list[Int64s]:
    """Count again, a motif at a time, where a link's level does not tell."""

    def keys(pairs: Links) -> Int64s:
        a, b, _ = pairs
        return np.minimum(a, b) * np.int64(record.n_items) + np.maximum(a, b)

    network = InputEdges(record.n_items, record.extras["edge_a"], record.extras["edge_b"])
    found = []
    with Workers(1) as workers:  # so that the limit is the same on every computer
        for pattern in scheme.patterns:
            effort = Effort(workers, _SECONDS_FOR_COUNTS)
            job = Planner(network, unweighted([pattern]), effort, all_pairs=True).job()
            pairs = all_pairs(job, effort)
            _, rows, own = np.intersect1d(keys(pairs), keys(links), True, return_indices=True)
            found.append(np.zeros(links.level.size, np.int64))
            found[-1][own] = -pairs.level[rows]
    return found
