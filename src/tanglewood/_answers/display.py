"""A hierarchy in a few words, for a terminal or a notebook."""

import json
from html import escape
from typing import Any

import numpy as np

from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.messages import counted, number

_LEVELS_SHOWN = 6
_IDS_SHOWN = 200


def one_line(record: Record) -> str:
    """Give the size, the source and the range of levels."""
    level = record.forest.level
    parts = [f"{counted(record.n_items, 'item')} from {record.kind.name}"]
    if level.size:
        kind = "similarities" if record.is_similarity else "distances"
        parts.append(f"merging at {kind} {record.flip(level[0]):g} to {record.flip(level[-1]):g}")
    parts.append(counted(record.n_items - level.size, "root"))
    if record.kind.up_to is not None:
        parts[-1] += f" at its bound of {record.kind.up_to:g}"
    return f"<Hierarchy of {', '.join(parts)}>"


def some_of(ids: Array) -> str:
    """List ids in a message: all of them, within reason."""
    more = f" and {ids.size - _IDS_SHOWN:,} more" if ids.size > _IDS_SHOWN else ""
    return ", ".join(map(str, ids[:_IDS_SHOWN])) + more


def option_texts(options: dict[str, Any]) -> list[str]:
    """Write each option that has a value as ``name = value``."""
    return [
        f"{name} = {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in options.items()
        if value is not None
    ]


def builder_options(record: Record) -> list[str]:
    """Write the options that the builder was given."""
    options = {k: v for k, v in record.origin.items() if k not in ("builder", "source")}
    if "motifs" in options:
        options["motifs"] = "; ".join(
            motif["text"] + ("" if motif["weight"] == 1 else f" (weight {number(motif['weight'])})")
            for motif in options["motifs"]
        )
    return option_texts(options)


def html_summary(record: Record) -> str:
    """Give a notebook `one_line`, the options, and the clusters at a few levels."""
    lines = [f"<strong>{escape(one_line(record)[1:-1])}</strong>"]
    if options := builder_options(record):
        lines.append(f"<small>{escape(', '.join(options))}</small>")
    return f"<div><p>{'<br>'.join(lines)}</p>{_levels_table(record)}</div>"


def _levels_table(record: Record) -> str:
    level, n_items = record.forest.level, record.n_items
    if not level.size:
        return ""
    levels = np.unique(level[np.linspace(0, level.size - 1, _LEVELS_SHOWN).astype(np.int64)])
    n_clusters = n_items - np.searchsorted(level, levels, "right")
    n_formed = np.searchsorted(record.tree.level[n_items:], levels, "right")
    largest = np.maximum.accumulate(record.tree.size[n_items:])[n_formed - 1]
    rows = {
        "at": list(map(number, record.flip(levels))),
        "clusters": [f"{count:,}" for count in n_clusters],
        "largest": [f"{size:,}" for size in largest],
    }
    body = (
        f"<tr><th>{name}</th><td>{'</td><td>'.join(row)}</td></tr>" for name, row in rows.items()
    )
    return f"<table>{''.join(body)}</table>"
