"""What the report's script reads. Items are in leaf order, and levels are costs."""

import base64
import re
from typing import Any

import numpy as np

from tanglewood._answers.cluster_metadata import Described
from tanglewood._answers.columns import cluster_names, column_name
from tanglewood._answers.cutting import numbered
from tanglewood._answers.summary import summary_table
from tanglewood._answers.suspects import suspect_table
from tanglewood._answers.verdicts import same_verdicts
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._engines.tree.layout import lay_out
from tanglewood._inputs.verdicts import source_numbers
from tanglewood._kinds.naming import NamedCut
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array, inverse_permutation
from tanglewood._runtime.messages import counted, number
from tanglewood._runtime.workers import Workers
from tanglewood._tables.lines import COMMENT
from tanglewood._tables.verdict_tables import DIFFERENT
from tanglewood._views.attributes import Attributes, Column
from tanglewood._views.colouring import groups_of
from tanglewood._views.places import Places
from tanglewood._views.scales import level_axes
from tanglewood._views.selection import Selection
from tanglewood._views.styling import PALETTE
from tanglewood.hierarchy import Hierarchy

MOST_SUSPECTS = 1000

_UNITS = {
    "differences": ["difference", "differences"],
    "scaled differences": ["scaled difference", "scaled differences"],
}


