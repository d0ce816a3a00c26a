"""The operations of `programs` on one root's rows, in integers. Each gives the steps it took.

A register is a sparse accumulator, as in Gustavson's product: a dense row, and a list of its
non-zero columns. No entry is ever negative, so one that is not zero stays so.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.adjacency import Adjacency
from tanglewood._engines.motifs.edges import bisect_left
from tanglewood._engines.motifs.programs import NONE, ONES_VECTOR, Instruction
from tanglewood._runtime.arrays import Int32s, Int64s
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.lanes import popcount

# A register lists the columns below a `split` apart from the rest, since for pair counts only
# those below the root are wanted in the end. For other outputs, all columns are `LOWER`.
LOWER, UPPER = range(2)

_STEPS_PER_LIST = 4  # the nominal cost of starting on a list


class Registers(NamedTuple):
    """One thread's rows. All are zero between one root and the next."""

    values: Int64s  # [register, column]
    columns: Int32s  # [register, half, place]: those whose value is not zero, in no order
    n_columns: Int64s  # [register, half]
    result: Int64s  # [column]


class StoredValues(NamedTuple):
    """What the earlier stages of a formula computed."""

    vectors: Int64s  # [number, vertex]
    edge_matrices: Int64s  # [number, entry]


def new_registers(n_registers: int, n_vertices: int) -> Registers:
    """Allocate for one thread."""
    return Registers(
        values=np.zeros((n_registers, n_vertices), np.int64),
        columns=np.empty((n_registers, 2, n_vertices + 1), np.int32),
        n_columns=np.zeros((n_registers, 2), np.int64),
        result=np.zeros(n_vertices, np.int64),
    )


@inline
def _n_halves(instruction: Instruction) -> int:
    return 1 if instruction.is_lower_only else 2


@inline
def _put(registers: Registers, register: int, half: int, column: int, value: int) -> None:
    """Set a column that was zero."""
    registers.values[register, column] = value
    registers.columns[register, half, registers.n_columns[register, half]] = column
    registers.n_columns[register, half] += value != 0  # branch-free: zeros are scattered


@inline
def clear(registers: Registers) -> int:
    """Zero every register, in time that follows its non-zeros."""
    steps = 0
    for register in range(len(registers.values)):
        row = registers.values[register]
        for half in range(2):
            n_non_zero = registers.n_columns[register, half]
            for column in registers.columns[register, half, :n_non_zero]:
                row[column] = 0
            steps += 2 * n_non_zero
            registers.n_columns[register, half] = 0
    return steps


@inline
def load_row(
    graph: Adjacency,
    stored: StoredValues,
    registers: Registers,
    instruction: Instruction,
    root: int,
    split: int,
) -> None:
    """Do `LOAD`. Its steps are counted when the register is cleared."""
    for entry in range(graph.start[root], graph.start[root + 1]):
        column, value = graph.neighbour[entry], 1
        if instruction.edge_matrix != NONE:
            value = stored.edge_matrices[instruction.edge_matrix, entry]
        _put(registers, instruction.target, LOWER if column < split else UPPER, column, value)


@inline
def multiply(registers: Registers, instruction: Instruction) -> None:
    """Do `MULTIPLY`. Its steps are counted when the registers are cleared."""
    source, other = registers.values[instruction.source], registers.values[instruction.other]
    for half in range(_n_halves(instruction)):
        n_non_zero = registers.n_columns[instruction.source, half]
        for column in registers.columns[instruction.source, half, :n_non_zero]:
            _put(registers, instruction.target, half, column, source[column] * other[column])


@inline
def push(
    graph: Adjacency,
    stored: StoredValues,
    registers: Registers,
    instruction: Instruction,
    split: int,
) -> int:
    """Do `PUSH`: add each middle vertex's row of the matrix, scaled, to the target."""
    target, neighbour = instruction.target, graph.neighbour
    source, row = registers.values[instruction.source], registers.values[target]
    scale, steps = stored.vectors[instruction.vector], 0
    for source_half in range(2):
        n_non_zero = registers.n_columns[instruction.source, source_half]
        for middle in registers.columns[instruction.source, source_half, :n_non_zero]:
            amount = source[middle] * scale[middle]
            if amount == 0:
                continue
            first, end_of_list = graph.start[middle], graph.start[middle + 1]
            stop = bisect_left(neighbour, first, end_of_list, split)
            for half in range(_n_halves(instruction)):
                columns = registers.columns[target, half]
                n_columns = registers.n_columns[target, half]
                # Both loops append without a branch: whether a column is new is erratic.
                if instruction.edge_matrix == NONE:
                    for entry in range(first, stop):
                        column = neighbour[entry]
                        before = row[column]
                        columns[n_columns], row[column] = column, before + amount
                        n_columns += before == 0
                else:
                    matrix = stored.edge_matrices[instruction.edge_matrix]
                    for entry in range(first, stop):
                        column, added = neighbour[entry], amount * matrix[entry]
                        before = row[column]
                        columns[n_columns], row[column] = column, before + added
                        n_columns += (before == 0) & (added != 0)
                registers.n_columns[target, half] = n_columns
                steps += stop - first + _STEPS_PER_LIST
                first, stop = stop, end_of_list
    return steps


