"""Allele tables, read in blocks of rows, and FASTA alignments."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from tanglewood.files.cells import has_only_digits, load_lines, split_name
from tanglewood.files.sniffing import is_id_name
from tanglewood.files.sources import Source
from tanglewood.files.tables import Table
from tanglewood.runtime.arrays import Array
from tanglewood.runtime.limits import warn

_ALLELE = re.compile(r"(INF-|\*)?-?\d+(\.0)?|[0-9a-fA-F]{16,}")


def is_fasta(source: Source) -> bool:
    """Tell whether a source holds sequences."""
    return source.kind == "text" and source.opening.startswith(">")


def read_fasta(source: Source) -> tuple[list[str], list[str]]:
    """Give the names and the sequences of an alignment. A name ends at its first space."""
    names, sequences = [], []
    for entry in ("\n" + source.text().lstrip()).split("\n>")[1:]:
        title, _, letters = entry.partition("\n")
        if not title.strip():
            raise source.error(f"sequence {len(names) + 1:,} has no name")
        names.append(title.split()[0])
        sequences.append("".join(letters.split()))
        if len(sequences[-1]) != len(sequences[0]):
            raise source.error(
                f"{names[-1]} has {len(sequences[-1]):,} letters, but {names[0]} has "
                f"{len(sequences[0]):,}; align the sequences first"
            )
    return names, sequences


def allele_blocks(source: Source, missing: Collection[str]) -> Iterator[tuple[list[str], Array]]:
    """Yield some samples' names and their calls: integers where all are, and else text."""
    table = Table(source, lambda rows: _has_names(rows, missing))
    loci = [at for at in range(1, table.width) if not table.names[at].startswith("#")]
    if not loci:
        raise source.error("it has no column of alleles beside the ids; --sep splits the columns")
    if notes := sorted(set(range(1, table.width)) - set(loci)):
        warn(
            f"{source.name}: columns whose names start with # are not loci: {table.listing(notes)}"
        )
    for first_line, lines, is_plain in table.line_chunks():
        block = _integer_block(table, lines) if is_plain else None
        names, calls = block or _text_block(table, first_line, lines)
        if names:
            yield names, calls[:, np.array(loci) - 1] if notes else calls


def _integer_block(table: Table, lines: list[str]) -> tuple[list[str], Array] | None:
    names, rests = zip(
        *(split_name(line, table.sep) for line in lines if line.strip()), strict=True
    )
    if not (all(names) and all(map(str.strip, rests))):
        return None
    is_integer = has_only_digits("".join(rests), table.sep)
    calls = load_lines(rests, table.sep, np.int64) if is_integer else None
    if calls is None or calls.shape != (len(names), table.width - 1):
        return None
    return list(names), calls


def _text_block(table: Table, first_line: int, lines: list[str]) -> tuple[list[str], Array]:
    places, rows = table.rows(first_line, lines)
    cells = np.array(rows, object).reshape(len(rows), table.width)
    names = cells[:, 0].tolist()
    if not all(names):
        raise table.no_id(0, places[names.index("")])
    return names, cells[:, 1:]


def _has_names(rows: list[list[str]], missing: Collection[str]) -> bool:
    (corner, *cells), below = rows[0], rows[1:]
    is_call = [
        cell.upper() in missing
        or _ALLELE.fullmatch(cell) is not None
        or any(row[at : at + 1] == [cell] for row in below if row != rows[0])
        for at, cell in enumerate(cells, 1)
    ]
    if 2 * sum(is_call) < len(cells):
        return True
    # Loci may be numbered, and then only the corner tells.
    is_corner = not corner or (is_id_name(corner) and not any(is_id_name(row[0]) for row in below))
    return is_corner and len(set(cells)) == len(cells)
