"""Compiling a formula into programs that compute one sparse row at a time.

A program is run once for each root, and a *register* holds that root's row of some matrix. Vectors,
and matrices that are zero off the edges, are computed first by programs of their own, and stored.
No matrix that reaches further is ever stored, so memory stays linear in the edges.
"""

import functools
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.expressions import (
    ADJACENCY,
    BRIDGE,
    ONES,
    Hadamard,
    Matrix,
    Product,
    Term,
    Vector,
    hadamard,
    reach,
    transposed,
)
from tanglewood._engines.motifs.formulas import derive
from tanglewood._engines.motifs.patterns import Pattern
from tanglewood._runtime.arrays import Int64s

# The operations. M is the stored `edge_matrix`, or else the adjacency matrix.
LOAD = 0  # target = the root's row of M
PUSH = 1  # target = source @ diag(vector) @ M, by scattering from the source's entries
PULL = 2  # target = source @ diag(vector) @ M.T, gathered only at the entries of `other`
MULTIPLY = 3  # target = source * other
COUNT_BRIDGES = 4  # target = the root's row of BRIDGE; source is its neighbours, `other` is scratch
ADD_TERM = 5  # result += coefficient * root_vector[root] * source * other * vector

# What becomes of each root's result.
PAIR_COUNTS = 0  # it is the row of the motif's counts
EDGE_MATRIX = 1  # it is stored, for the root's edges
VECTOR = 2  # its sum is stored

NONE = -1
ONES_VECTOR = 0  # the number of the stored vector that is all ones

# Each register takes 16 bytes a vertex, in each thread. A motif that needs more is listed instead.
_MOST_REGISTERS = 64


class Instruction(NamedTuple):
    """One operation, with the numbers of its registers and of the stored values that it reads."""

    operation: int
    target: int = NONE
    source: int = NONE
    other: int = NONE
    vector: int = ONES_VECTOR
    edge_matrix: int = NONE
    is_lower_only: int = 0  # whether only the columns below the root are needed
    root_vector: int = ONES_VECTOR
    coefficient: int = 0


class Program(NamedTuple):
    """Instructions that compute one root's row of a sum of terms."""

    instructions: Int64s  # [instruction, field]
    term_registers: Int64s  # the result is zero wherever all of these are
    n_registers: int
    output: int


class ProgramStage(NamedTuple):
    """Store what a program computes, as the vector or edge matrix of this number."""

    number: int
    program: Program


class ProductStage(NamedTuple):
    """Store the entrywise product of some stored vectors, as the vector of this number."""

    number: int
    factors: list[int]


class CompiledFormula(NamedTuple):
    """All the programs of one motif."""

    stages: tuple[ProgramStage | ProductStage, ...]  # each reads only what earlier ones stored
    pair_counts: Program
    n_vectors: int
    n_edge_matrices: int
    divisor: int  # these two as in `Formula`
    bound: dict[int, int]


class _TooMuchMemoryError(Exception):
    """The formula needs too many registers, or a stored matrix that reaches past the edges."""


@functools.lru_cache(maxsize=1024)
def compiled_formula(pattern: Pattern) -> CompiledFormula | None:
    """Give the programs that count a pattern without listing its copies, if there are any."""
    if (formula := derive(pattern)) is None:
        return None
    stored = _StoredValues()
    try:
        pair_counts = _compile(formula.terms, PAIR_COUNTS, stored)
    except _TooMuchMemoryError:
        return None
    return CompiledFormula(
        stages=tuple(stored.stages),
        pair_counts=pair_counts,
        n_vectors=len(stored.vectors),
        n_edge_matrices=len(stored.edge_matrices),
        divisor=formula.divisor,
        bound=formula.bound,
    )


class _StoredValues:
    """Numbers the vectors and edge matrices, and adds a stage for each when it is first needed."""

    def __init__(self) -> None:
        self.vectors: dict[Vector, int] = {ONES: ONES_VECTOR}
        self.edge_matrices: dict[Matrix, int] = {}
        self.stages: list[ProgramStage | ProductStage] = []

    def vector(self, vector: Vector) -> int:
        """Give a vector's number."""
        if vector not in self.vectors:
            stage: ProgramStage | ProductStage
            if len(vector) == 1:
                (factor,) = vector
                program = _compile({Term(ONES, factor.matrix, factor.vector): 1}, VECTOR, self)
                stage = ProgramStage(len(self.vectors), program)
            else:
                factors = [self.vector((factor,)) for factor in vector]
                stage = ProductStage(len(self.vectors), factors)
            self.vectors[vector] = stage.number
            self.stages.append(stage)
        return self.vectors[vector]

    def edge_matrix(self, matrix: Matrix) -> int:
        """Give a matrix's number, or `NONE` for the adjacency matrix."""
        if matrix == ADJACENCY:
            return NONE
        if reach(matrix) > 1:
            raise _TooMuchMemoryError
        if matrix not in self.edge_matrices:
            program = _compile({Term(ONES, matrix, ONES): 1}, EDGE_MATRIX, self)
            self.edge_matrices[matrix] = number = len(self.edge_matrices)
            self.stages.append(ProgramStage(number, program))
        return self.edge_matrices[matrix]


