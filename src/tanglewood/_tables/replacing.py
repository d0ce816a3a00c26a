"""Rows from several files, in which a later file may have an id again."""

from collections.abc import Sequence

import numpy as np

from tanglewood._ids.id_types import id_column
from tanglewood._ids.numbering import Numbering
from tanglewood._runtime.messages import InputError, counted, note
from tanglewood._tables.rows import Rows


def without_replaced(rows: Rows, file_ends: Sequence[int], replace: bool) -> Rows:
    """Drop the rows whose ids a later file has, or stop at one unless that is asked for.

    `file_ends` counts the rows up to the end of each file. An id that is repeated within one file
    is left for the usual checks to refuse.
    """
    if rows.ids is None and replace:
        raise InputError("needs ids, and these rows have only their positions", option="replace")
    if rows.ids is None or len(file_ends) < 2:
        return rows
    numbering = Numbering()
    item = numbering.add(id_column(rows.ids, "ids")).astype(np.int64)
    file = np.repeat(np.arange(len(file_ends)), np.diff(file_ends, prepend=0))
    last_file = np.empty(len(numbering), np.int64)
    last_file[item] = file  # each id's last row is written last
    is_replaced = file < last_file[item]
    if not is_replaced.any() or np.unique(item * len(file_ends) + file).size < item.size:
        return rows
    replaced = numbering.values()[np.unique(item[is_replaced])]
    if not replace:
        raise InputError(
            f"the id {replaced.item(0)!r} is given twice, in two files",
            "give each item its own id, or {replace:True} to keep the later row",
        )
    note(f"a later file replaced {counted(replaced.size, 'item')}, such as {replaced.item(0)!r}")
    return rows[~is_replaced]
