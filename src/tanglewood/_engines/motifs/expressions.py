"""Matrices and vectors that are built from a network's adjacency matrix, as expressions.

The functions here keep each expression in one normal form, so that equal ones can be shared.
"""

import functools
from collections.abc import Iterable
from typing import Final, Literal, NamedTuple, TypeAlias

Matrix: TypeAlias = "Literal['adjacency', 'bridge'] | Hadamard | Product"
Vector: TypeAlias = "tuple[MatrixTimesVector, ...]"  # the entrywise product of these, sorted

ADJACENCY: Final = "adjacency"
# At (u, v), the ordered pairs of adjacent common neighbours: a Wheatstone bridge between the two.
BRIDGE: Final = "bridge"
ONES: Vector = ()


class Hadamard(NamedTuple):
    """The entrywise product of matrices, none of which is one itself, by rising `reach`."""

    factors: tuple[Matrix, ...]


class Product(NamedTuple):
    """The matrix product ``left @ diag(diagonal) @ right``, in which `right` is no product."""

    left: Matrix
    diagonal: Vector
    right: Matrix


class MatrixTimesVector(NamedTuple):
    """The vector ``matrix @ vector``, in which `matrix` is no product."""

    matrix: Matrix
    vector: Vector


class Term(NamedTuple):
    """The matrix ``diag(row_scale) @ matrix @ diag(column_scale)``."""

    row_scale: Vector
    matrix: Matrix
    column_scale: Vector


def hadamard(matrices: Iterable[Matrix]) -> Matrix:
    """Multiply matrices entry by entry. The sparsest, which reaches least far, comes first."""
    factors: list[Matrix] = []
    for matrix in matrices:
        factors += matrix.factors if isinstance(matrix, Hadamard) else [matrix]
    factors.sort(key=lambda factor: (reach(factor), _text(factor)))
    return factors[0] if len(factors) == 1 else Hadamard(tuple(factors))


def product(left: Matrix, diagonal: Vector, right: Matrix) -> Product:
    """Multiply matrices, with a vector as the diagonal between them."""
    if isinstance(right, Product):
        return Product(product(left, diagonal, right.left), right.diagonal, right.right)
    return Product(left, diagonal, right)


def vector_of(factors: Iterable[MatrixTimesVector]) -> Vector:
    """Multiply vectors entry by entry."""
    return tuple(sorted(factors, key=_text))


def times_vector(matrix: Matrix, vector: Vector) -> MatrixTimesVector:
    """Multiply a matrix by a vector. A product is applied from the right, and so never formed."""
    while isinstance(matrix, Product):
        vector = vector_of([*matrix.diagonal, MatrixTimesVector(matrix.right, vector)])
        matrix = matrix.left
    return MatrixTimesVector(matrix, vector)


def transposed(matrix: Matrix) -> Matrix:
    """Swap rows and columns."""
    if isinstance(matrix, Hadamard):
        return hadamard(map(transposed, matrix.factors))
    if isinstance(matrix, Product):
        return product(transposed(matrix.right), matrix.diagonal, transposed(matrix.left))
    return matrix


def reach(matrix: Matrix) -> int:
    """Give the most edges between two vertices whose entry is not zero."""
    if isinstance(matrix, Hadamard):
        return reach(matrix.factors[0])
    if isinstance(matrix, Product):
        return reach(matrix.left) + reach(matrix.right)
    return 1 if matrix == ADJACENCY else 2


@functools.lru_cache(maxsize=4096)
def _text(expression: "Matrix | MatrixTimesVector") -> str:
    """Give a key that sorts expressions in some fixed order."""
    return repr(expression)
