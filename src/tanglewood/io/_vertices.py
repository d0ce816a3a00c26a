"""What the formats that list their vertices have in common."""

from tanglewood._runtime.limits import require_items, require_memory
from tanglewood._runtime.messages import note
from tanglewood._tables.input_files import Source

_BYTES_PER_VERTEX = 300  # its name as a Python string, and the arrays of a hierarchy


def require_vertices(count: int) -> None:
    """Refuse a stated size that cannot be held: a short file may state any."""
    require_items(count)
    require_memory(_BYTES_PER_VERTEX * count, f"a network of {count:,} vertices")


def numbers_from_one(count: int) -> list[str]:
    """Name vertices as Matrix Market and Pajek number them."""
    return list(map(str, range(1, count + 1)))


def labels_if_distinct(source: Source, labels: list[str], numbers: list[str]) -> list[str]:
    """Name vertices by their labels, unless that would merge some."""
    if len(set(labels)) == len(labels) and all(labels):
        return labels
    note(f"{source.name}: the vertices' labels repeat, so their numbers serve as ids")
    return numbers
