"""FASTA alignments."""

import re
from itertools import pairwise

from tanglewood._ids.id_types import objects
from tanglewood._ids.ids import checked_ids
from tanglewood._runtime.messages import counted, note
from tanglewood._tables.allele_calls import bases
from tanglewood._tables.input_files import Source
from tanglewood._tables.replacing import without_replaced
from tanglewood._tables.rows import Rows


def is_fasta(source: Source) -> bool:
    """Tell whether a source holds sequences."""
    lines = map(str.strip, source.head) if source.kind == "text" else ()
    return next((line for line in lines if line and line[0] != ";"), "").startswith(">")


def read_alignments(sources: list[Source], replace: bool = False) -> Rows:
    """Read some alignments. A name ends at its first space, unless two then collide."""
    titles, sequences, file_ends = [], [], []
    for source in sources:
        if not is_fasta(source):
            raise source.error(f"it is no alignment, unlike {sources[0].name}")
        text = re.sub(r"\n;.*", "", "\n" + source.text().lstrip())  # the format's comments
        for count, entry in enumerate(text.split("\n>")[1:], 1):
            title, _, letters = entry.partition("\n")
            if not title.strip():
                raise source.error(f"sequence {count:,} has no name")
            titles.append(title.strip())
            sequences.append("".join(letters.split()))
        file_ends.append(len(titles))
    names = [title.split()[0] for title in titles]
    # Under `replace`, a name that a later file has again is the same sample's.
    parts = [names[start:end] for start, end in pairwise([0, *file_ends])] if replace else [names]
    if any(len(set(part)) < len(part) for part in parts):
        names = titles
    kept = without_replaced(Rows(objects(sequences), objects(names)), file_ends, replace)
    ids = checked_ids(kept.ids)
    rows = Rows(bases(kept.values.tolist(), ids), ids.values, None, ())
    size = f"{counted(len(rows), 'sequence')} of {rows.values.shape[1]:,} letters"
    note(f"read {sources[0].name}: {size}")
    return rows
