"""`report`: one HTML file that holds its data, script and style."""

import base64
import hashlib
import json
import os
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from tanglewood._answers.cluster_metadata import Described
from tanglewood._answers.columns import Asked
from tanglewood._answers.display import builder_options, one_line, option_texts
from tanglewood._kinds.record import Record
from tanglewood._ledger.runs import naming_for
from tanglewood._runtime.atomic import replacing
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import counted, warn
from tanglewood._version import __version__
from tanglewood._views.attributes import Attributes, chosen_attributes
from tanglewood._views.payload import Payload
from tanglewood._views.places import places_of
from tanglewood._views.selection import select
from tanglewood.hierarchy import Hierarchy

MAX_ITEMS = 200_000

# In the order in which they run; they share one scope.
_SCRIPTS = [
    *("text", "model", "cuts", "levels", "axis", "colours", "files", "lists", "search"),
    *("charts", "layout", "spanning", "timeline", "map", "panels", "why", "main"),
]
_STYLES = ["vendor/uPlot.min.css", "page/report.css", "page/panels.css", "page/print.css"]


def report(
    h: Hierarchy,
    path: str | os.PathLike[str],
    *,
    at: float | Sequence[float] | None = None,
    metadata: Any = None,
    columns: Sequence[str] = (),
    color_by: str | None = None,
    date: str | None = None,
    day_first: bool | None = None,
    keep_by: str | None = None,
    points: Any = None,
    title: str | None = None,
    max_items: int = MAX_ITEMS,
) -> None:
    """Write a page for exploring a hierarchy: one HTML file, which works offline.

    It opens on the cuts and names that the hierarchy carries; see `Hierarchy.named`.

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
    payload = Payload(record, shown)
    data = payload.hierarchy() | payload.attributes(held)
    data["cuts"] = [payload.cut(cut, best) | {"isRun": True} for cut in shown.cuts]
    if not cuts and shown.weakest is None:  # so that its suspect links are listed all the same
        (opening,) = naming_for(record, Asked(shown.opening)).cuts
        data["cuts"] = [payload.cut(opening, best) | {"isRun": False}]
    data["map"] = None if points is None else payload.map(places_of(record, points))
    if shown.notice:
        warn(shown.notice)

    script = f"/*\n{_read('vendor/uPlot.LICENSE')}*/\n{_read('vendor/uPlot.iife.min.js')}\n"
    script += '(() => {\n"use strict";\n'
    script += "\n".join(_read(f"page/{name}.js") for name in _SCRIPTS) + "})();\n"
    style = "\n".join(map(_read, _STYLES))
    page = Template(_read("page/report.html")).substitute(
        title=escape(_title(record) if title is None else str(title)),
        summary=escape(one_line(record)[1:-1]),
        notice=escape(shown.notice),
        origin=_origin_rows(record, held),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        style=style,
        script_hash=_hash(script),
        style_hash=_hash(style),
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", "backslashreplace", newline="\n")


def _title(record: Record) -> str:
    file = record.source.get("file")
    return f"Clusters in {file}" if file else "Clusters"


def _origin_rows(record: Record, held: Attributes) -> str:
    source, builder = record.source, record.kind.name
    rows = {
        "Input": source.get("file") or "Data passed in Python",
        "Command": f"tanglewood {source['command']}" if "command" in source else "",
        "Read with": ", ".join(option_texts(source.get("options", {}))),
        "Built from": ", ".join([builder, *builder_options(record)]),
        "Method": f"{record.kind.title}. Equal levels merge in one step.",
        "Metadata": ", ".join(column.name for column in held.columns),
        "Left out": held.n_left_out and f"{counted(held.n_left_out, 'column')} of the metadata",
        "Made by": f"tanglewood {__version__}",
    }
    return "".join(f"<dt>{name}</dt><dd>{escape(str(v))}</dd>" for name, v in rows.items() if v)


def _read(name: str) -> str:
    return files("tanglewood._views").joinpath(name).read_text("utf-8")


def _hash(text: str) -> str:
    """Name the page's own script or style in its security policy, which allows nothing else."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
