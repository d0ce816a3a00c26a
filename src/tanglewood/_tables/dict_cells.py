"""Columns with a dict of attributes in each cell, as NetworkX writes: ``{'weight': 3}``."""

import re
from collections.abc import Iterable

from tanglewood._tables.cells import Column, compute

_KEY = re.compile(r"""[{,] *['"]([^'"]+)['"] *:""")
_VALUE = r"""(?:np\.\w+\()?['"]?([^,})'"]*)"""  # NumPy writes np.float64(0.5)


def are_dicts(cells: list[str]) -> bool:
    """Tell dicts from other text in braces, such as PostgreSQL's arrays."""
    return bool(cells) and all(cell == "{}" or (cell[:1] == "{" and ":" in cell) for cell in cells)


def keys_in(cells: Iterable[str]) -> list[str]:
    """List the keys of some dicts, each once."""
    return list(dict.fromkeys(_KEY.findall("\n".join(cells))))


def values_under(key: str, dicts: Column) -> Column:
    """Give the value under a key in each dict. An edge without one weighs 1, as in NetworkX."""
    if str(dicts.type).startswith("struct"):
        return compute().struct_field(dicts, key).cast("large_string").fill_null("1")
    pattern = rf"""^.*[{{,] *['"]{re.escape(key)}['"] *: *{_VALUE}.*"""
    values = compute().replace_substring_regex(dicts, pattern, r"\1")
    return compute().replace_substring_regex(values, r"^\{.*", "1")
