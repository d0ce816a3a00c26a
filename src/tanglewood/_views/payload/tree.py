"""The items, the dendrogram and the forest, with what the page's sentences need to know of them."""

import re

import numpy as np

from tanglewood._answers.verdicts import same_verdicts
from tanglewood._inputs.verdicts import source_numbers
from tanglewood._kinds.record import Kind, Record
from tanglewood._runtime.arrays import Array, inverse_permutation
from tanglewood._tables.verdict_tables import DIFFERENT
from tanglewood._views.payload.packing import LeafOrder, Part, floats, ints, level_text
from tanglewood._views.scales import level_axes
from tanglewood._views.selection import Selection

_UNITS = {
    "differences": ["difference", "differences"],
    "scaled differences": ["scaled difference", "scaled differences"],
}


def tree_part(record: Record, shown: Selection, leaves: LeafOrder) -> Part:
    """Give the hierarchy of the selected items. A level goes as its *step*: its place in costs."""
    part, kind, ranks = shown.record, record.kind, leaves.ranks
    costs = np.unique(part.forest.level)
    above, link, _ = (column[ranks] for column in part.rooted)
    link = np.where(above == ranks, -1, link)  # each place's row of the forest; -1 at a root
    link_steps = np.append(np.searchsorted(costs, part.forest.level), -1)
    thresholds = [shown.opening, *(cut.at for cut in shown.cuts if cut.at is not None)]
    return _wording(record, shown, leaves, link) | {
        "isSimilarity": part.is_similarity,
        "isFloat32": kind.float32,
        "opening": level_text(shown.opening),
        "weakest": level_text(shown.weakest),
        "bound": level_text(None if record.bound == np.inf else record.bound),
        "axes": [
            axis._asdict() | {"limits": axis.limits(), "ticks": axis.ticks()}
            for axis in level_axes(part, thresholds)
        ],
        "ids": np.array(part.ids.texts, object)[ranks].tolist(),
        "rank": ints(ranks),
        "costs": floats(costs),
        "gap": ints(np.searchsorted(costs, leaves.gap)),
        "above": ints(inverse_permutation(ranks)[above]),
        "linkStep": ints(link_steps[link]),
        "mergeOrder": None if kind.links_are_pairs else ints(link),
    }


def _wording(record: Record, shown: Selection, leaves: LeafOrder, link: Array) -> Part:
    """Give what the sentences need in order to claim only what the hierarchy knows."""
    kind = record.kind
    wording: Part = {
        "levelName": kind.level_name,
        "levelMeaning": kind.level_meaning,
        "linksAreNearest": kind.links_are_nearest,
        "unit": _unit(kind),
        "motifs": None,
        "notCompared": np.flatnonzero(record.not_compared[leaves.items]).tolist(),
        "whyNotCompared": kind.why_not_compared,
        "rules": _rules(record, shown, leaves, link) if DIFFERENT in record.extras else None,
    }
    if kind.scheme is not None and kind.links_are_pairs:
        from tanglewood._views.payload.motifs import motif_part, motif_unit

        wording["motifs"] = motif_part(record, kind.scheme, shown.links, link)
        wording["unit"] = motif_unit(record, kind.scheme)
    return wording


def _unit(kind: Kind) -> list[str] | None:
    """Give the words for one unit of the levels and for several, if they have a unit."""
    if symbol := re.search(r"\((\w+)\)$", kind.level_name):  # as in "distance (km)"
        return [symbol[1], symbol[1]]
    return _UNITS.get(kind.level_name)


def _rules(record: Record, shown: Selection, leaves: LeafOrder, link: Array) -> Part:
    """Give the verdicts and the sources, which explain some links and some gaps."""
    sources = record.origin.get("one_per_source")
    different = leaves.place_of[record.extras[DIFFERENT]]
    is_verdict = np.append(same_verdicts(record, shown.links), False)[link]
    return {
        "same": np.flatnonzero(is_verdict).tolist(),
        "different": different[(different >= 0).all(axis=1)].tolist(),
        "sources": sources,
        "sourceOf": ints(source_numbers(record.ids, sources)[leaves.items]),
    }
