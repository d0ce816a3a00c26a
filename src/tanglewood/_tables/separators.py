"""Which mark separates the cells of a text file."""

import re
from collections import Counter

from tanglewood._tables.cells import is_number
from tanglewood._tables.column_names import has_role
from tanglewood._tables.headers import MOST_TITLES
from tanglewood._tables.input_files import MARKET_BANNER, Source
from tanglewood._tables.lines import SPACE, masked, sample_lines

SEP_HINT = re.compile(r'[ "]*sep=(.)[ "]*\n?')  # a first line that Excel reads

_MARKS = "\t;,|"
_ODD_LINES = 2  # so many may break the pattern, as a title and a header do
_OTHER_FORMATS = {
    MARKET_BANNER: ("Matrix Market", "use {from_matrix} or {from_network}"),
    r"(CLUSTAL|MUSCLE) .*alignment|# STOCKHOLM": ("an alignment", "save it as FASTA"),
    r"#NEXUS$": ("NEXUS", "export its tree as Newick, or its alignment as FASTA"),
    r"##fileformat=VCF": ("VCF", "export an alignment or a table"),
    r">[^,;\t]*$": ("FASTA", "use {from_profiles}"),
    r'[\[ ]*\{ *("[^"]*" *:.*)?$|<\?xml': ("JSON or XML", "export it as CSV or Parquet"),
}


def find_separator(source: Source, *, is_ragged: bool = False) -> str:
    """Choose the mark that gives the steadiest count of cells, unless spaces would do as well.

    The rows of a triangle are `is_ragged`: there any line that holds a mark speaks for it.
    """
    for pattern, (name, advice) in _OTHER_FORMATS.items():
        if re.match(pattern, source.opening, re.IGNORECASE):
            raise source.error(f"it is {name}, not a table", advice)
    if source.reading.mark:
        return source.reading.mark
    if declared := SEP_HINT.fullmatch(source.head[0]):
        return declared[1]

    lines = [line.strip(" ") for line in masked(sample_lines(source))]
    fits = {sep: _lines_that_fit(lines, sep, is_ragged) for sep in (*_MARKS, SPACE)}
    mark = _best_mark(lines, fits)
    n_marked, n_spaced = len(fits[mark]), len(fits[SPACE])
    ends_in_numbers = bool(lines) and all(is_number(line.split()[-1]) for line in lines[-2:])
    suffix_names_a_mark = source.suffix in (".csv", ".tsv")

    if 2 * n_marked < len(lines):  # so the table has one column, or spaces separate its cells
        if not is_ragged and any(map(_is_heading_of_ids, lines[:MOST_TITLES])):
            return mark  # under a lone heading, spaces are part of the ids
        is_spaced = 2 * n_spaced > max(len(lines) - _ODD_LINES, 2 * n_marked)
        return SPACE if is_spaced and (ends_in_numbers or not suffix_names_a_mark) else mark
    if mark == "\t":  # some programs mix tabs and spaces
        return SPACE if n_spaced > n_marked + _ODD_LINES and ends_in_numbers else mark
    spaces_pad = any(f"{mark} " in lines[at] or f" {mark}" in lines[at] for at in fits[mark])
    if lines and fits[mark] <= fits[SPACE] and not (spaces_pad or suffix_names_a_mark):
        cause = f"its cells could be separated by {mark!r} or by spaces"
        raise source.error(cause, 'give that mark with {sep}, or {sep:"space"}')
    return mark


def _lines_that_fit(lines: list[str], sep: str, is_ragged: bool) -> set[int]:
    """Find the lines that hold a separator the usual number of times."""
    counts = [len(line.split()) - 1 if sep == SPACE else line.count(sep) for line in lines]
    tally = Counter(count for count in counts if count)
    fitting = set(tally) if is_ragged else {count for count, _ in tally.most_common(1)}
    return {at for at, count in enumerate(counts) if count in fitting}


def _best_mark(lines: list[str], fits: dict[str, set[int]]) -> str:
    """Commas in cells also come in a steady number, so another mark wins if it comes close."""
    best = max(_MARKS, key=lambda mark: len(fits[mark]))
    commas_mark_decimals = not any(re.search(r"\D,|,\D", lines[at]) for at in fits[";"])
    for mark in "\t;" if commas_mark_decimals else "\t":
        if len(fits[mark]) >= max(len(fits[best]) - _ODD_LINES, 2):
            return mark
    return best


def _is_heading_of_ids(line: str) -> bool:
    return line.isidentifier() and has_role(line, "id")