@inline
def pull(
    graph: Adjacency, stored: StoredValues, registers: Registers, instruction: Instruction
) -> int:
    """Do `PULL`: for each column of the mask, sum the source over that vertex's neighbours."""
    neighbour, source = graph.neighbour, registers.values[instruction.source]
    scale, steps = stored.vectors[instruction.vector], 0
    for half in range(_n_halves(instruction)):
        n_non_zero = registers.n_columns[instruction.other, half]
        for column in registers.columns[instruction.other, half, :n_non_zero]:
            first, stop, total = graph.start[column], graph.start[column + 1], 0
            # One loop for each case, so that none multiplies by ones.
            if instruction.edge_matrix != NONE:
                matrix = stored.edge_matrices[instruction.edge_matrix]
                for entry in range(first, stop):
                    total += source[neighbour[entry]] * scale[neighbour[entry]] * matrix[entry]
            elif instruction.vector != ONES_VECTOR:
                for entry in range(first, stop):
                    total += source[neighbour[entry]] * scale[neighbour[entry]]
            else:
                for entry in range(first, stop):
                    total += source[neighbour[entry]]
            _put(registers, instruction.target, half, column, total)
            steps += stop - first + _STEPS_PER_LIST
    return steps


@inline
def _mark_neighbours(
    graph: Adjacency, batch: Int32s, bits: Int64s, marked: Int32s
) -> tuple[int, int]:
    """Set bit i at each neighbour of ``batch[i]``. Give the vertices marked, and the steps."""
    n_marked = steps = 0
    for bit in range(batch.size):
        first, stop = graph.start[batch[bit]], graph.start[batch[bit] + 1]
        for entry in range(first, stop):
            vertex = graph.neighbour[entry]
            before = bits[vertex]
            marked[n_marked], bits[vertex] = vertex, before | 1 << bit
            n_marked += before == 0  # branch-free: whether a vertex is new is erratic
        steps += stop - first
    return n_marked, steps


@inline
def count_bridges(
    graph: Adjacency, registers: Registers, instruction: Instruction, root: int, split: int
) -> int:
    """Do `COUNT_BRIDGES`: for each column, count the adjacent x, y that are beside it and the root.

    The x are taken 64 at a time, with a bit each. For each y, the x that are beside both y and a
    column are then the common bits of the two. A y above the batch is skipped, and one below it
    counts twice, which gives both orders of each pair.
    """
    target, neighbour, steps = instruction.target, graph.neighbour, 0
    row, is_beside_root = registers.values[target], registers.values[instruction.source]
    bits, marked = registers.values[instruction.other], registers.columns[instruction.other, LOWER]
    for first_x in range(graph.start[root], graph.start[root + 1], 64):
        batch = neighbour[first_x : min(first_x + 64, graph.start[root + 1])]
        n_marked, taken = _mark_neighbours(graph, batch, bits, marked)
        steps += taken
        for y in marked[:n_marked]:
            if y > batch[batch.size - 1] or not is_beside_root[y]:
                continue
            beside_y, doubling = bits[y], 1 if y < batch[0] else 0
            first, end_of_list = graph.start[y], graph.start[y + 1]
            stop = bisect_left(neighbour, first, end_of_list, split)
            for half in range(_n_halves(instruction)):
                columns = registers.columns[target, half]
                n_columns = registers.n_columns[target, half]
                for entry in range(first, stop):
                    column = neighbour[entry]
                    before, added = row[column], popcount(beside_y & bits[column]) << doubling
                    columns[n_columns], row[column] = column, before + added
                    n_columns += (before == 0) & (added != 0)  # branch-free, as in `push`
                registers.n_columns[target, half] = n_columns
                steps += stop - first + _STEPS_PER_LIST
                first, stop = stop, end_of_list
        for vertex in marked[:n_marked]:
            bits[vertex] = 0
    return steps


@inline
def add_term(
    stored: StoredValues, registers: Registers, instruction: Instruction, root: int
) -> int:
    """Do `ADD_TERM`, on the `LOWER` columns."""
    factor = instruction.coefficient * stored.vectors[instruction.root_vector, root]
    scale, source = stored.vectors[instruction.vector], registers.values[instruction.source]
    n_non_zero = registers.n_columns[instruction.source, LOWER]
    columns, result = registers.columns[instruction.source, LOWER, :n_non_zero], registers.result
    if instruction.other == NONE:
        for column in columns:
            result[column] += factor * scale[column] * source[column]
    else:
        other = registers.values[instruction.other]
        for column in columns:
            result[column] += factor * scale[column] * source[column] * other[column]
    return columns.size
