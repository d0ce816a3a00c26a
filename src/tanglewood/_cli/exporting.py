"""A hierarchy in the forms that other programs read."""

import io
from typing import TYPE_CHECKING

import numpy as np

from tanglewood._answers.matrices import heights
from tanglewood._cli.messages import standard_output
from tanglewood._runtime.atomic import replacing
from tanglewood._runtime.messages import note, number
from tanglewood._tables.compression import plain_suffix
from tanglewood._tables.input_files import NEWICK_SUFFIXES
from tanglewood.io._writing import write_bytes, write_table, write_text_table

if TYPE_CHECKING:
    import pandas as pd

    from tanglewood.hierarchy import Hierarchy

FORMAT_OF_SUFFIX = dict.fromkeys(NEWICK_SUFFIXES, "newick") | {".npy": "linkage"}


def write_export(h: "Hierarchy", path: str | None, form: str, join_at: float | None) -> None:
    """Write one of the formats to a file or to standard output."""
    height = np.inf if join_at is None else join_at
    if form.endswith("newick"):
        text = _newick(h, join_at, spanning=form == "mst-newick")
        _write_content((text.rstrip("\n") + "\n").encode(), path)
    elif form == "linkage" and plain_suffix(path or "") == ".npy":
        np.save(array := io.BytesIO(), h.to_linkage(join_at=height))
        _write_content(array.getvalue(), path)
    elif form == "linkage":
        write_frame(_linkage(h, height), path)
    else:
        write_frame(h.aliases() if form == "aliases" else _links(h), path)


def write_frame(frame: "pd.DataFrame", path: str | None) -> None:
    """Write a command's one table to a file or to standard output."""
    if path is None:
        write_text_table(frame, standard_output().buffer)
        return
    with replacing(path) as draft:
        write_table(frame, path, draft)


def _write_content(content: bytes, path: str | None) -> None:
    if path is None:
        standard_output().buffer.write(content)
        return
    with replacing(path) as draft:
        write_bytes(content, draft)


def _newick(h: "Hierarchy", join_at: float | None, *, spanning: bool) -> str:
    """Write one tree unless told otherwise, since viewers show only the first."""
    height = 1.25 * float(heights(h._record).max(initial=0)) or 1.0
    text = h.to_newick(join_at=height if join_at is None else join_at, spanning=spanning)
    if join_at is None and (n_trees := len(h) - h.links.level.size) > 1:
        note(
            f"{n_trees:,} trees that no link joins meet at {number(height)}, so that viewers "
            "show one",
            "{join_at:inf} keeps them apart",
        )
    return text


def _links(h: "Hierarchy") -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame({"a": h.ids[h.links.a], "b": h.ids[h.links.b], "level": h.links.level})


def _linkage(h: "Hierarchy", join_at: float) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(h.to_linkage(join_at=join_at), columns=["a", "b", "height", "size"])
    return frame.astype(dict.fromkeys(("a", "b", "size"), np.int64))
