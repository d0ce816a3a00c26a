"""A hierarchy in a few words, for a terminal or a notebook."""

from tanglewood.answers.record import Record
from tanglewood.answers.wording import counted


def one_line(record: Record) -> str:
    """Give the size, the source and the range of levels."""
    level = record.forest.level
    parts = [f"{counted(record.n_items, 'item')} from {record.origin['builder']}"]
    if level.size:
        kind = "similarities" if record.is_similarity else "distances"
        parts.append(f"merging at {kind} {record.flip(level[0]):g} to {record.flip(level[-1]):g}")
    parts.append(counted(record.n_items - level.size, "root"))
    return f"<Hierarchy of {', '.join(parts)}>"