class _Row(NamedTuple):
    """What a register holds: a matrix's row, perhaps only at the entries of the register `mask`."""

    matrix: Matrix
    mask: int
    is_lower_only: bool


def _compile(terms: dict[Term, int], output: int, stored: _StoredValues) -> Program:
    """Compile twice. A draft shows which rows are needed unmasked, so none is also made in part."""
    draft = _Compiler(stored, {})
    draft.program(terms, output)
    unmasked: dict[Matrix, bool] = {}
    for row in draft.register_of:
        if row.mask == NONE:
            unmasked[row.matrix] = row.is_lower_only and unmasked.get(row.matrix, True)
    return _Compiler(stored, unmasked).program(terms, output)


class _Compiler:
    """Writes one program. Each row is computed once, and keeps its register."""

    def __init__(self, stored: _StoredValues, unmasked: dict[Matrix, bool]) -> None:
        """`unmasked` has the rows that will be needed so, and whether only below the root."""
        self._stored, self._unmasked = stored, unmasked
        self._code: list[Instruction] = []
        self._n_registers = 0
        self.register_of: dict[_Row, int] = {}

    def program(self, terms: dict[Term, int], output: int) -> Program:
        """Write the program of a sum of terms."""
        term_registers = set()
        for term, coefficient in terms.items():
            root_vector = self._stored.vector(term.row_scale)
            vector = self._stored.vector(term.column_scale)
            source, other = self._factors(term.matrix, is_lower_only=output == PAIR_COUNTS)
            add = Instruction(ADD_TERM, source=source, other=other, coefficient=coefficient)
            self._code.append(add._replace(vector=vector, root_vector=root_vector))
            term_registers.add(source)
        if self._n_registers > _MOST_REGISTERS:
            raise _TooMuchMemoryError
        return Program(
            instructions=np.array(self._code, np.int64),
            term_registers=np.array(sorted(term_registers), np.int64),
            n_registers=self._n_registers,
            output=output,
        )

    def _factors(self, matrix: Matrix, is_lower_only: bool) -> tuple[int, int]:
        """Give two registers whose entrywise product is the row, the sparser first; or one."""
        if not isinstance(matrix, Hadamard) or matrix in self._stored.edge_matrices:
            return self._register(matrix, NONE, is_lower_only), NONE
        near, far = hadamard(matrix.factors[:-1]), matrix.factors[-1]
        first = self._register(near, NONE, is_lower_only)
        # Pulling reads the list of each entry of the mask. That pays if the mask is only the root's
        # neighbours, or if pushing would have to go three edges or more.
        is_worth_pulling = reach(far) > reach(near) and (reach(near) == 1 or reach(far) > 2)
        return first, self._register(far, first if is_worth_pulling else NONE, is_lower_only)

    def _register(self, matrix: Matrix, mask: int, is_lower_only: bool) -> int:
        """Give a register that holds the row, at least at the entries of `mask`."""
        if matrix in self._unmasked and (is_lower_only or not self._unmasked[matrix]):
            mask, is_lower_only = NONE, self._unmasked[matrix]
        is_stored = matrix == ADJACENCY or matrix in self._stored.edge_matrices
        row = _Row(
            matrix,
            mask if isinstance(matrix, Product) else NONE,  # only a product can be pulled
            is_lower_only and not is_stored,  # loading a whole row costs next to nothing
        )
        if row not in self.register_of:
            if is_stored:
                instruction = Instruction(LOAD, edge_matrix=self._stored.edge_matrix(matrix))
            else:
                instruction = self._computing(row)
            self.register_of[row] = target = self._new_register()
            self._code.append(instruction._replace(target=target, is_lower_only=row.is_lower_only))
        return self.register_of[row]

    def _computing(self, row: _Row) -> Instruction:
        """Write the code for a row's operands, and give the instruction that makes the row."""
        matrix = row.matrix
        if isinstance(matrix, Hadamard):
            source, other = self._factors(matrix, row.is_lower_only)
            return Instruction(MULTIPLY, source=source, other=other)
        if isinstance(matrix, Product):
            is_pushed = row.mask == NONE
            right = matrix.right if is_pushed else transposed(matrix.right)
            return Instruction(
                PUSH if is_pushed else PULL,
                vector=self._stored.vector(matrix.diagonal),
                edge_matrix=self._stored.edge_matrix(right),
                source=self._register(matrix.left, NONE, is_lower_only=False),
                other=row.mask,
            )
        assert matrix == BRIDGE
        neighbours = self._register(ADJACENCY, NONE, is_lower_only=False)
        return Instruction(COUNT_BRIDGES, source=neighbours, other=self._new_register())

    def _new_register(self) -> int:
        self._n_registers += 1
        return self._n_registers - 1
