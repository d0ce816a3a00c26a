"""One HTML file from the page's template, scripts and styles, and a run's texts and payload."""

import base64
import hashlib
import json
from html import escape
from importlib.resources import files
from string import Template
from typing import NamedTuple

from tanglewood._views.payload.packing import Part

# In the order in which they run. They share one scope, and each may use those before it.
_SCRIPTS = [
    "model/text",
    "model/hierarchy",
    "model/levels",
    "model/axis",
    "model/history",
    "model/cuts",
    "model/members",
    "model/columns",
    "model/dates",
    "model/chain",
    "model/why",
    "model/changes",
    "model/search",
    "model/table",
    "model/workbook",
    "state",
    "widgets/elements",
    "widgets/dragging",
    "widgets/marks",
    "widgets/row_window",
    "widgets/list",
    "widgets/fields",
    "widgets/picker",
    "widgets/download",
    "widgets/level_chart",
    "widgets/branches",
    "widgets/sketch",
    "widgets/tree_layout",
    "widgets/spanning_tree",
    "widgets/merge_tree",
    "widgets/map_view",
    "widgets/map_painting",
    "panels/header",
    "panels/threshold",
    "panels/sweep",
    "panels/dendrogram",
    "panels/clusters",
    "panels/cluster",
    "panels/history",
    "panels/tree",
    "panels/timeline",
    "panels/map",
    "panels/members",
    "panels/why",
    "panels/suspects",
    "panels/changes",
    "address",
    "main",
]
_STYLES = ["page", "controls", "lists", "pictures", "panels", "changes", "print"]


class Texts(NamedTuple):
    """What the page says even where no script runs. None of it is HTML."""

    title: str
    summary: str
    notice: str
    origin: dict[str, str]  # the rows of "How this was made"; an empty one is dropped


def assembled(texts: Texts, payload: Part) -> str:
    """Fill the template."""
    library = f"/*\n{_read('vendor/uPlot.LICENSE')}*/\n{_read('vendor/uPlot.iife.min.js')}"
    own = "\n".join(_read(f"page/{name}.js") for name in _SCRIPTS)
    script = f'{library}\n(() => {{\n"use strict";\n{own}}})();\n'
    sheets = ["vendor/uPlot.min.css", *(f"page/styles/{name}.css" for name in _STYLES)]
    style = "\n".join(map(_read, sheets))
    origin = (
        f"<dt>{name}</dt><dd>{escape(text)}</dd>" for name, text in texts.origin.items() if text
    )
    return Template(_read("page/report.html")).substitute(
        title=escape(texts.title),
        summary=escape(texts.summary),
        notice=escape(texts.notice),
        origin="".join(origin),
        # With no "<", no text can end the element that holds it.
        data=json.dumps(payload, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        style=style,
        script_hash=_hash(script),
        style_hash=_hash(style),
    )


def _read(name: str) -> str:
    return files("tanglewood._views").joinpath(name).read_text("utf-8")


def _hash(text: str) -> str:
    """Name the page's own script or style in its security policy, which allows nothing else."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
