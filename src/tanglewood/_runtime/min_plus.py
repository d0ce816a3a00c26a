"""The min-plus product of two matrices: C[i, j] is the least, over k, of A[i, k] + B[k, j].

It is blocked as a matrix product is. A block of A is packed to stay in the second cache and 16
columns of B in the first, while the minima of a few rows stay in registers.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Float64s
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.lanes import WIDTH, broadcast, load, minimum, store

_ROWS, _DEPTH = 192, 256  # of a packed block of A: 384 kB
_ROWS_AT_ONCE = 3  # whose minima fill the vector registers of AVX2


class Strided(NamedTuple):
    """A matrix whose cell (r, c) is ``flat[offset + r * row_step + c * column_step]``."""

    flat: Float64s
    offset: int
    row_step: int
    column_step: int


class Packed(NamedTuple):
    """Scratch memory for a product."""

    a: Float64s  # (row, k)
    b: Float64s  # (k, lane)
    minima: Float64s  # (row, lane)


def packing_room() -> Packed:
    """Allocate what one thread needs."""
    return Packed(
        np.zeros((_ROWS, _DEPTH)), np.zeros((_DEPTH, WIDTH)), np.empty((_ROWS_AT_ONCE, WIDTH))
    )


@inline
def _at(matrix: Strided, row: int, column: int) -> int:
    return matrix.offset + row * matrix.row_step + column * matrix.column_step


@inline
def _pack(matrix: Strided, top: int, height: int, left: int, width: int, out: Float64s) -> None:
    """Copy a block, reading along whichever side lies in order."""
    if matrix.column_step == 1:
        for row in range(height):
            own = matrix.flat[_at(matrix, top + row, left) :]
            for column in range(width):
                out[row, column] = own[column]
    else:
        for column in range(width):
            for row in range(height):
                out[row, column] = matrix.flat[_at(matrix, top + row, left + column)]


@inline
def min_plus(
    a: Strided, b: Strided, c: Strided, n_rows: int, depth: int, n_columns: int, room: Packed
) -> None:
    """Write the product of `a`, which is `n_rows` by `depth`, and `b`. Neither may hold -inf.

    After each run of k, `c` holds the minima over all k so far.
    """
    for first_k in range(0, depth, _DEPTH):
        n_ks = min(_DEPTH, depth - first_k)
        for top in range(0, n_rows, _ROWS):
            height = min(_ROWS, n_rows - top)
            _pack(a, top, height, first_k, n_ks, room.a)
            for left in range(0, n_columns, WIDTH):
                width = min(WIDTH, n_columns - left)
                _pack(b, first_k, n_ks, left, width, room.b)
                for first in range(0, height, _ROWS_AT_ONCE):
                    _minima(room, first, n_ks)
                    for row in range(min(_ROWS_AT_ONCE, height - first)):
                        for lane in range(width):
                            at = _at(c, top + first + row, left + lane)
                            so_far = c.flat[at] if first_k else np.inf
                            c.flat[at] = minimum(so_far, room.minima[row, lane])


@inline
def _minima(room: Packed, first: int, n_ks: int) -> None:
    """Multiply three packed rows by the packed columns. Rows and lanes past the end are unused."""
    own = room.a[first:]
    p = q = r = broadcast(np.inf)
    for k in range(n_ks):
        theirs = load(room.b, k * WIDTH)
        p = minimum(p, theirs + own[0, k])
        q = minimum(q, theirs + own[1, k])
        r = minimum(r, theirs + own[2, k])
    store(room.minima, 0, p)
    store(room.minima, WIDTH, q)
    store(room.minima, 2 * WIDTH, r)
