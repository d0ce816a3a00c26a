"""A short hash of each row, by which a hierarchy knows its data again.

It goes by the values, whatever their type or storage: each that is not 0 adds a term of its own.
"""

import zlib
from collections.abc import Iterable

import numpy as np

from tanglewood._engines.metrics.sparse_rows import Compressed
from tanglewood._runtime.arrays import Array, Bools, Float64s, Int64s, for_kernels
from tanglewood._runtime.hashing import Integer, mixed
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import maximum
from tanglewood._runtime.workers import Workers, spans
from tanglewood._tables.allele_calls import FIRST_LABEL
from tanglewood._tables.column_names import folded, locus_key
from tanglewood._tables.rows import Rows

ROW_HASH = "row_hash"  # among a hierarchy's extras: a row for each item, and one to three columns


def point_hashes(rows: Array | Compressed, workers: Workers) -> Array:
    """Hash coordinates."""
    if not isinstance(rows, Compressed):
        return _hashes(rows, [np.arange(rows.shape[1])], None, workers)
    terms = _term(mixed(mixed(rows.feature, 1), 0), rows.values.view(np.int64))
    return _shortened(np.diff(np.append(0, np.cumsum(terms))[rows.start]))[:, None]


def profile_hashes(rows: Rows, workers: Workers) -> Array:
    """Hash allele codes by their loci's places and, if those have names, once more by these.

    Names with a suffix such as ``.fasta`` serve both with and without it: files of format version 2
    have only the former hash.
    """
    keys = [np.arange(rows.values.shape[1])]
    if rows.columns is not None and len(rows):
        names = list(map(str, rows.columns))
        spellings = dict.fromkeys(tuple(map(spell, names)) for spell in (folded, locus_key))
        keys += map(_checksums, spellings)
    return _hashes(
        rows.values, keys, np.float64(-1) - _checksums([*(rows.labels or ()), ""]), workers
    )


def are_same(stored: Array, found: Array) -> Bools:
    """Compare the hashes of rows, by the loci's names where both have those."""
    if min(stored.shape[1], found.shape[1]) == 1:
        return stored[:, 0] == found[:, 0]
    return (stored[:, 1] == found[:, 1]) | (stored[:, -1] == found[:, -1])


def _checksums(texts: Iterable[str]) -> Int64s:
    return np.array([zlib.crc32(text.encode(errors="replace")) for text in texts], np.int64)


def _hashes(rows: Array, keys: list[Int64s], labels: Float64s | None, workers: Workers) -> Array:
    rows = for_kernels(rows.view(np.uint8) if rows.dtype == bool else rows)
    sums, spread = np.empty((len(rows), len(keys)), np.int64), mixed(mixed(np.array(keys), 1), 0)
    parts = spans(len(rows), 1 + (1 << 19) // max(spread.size, 1))
    workers.map(lambda at: _add_terms(rows[at], spread, labels, sums[at]), parts)
    return _shortened(sums)


def _shortened(sums: Int64s) -> Array:
    return (sums ^ sums >> 32).astype(np.uint32)


@inline
def _term(key: Integer, bits: Integer) -> Integer:
    return mixed(mixed(key, bits), 0)


@kernel
def _add_terms(rows: Array, keys: Int64s, labels: Float64s | None, sums: Int64s) -> None:
    for row in range(len(rows)):
        for way in range(len(keys)):
            total = np.uint64(0)
            for column in range(rows.shape[1]):
                value = np.float64(rows[row, column])
                if labels is not None:
                    value = maximum(value, 0.0)
                    if labels.size > 1 and value >= FIRST_LABEL:
                        value = labels[int(value) - FIRST_LABEL]
                term = _term(keys[way, column], np.float64(value).view(np.int64))
                total += np.uint64(term if value != 0 else 0)
            sums[row, way] = total
