"""Turning a formula into programs that compute one sparse row at a time.

A register holds a row. Vectors, and matrices that live on edges alone, are computed first by
programs of their own and stored; no matrix that reaches further ever is.
"""

import functools
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.formulas import (
    ARC,
    BRIDGE,
    Matrix,
    Term,
    Vector,
    chain,
    derive,
    reach,
    times,
    transposed,
)
from tanglewood._engines.motifs.patterns import Pattern
from tanglewood._runtime.arrays import Counts

LOAD, PUSH, PULL, MULTIPLY, SPAN, ADD = range(6)  # operations
PAIRS, ARCS, SUMS = range(3)  # what a program writes
NONE = -1

_MOST_REGISTERS = 64


class Instruction(NamedTuple):
    """One operation. With `is_low`, only the entries before the row's own vertex are needed."""

    operation: int
    target: int = NONE  # for ADD, the vector that is read at the row's own vertex
    source: int = NONE
    other: int = NONE  # a second factor, the entries to pull, or room to work in
    vector: int = 0
    arcs: int = NONE
    is_low: int = 0
    coefficient: int = 0


class Program(NamedTuple):
    """Instructions, and the registers whose entries between them cover the result."""

    instructions: Counts
    covers: Counts
    n_registers: int
    output: int


class Recipe(NamedTuple):
    """All the programs of one motif. Vector 0 is all ones."""

    stages: tuple[tuple[int, Program | tuple[int, ...]], ...]  # where to store what; or a product
    last: Program
    n_vectors: int
    n_arcs: int
    symmetries: int
    growth: dict[int, int]


class _NoRecipeError(Exception):
    """The formula needs a stored matrix with more entries than the network has edges."""


class _Store:
    """The stored vectors and arc values, with the stages that make them, in order."""

    def __init__(self) -> None:
        self.vectors: dict[Vector, int] = {(): 0}
        self.arcs: dict[Matrix, int] = {}
        self.stages: list[tuple[int, Program | tuple[int, ...]]] = []

    def vector(self, vector: Vector) -> int:
        if vector not in self.vectors:
            recipe: Program | tuple[int, ...]
            if len(vector) == 1:
                matrix, weights = vector[0]
                recipe = self.program({((), matrix, weights): 1}, SUMS)
            else:
                recipe = tuple(self.vector((factor,)) for factor in vector)
            self.stages.append((self.vectors.setdefault(vector, len(self.vectors)), recipe))
        return self.vectors[vector]

    def arc_values(self, matrix: Matrix) -> int:
        if matrix == ARC:
            return NONE
        if reach(matrix) > 1:
            raise _NoRecipeError
        if matrix not in self.arcs:
            program = self.program({((), matrix, ()): 1}, ARCS)
            self.stages.append((self.arcs.setdefault(matrix, len(self.arcs)), program))
        return self.arcs[matrix]

    def program(self, terms: dict[Term, int], output: int) -> Program:
        # A first draft shows which rows are needed whole, so that no part of one is made twice.
        draft = _Writer(self, {})
        draft.write(terms, output)
        wholes = {(matrix, is_low) for matrix, mask, is_low in draft.made if mask == NONE}
        return _Writer(self, dict(sorted(wholes, key=lambda one: -one[1]))).write(terms, output)


class _Writer:
    """Writes one program."""

    def __init__(self, store: _Store, wholes: dict[Matrix, bool]) -> None:
        self._store, self._wholes = store, wholes
        self._code: list[Instruction] = []
        self._n_registers = 0
        self.made: dict[tuple[Matrix, int, bool], int] = {}

    def write(self, terms: dict[Term, int], output: int) -> Program:
        covers = set()
        for (left, matrix, right), coefficient in terms.items():
            near, far = self._store.vector(left), self._store.vector(right)
            source, other = self._factors(matrix, output == PAIRS)
            self._code.append(Instruction(ADD, near, source, other, far, NONE, 1, coefficient))
            covers.add(source)
        if self._n_registers > _MOST_REGISTERS:
            raise _NoRecipeError
        code = np.array(self._code, np.int64)
        return Program(code, np.array(sorted(covers), np.int64), self._n_registers, output)

    def _factors(self, matrix: Matrix, is_low: bool) -> tuple[int, int]:
        """Give one or two registers whose product is the row; the first has fewer entries."""
        if matrix[0] != "times" or matrix in self._store.arcs:
            return self._row(matrix, NONE, is_low), NONE
        near, far = times(matrix[1:-1]), matrix[-1]
        first = self._row(near, NONE, is_low)
        is_worth_pulling = reach(far) > reach(near) and (reach(near) == 1 or reach(far) > 2)
        return first, self._row(far, first if is_worth_pulling else NONE, is_low)

    def _row(self, matrix: Matrix, mask: int, is_low: bool) -> int:
        """Give a register that holds the row, at least at the entries of `mask`."""
        is_stored = matrix == ARC or matrix in self._store.arcs
        if matrix in self._wholes and (is_low or not self._wholes[matrix]):
            mask, is_low = NONE, self._wholes[matrix]
        key = (matrix, mask if matrix[0] == "chain" else NONE, is_low and not is_stored)
        if key not in self.made:
            if is_stored:
                step = Instruction(LOAD, arcs=self._store.arc_values(matrix))
            elif matrix == BRIDGE:
                step = Instruction(SPAN, NONE, self._row(ARC, NONE, False), self._new_register())
            elif matrix[0] == "times":
                step = Instruction(MULTIPLY, NONE, *self._factors(matrix, is_low))
            else:
                last = matrix[-1] if mask == NONE else transposed(matrix[-1])
                vector, arcs = self._store.vector(matrix[-2]), self._store.arc_values(last)
                source = self._row(chain(*matrix[1:-2]), NONE, False)
                step = Instruction(PUSH if mask == NONE else PULL, NONE, source, mask, vector, arcs)
            self.made[key] = self._new_register()
            self._code.append(step._replace(target=self.made[key], is_low=key[2]))
        return self.made[key]

    def _new_register(self) -> int:
        self._n_registers += 1
        return self._n_registers - 1


@functools.lru_cache(maxsize=1024)
def recipe_of(pattern: Pattern) -> Recipe | None:
    """Give the programs that count a pattern without listing its copies, if there are any."""
    if (formula := derive(pattern)) is None:
        return None
    store = _Store()
    try:
        last = store.program(formula.terms, PAIRS)
    except _NoRecipeError:
        return None
    sizes = len(store.vectors), len(store.arcs)
    return Recipe(tuple(store.stages), last, *sizes, formula.symmetries, formula.growth)