class Payload:
    """The parts of a page, for the items of a selection. A *place* is an item's in leaf order."""

    def __init__(self, record: Record, shown: Selection) -> None:
        self._record, self._shown = record, shown
        self._order, self._gap = lay_out(shown.record.tree, shown.record.ids.rank)
        self._items = shown.items[self._order]  # the position in `record` of each place
        self._place = np.full(record.n_items, -1, np.int32)
        self._place[self._items] = np.arange(self._items.size)

    def hierarchy(self) -> dict[str, Any]:
        """Give the items, the dendrogram, the forest and the sweep."""
        record, order, kind = self._shown.record, self._order, self._record.kind
        sweep = Hierarchy(record).sweep(up_to=kind.up_to)
        levels = record.flip(sweep["level"].to_numpy())
        above, link, _ = (column[order] for column in record.rooted)
        link = np.where(above == order, -1, link)
        marks = [self._shown.opening, *(cut.at for cut in self._shown.cuts if cut.at is not None)]
        return self._wording(link) | {
            "isSimilarity": record.is_similarity,
            "isFloat32": kind.float32,
            "opening": number(self._shown.opening),
            "weakest": _text(self._shown.weakest),
            "bound": _text(None if self._record.bound == np.inf else self._record.bound),
            "axes": [
                axis._asdict() | {"limits": axis.limits(), "ticks": axis.ticks()}
                for axis in level_axes(record, marks)
            ],
            "palette": PALETTE,
            "ids": np.array(record.ids.texts, object)[order].tolist(),
            "rank": _packed(order),
            "levels": _packed(levels, "<f8"),
            "clusters": _packed(sweep["clusters"]),
            "largest": _packed(sweep["largest"]),
            "gap": _packed(np.searchsorted(levels, self._gap)),
            "above": _packed(inverse_permutation(order)[above]),
            "linkStep": _packed(np.append(np.searchsorted(levels, record.forest.level), -1)[link]),
            "mergeOrder": None if kind.links_are_pairs else _packed(link),
        }

    def _wording(self, link: Array) -> dict[str, Any]:
        """Give what the sentences need in order to claim only what the hierarchy knows."""
        record, kind, links = self._record, self._record.kind, self._shown.links
        is_left_out, reason = record.not_compared, kind.why_not_compared
        motifs = None
        if kind.scheme is not None and kind.links_are_pairs:
            from tanglewood._views.copies import motif_facts

            motifs = motif_facts(record, kind.scheme, links, link)
        symbol = re.findall(r"\((\w+)\)$", kind.level_name) * 2
        return {
            "levelName": kind.level_name,
            "levelMeaning": kind.level_meaning,
            "unit": motifs["unit"] if motifs else symbol or _UNITS.get(kind.level_name),
            "motifs": motifs,
            "leftOut": np.flatnonzero(is_left_out[self._items]).tolist(),
            "leftOutReason": reason,
            "rules": self._rules(link) if DIFFERENT in record.extras else None,
        }

    def _rules(self, link: Array) -> dict[str, Any]:
        record = self._record
        sources = record.origin.get("one_per_source")
        different = self._place[record.extras[DIFFERENT]]
        is_verdict = np.append(same_verdicts(record, self._shown.links), False)[link]
        return {
            "same": np.flatnonzero(is_verdict).tolist(),
            "different": different[(different >= 0).all(axis=1)].tolist(),
            "sources": sources,
            "sourceOf": _packed(source_numbers(record.ids, sources)[self._items]),
        }

    def cut(self, cut: NamedCut, described: Described) -> dict[str, Any]:
        """Give one of the run's cuts, as its table, summary and suspects have it."""
        record, items = self._record, self._items
        labels = numbered(record, cut.first)[items]
        held, member, clusters = np.unique(labels, return_index=True, return_inverse=True)
        is_named = held != NOISE
        with Workers() as workers:
            summary = summary_table(record, [cut], None, None, Described(record, None), workers)
        forms, merges = (
            record.flip(summary[name].to_numpy()[held[is_named]])
            for name in ("level", "merges_at" if "merges_at" in summary else "nearest_level")
        )
        names, at = cluster_names(record, cut, items[member[is_named]])
        threshold, is_plain = _threshold_of(record, cut)
        keep = described.of_items([cut]).get("keep")
        return {
            "heading": column_name(cut.at),
            "threshold": _text(threshold),
            "isPlain": is_plain,
            "options": _options_of(cut),
            # The items in no cluster get the last number.
            "clusterOf": _packed((clusters - (~is_named).sum()) % max(held.size, 1)),
            "names": None if cut.names is None else list(map(str, names[at].tolist())),
            "areNamesWhole": names.dtype.kind in "iu",
            "forms": _packed(forms, "<f8"),
            "merges": _packed(np.where(np.isnan(merges), np.inf, merges), "<f8"),
            "keep": None if keep is None else _packed(keep.at[items]),
            "suspects": self._suspects(cut) if record.kind.links_are_pairs else [],
        }

    def _suspects(self, cut: NamedCut) -> list[list[int]]:
        """List the two ends of each suspect link, and the sizes of the parts that it joins."""
        table = suspect_table(self._record, cut, MOST_SUSPECTS)
        ends = [self._place[self._record.ids.find(table[end].to_numpy())] for end in "ab"]
        rows = np.column_stack([*ends, table["size_a"], table["size_b"]])
        return rows[rows[:, 0] >= 0].tolist()

    def attributes(self, held: Attributes) -> dict[str, Any]:
        """Give the metadata, and all else that the table of clusters has beside the names."""
        ids, own = self._record.ids.values, self._record.kind.item_columns(self._record)
        are_tuples = len(ids) and isinstance(ids[0], tuple)  # which a table writes as Python does
        return {
            "columns": list(map(self._column, held.columns)),
            "colourBy": held.colour,
            "date": held.date,
            "table": {
                "rows": _packed(np.argsort(self._items)),
                "ids": list(map(str, ids[self._items])) if are_tuples else None,
                "areIdsWhole": ids.dtype.kind in "iu",
                "called": _packed(own["called"][self._items], "<f8") if "called" in own else None,
                "columns": held.in_table,
                "comment": COMMENT,
            },
        }

    def _column(self, column: Column) -> dict[str, Any]:
        name, values, codes, keys, days = column
        found = {"name": name, "values": values, "codes": _packed(codes[self._order])}
        if keys is not None:
            found["keys"] = _packed(keys, "<f8")
        if days is not None:
            found["days"] = _packed((days - np.datetime64(0, "D")) / np.timedelta64(1, "D"), "<f8")
        if (groups := groups_of(column)) is None:
            return found
        labels, of_value, are_ranges = groups
        return found | {"groups": labels, "groupOf": _packed(of_value), "isRamp": are_ranges}

    def map(self, places: Places) -> dict[str, Any]:
        """Give each item's coordinates."""
        x, y = (_packed(side[self._items], "<f8") for side in places[:2])
        return {"x": x, "y": y, "isGlobe": places.is_globe}


def _threshold_of(record: Record, cut: NamedCut) -> tuple[float | None, bool]:
    """Give a cut's threshold, if it has one, and tell whether that alone makes its clusters."""
    a, b, level = record.forest
    inside = level[cut.first[a] == cut.first[b]]
    has_all = bool(((cut.first != NOISE) | record.not_compared).all())
    if cut.at is not None:
        return cut.at, has_all and inside.size == record.links_within(cut.at)
    if "n_clusters" in cut.how and has_all and inside.size:
        return record.flip(float(inside[-1])), True
    return None, False


def _options_of(cut: NamedCut) -> list[str]:
    words = {
        "n_clusters": f"at most {counted(cut.how.get('n_clusters', 0), 'cluster')}",
        "labels": "chosen with no single threshold",
        "max_size": f"at most {counted(cut.how.get('max_size', 0), 'item')} in each",
        "min_size": f"at least {counted(cut.how.get('min_size', 0), 'item')} in each",
    }
    return [text for option, text in words.items() if option in cut.how]


def _text(level: float | None) -> str | None:
    """Write a level as text, since JSON has no infinity."""
    return None if level is None else number(level)


def _packed(values: Any, dtype: str = "<i4") -> str:
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()
