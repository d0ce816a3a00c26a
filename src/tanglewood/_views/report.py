"""`report`: check the options, and choose what the page holds."""

import os
from collections.abc import Sequence

import numpy as np

from tanglewood._answers.cluster_metadata import Described
from tanglewood._answers.columns import Asked
from tanglewood._answers.display import builder_options, one_line, option_texts
from tanglewood._kinds.naming import NamedCut
from tanglewood._kinds.record import Record
from tanglewood._ledger.runs import naming_for
from tanglewood._runtime.atomic import replacing
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import warn
from tanglewood._tables.frame_tables import Frame
from tanglewood._version import __version__
from tanglewood._views.assembly import Texts, assembled
from tanglewood._views.attributes import Attributes, chosen_attributes
from tanglewood._views.payload.changes import changes_part
from tanglewood._views.payload.columns import columns_part, map_part
from tanglewood._views.payload.counting import counting_part
from tanglewood._views.payload.cuts import cut_part
from tanglewood._views.payload.history import History
from tanglewood._views.payload.packing import LeafOrder, Part, leaf_order
from tanglewood._views.payload.tree import tree_part
from tanglewood._views.places import Coordinates, places_of
from tanglewood._views.selection import select
from tanglewood.hierarchy import Hierarchy

MAX_ITEMS = 200_000


def report(
    h: Hierarchy,
    path: str | os.PathLike[str],
    *,
    at: float | Sequence[float] | None = None,
    metadata: Frame = None,
    columns: Sequence[str] = (),
    color_by: str | None = None,
    date: str | None = None,
    day_first: bool | None = None,
    keep_by: str | None = None,
    points: Coordinates = None,
    title: str | None = None,
    max_items: int = MAX_ITEMS,
) -> None:
    """Write a page for exploring a hierarchy: one HTML file, which works offline.

    It opens on the cuts and names that the hierarchy carries; see `Hierarchy.named`. If those
    go on from a previous run, it starts with an account of what changed.

    Parameters
    ----------
    at : float or list of float
        Other cuts, named as `Hierarchy.table` names them. The page opens at the first. With no cut
        at all, it opens at the level that has the most clusters of two or more items.
    metadata : data frame
        Ids in the first column or in the index, matched by their text. The page holds the columns
        that are named, and those that group the items: with at most 20 distinct values, and at
        most a third as many as filled cells.
    columns : list of str
        Further columns to hold. They join the download, as `describe` does in `Hierarchy.table`.
    color_by : str
        The column that colours the items at first. By default, the first one with a few values.
    date : str
        The column that gives each cluster its timeline, and its first and last date.
    day_first : bool
        How to read a date such as 03/04/2024, where the column itself does not show it.
    keep_by : str
        Mark each cluster's best item, as `Hierarchy.table` does. The column itself stays out.
    points : (n, 2) array or frame
        Coordinates for a map: by id from a frame, or else in the order of ``h.ids``. They are on
        the globe if the metric is, or if the columns are named latitude and longitude.
    title : str
        The heading. By default it names the input file, if there was one.
    max_items : int
        Past this many items, the page holds only the largest clusters, and says so.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import tanglewood as tw
    >>> h = tw.from_pairs(["a", "b", "c"], ["b", "c", "d"], distance=[1, 2, 4])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tw.report(h, page := pathlib.Path(folder, "clusters.html"), at=2)
    ...     page.read_text("utf-8").startswith("<!doctype html>")
    True
    """
    if not isinstance(h, Hierarchy):
        raise ValueError(f"report describes a Hierarchy, got {type(h).__name__}")
    record = h._record
    is_given = at is not None and np.size(at) > 0
    cuts = naming_for(record, Asked(at)).cuts if is_given else record.naming.cuts
    shown = select(record, cuts, whole_number("max_items", max_items))
    held = chosen_attributes(metadata, record.ids, shown.items, columns, color_by, date, day_first)
    best = Described(record, metadata, day_first=day_first, keep_by=keep_by)
    leaves = leaf_order(record, shown)
    payload = tree_part(record, shown, leaves) | columns_part(record, held, leaves)
    if cuts or shown.weakest is not None:
        payload |= _run_part(record, shown.cuts, leaves, best)
    else:  # the cut at which exploring starts is sent, so that its suspect links are listed
        (opening,) = naming_for(record, Asked(shown.opening)).cuts
        part = cut_part(record, opening, leaves, best) | {"isRun": False, "past": None}
        payload |= {"cuts": [part], "changes": None}
    payload["counting"] = counting_part(record, shown, cuts[0] if cuts else None, leaves)
    payload["map"] = None if points is None else map_part(places_of(record, points), leaves)
    if shown.notice:
        warn(shown.notice)

    texts = Texts(
        title=_title(record) if title is None else str(title),
        summary=one_line(record)[1:-1],
        notice=shown.notice,
        origin=_origin(record, held),
    )
    page = assembled(texts, payload)
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", "backslashreplace", newline="\n")


def _run_part(record: Record, cuts: Sequence[NamedCut], leaves: LeafOrder, best: Described) -> Part:
    """Give the run's cuts and, if any goes on from an earlier run, what changed."""
    parts, histories = [], []
    for cut in cuts:
        past = None
        if record.naming.is_compared(cut):
            histories.append(History(record, cut, leaves))
            past = histories[-1].part()
        parts.append(cut_part(record, cut, leaves, best) | {"isRun": True, "past": past})
    changes = changes_part(histories, record.naming.labels, leaves) if histories else None
    return {"cuts": parts, "changes": changes}


def _title(record: Record) -> str:
    file = record.source.get("file")
    return f"Clusters in {file}" if file else "Clusters"


def _origin(record: Record, held: Attributes) -> dict[str, str]:
    source, builder = record.source, record.kind.name
    return {
        "Input": source.get("file") or "Data passed in Python",
        "Command": f"tanglewood {source['command']}" if "command" in source else "",
        "Read with": ", ".join(option_texts(source.get("options", {}))),
        "Built from": ", ".join([builder, *builder_options(record)]),
        "Method": f"{record.kind.title}. Equal levels merge in one step.",
        "Metadata": ", ".join(column.name for column in held.columns),
        "Left out": ", ".join(held.left_out),
        "Made by": f"tanglewood {__version__}",
    }
