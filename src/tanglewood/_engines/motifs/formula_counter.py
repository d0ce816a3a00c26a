"""Counting a motif by its compiled formula. The time does not follow the number of copies."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.adjacency import Adjacency
from tanglewood._engines.motifs.counters import (
    BLOCK_ROWS,
    FillBlock,
    RowBlock,
    empty_block,
    may_count_another,
    sampled_total,
)
from tanglewood._engines.motifs.effort import Effort, is_cancelled
from tanglewood._engines.motifs.programs import (
    ADD_TERM,
    EDGE_MATRIX,
    LOAD,
    MULTIPLY,
    PAIR_COUNTS,
    PULL,
    PUSH,
    VECTOR,
    CompiledFormula,
    Instruction,
    Program,
    ProgramStage,
)
from tanglewood._engines.motifs.registers import (
    LOWER,
    Registers,
    StoredValues,
    add_term,
    clear,
    count_bridges,
    load_row,
    multiply,
    new_registers,
    pull,
    push,
)
from tanglewood._runtime.arrays import Int32s, Int64s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.limits import require_memory

# With fewer entries in its lists, a graph would repay neither a sample nor a second thread.
_FEW_ENTRIES = 4000
# In place of where to store a stage's output, for an estimate.
_DISCARD = np.empty(0, np.int64)


class _ExactDivisor(NamedTuple):
    """A divisor as ``odd << shift``. A multiplication is much quicker than a division.

    If d is odd and divides x, then x / d is x times the inverse of d, modulo 2**64.
    """

    shift: int
    odd_inverse: int  # as an int64


def _exact_divisor(divisor: int) -> _ExactDivisor:
    shift = (divisor & -divisor).bit_length() - 1
    inverse = pow(divisor >> shift, -1, 2**64)
    return _ExactDivisor(shift, inverse - 2**64 if inverse >= 2**63 else inverse)


class FormulaCounter(NamedTuple):
    """The counter of a motif that has a formula. `run_stages` must come before any count."""

    formula: CompiledFormula
    stored: StoredValues

    def for_thread(self, graph: Adjacency, effort: Effort) -> FillBlock:
        """Allocate one thread's working space, and give the function that uses it."""
        return self._runner(graph, self.formula.pair_counts, _DISCARD)

    def estimate_steps(self, graph: Adjacency, roots: Int32s) -> float:
        """Estimate the steps of all programs, from a sample of rows."""
        if graph.neighbour.size < _FEW_ENTRIES:  # as if each row read the whole graph
            return float(roots.size * graph.neighbour.size)
        programs = [one.program for one in self.formula.stages if isinstance(one, ProgramStage)]
        return sum(
            sampled_total(graph, roots, self._runner(graph, program, _DISCARD))
            for program in [*programs, self.formula.pair_counts]
        )

    def run_stages(self, graph: Adjacency, roots: Int32s, effort: Effort) -> None:
        """Compute the stored vectors and edge matrices."""
        vectors, edge_matrices = self.stored
        for stage in self.formula.stages:
            if isinstance(stage, ProgramStage):
                table = edge_matrices if stage.program.output == EDGE_MATRIX else vectors
                self._run_on_threads(graph, stage.program, roots, table[stage.number], effort)
            else:
                vectors[stage.number] = vectors[stage.factors].prod(axis=0)

    def _run_on_threads(
        self, graph: Adjacency, program: Program, roots: Int32s, out: Int64s, effort: Effort
    ) -> None:
        """Each root writes its own part of `out`, so the threads can share it."""
        is_quick = graph.neighbour.size < _FEW_ENTRIES
        n_threads = 1 if is_quick else effort.workers.threads

        def run_own_roots(thread: int) -> None:
            run, block = self._runner(graph, program, out), empty_block(graph.n_vertices)
            waiting = roots[thread::n_threads].copy()
            while waiting.size and not is_cancelled(effort.cancel_flag):
                n_rows, _ = run(waiting[:BLOCK_ROWS], block)
                waiting = waiting[n_rows:]

        effort.map(run_own_roots, range(n_threads), is_quick)

    def _runner(self, graph: Adjacency, program: Program, out: Int64s) -> FillBlock:
        registers = new_registers(program.n_registers, graph.n_vertices)
        divisor = _exact_divisor(self.formula.divisor)
        return lambda roots, block: _run(
            graph, program, self.stored, divisor, registers, roots, block, out
        )


def fits_int64(formula: CompiledFormula, graph: Adjacency) -> bool:
    """Tell whether every value in the formula is sure to fit."""
    degree = graph.max_degree
    return bool(sum(factor * degree**power for power, factor in formula.bound.items()) < 2**63)


def formula_counter(formula: CompiledFormula, graph: Adjacency, effort: Effort) -> FormulaCounter:
    """Make the counter with ones for its stored values, which is enough for an estimate."""
    n_entries = int(graph.start[graph.n_vertices])
    # A register is a row of int64, and two of int32.
    n_rows = formula.n_vectors + 2 * formula.pair_counts.n_registers * effort.workers.threads
    n_bytes = 8 * (n_rows * graph.n_vertices + formula.n_edge_matrices * n_entries)
    require_memory(n_bytes, "counting this motif", "use fewer threads")
    stored = StoredValues(
        vectors=np.ones((formula.n_vectors, graph.n_vertices), np.int64),
        edge_matrices=np.ones((formula.n_edge_matrices, n_entries), np.int64),
    )
    return FormulaCounter(formula, stored)


@inline
def _decoded(fields: Int64s) -> Instruction:
    operation, target, source, other, vector, matrix, is_lower_only, at_root, coefficient = fields
    return Instruction(
        operation, target, source, other, vector, matrix, is_lower_only, at_root, coefficient
    )


@inline
def _execute(
    graph: Adjacency, program: Program, stored: StoredValues, registers: Registers, root: int
) -> int:
    """Compute one root's row into `registers.result`, and give the steps."""
    split, steps = root if program.output == PAIR_COUNTS else graph.item.size, 0
    for fields in program.instructions:
        instruction = _decoded(fields)
        if instruction.operation == ADD_TERM:
            steps += add_term(stored, registers, instruction, root)
        elif instruction.operation == LOAD:
            load_row(graph, stored, registers, instruction, root, split)
        elif instruction.operation == PUSH:
            steps += push(graph, stored, registers, instruction, split)
        elif instruction.operation == PULL:
            steps += pull(graph, stored, registers, instruction)
        elif instruction.operation == MULTIPLY:
            multiply(registers, instruction)
        else:
            steps += count_bridges(graph, registers, instruction, root, split)
    return steps


@inline
def _take_counts(
    program: Program, registers: Registers, divisor: _ExactDivisor, block: RowBlock, n_entries: int
) -> int:
    """Move the result's non-zeros, divided, to the end of a block. Give its new size."""
    for register in program.term_registers:
        n_non_zero = registers.n_columns[register, LOWER]
        for column in registers.columns[register, LOWER, :n_non_zero]:
            n_maps = registers.result[column]
            registers.result[column] = 0  # so a column that is listed again is not taken twice
            copies = np.uint64(n_maps >> divisor.shift) * np.uint64(divisor.odd_inverse)
            block.column[n_entries], block.copies[n_entries] = column, copies
            n_entries += n_maps != 0  # branch-free: terms cancel, and columns repeat, erratically
    return n_entries


@inline
def _take_sum(program: Program, registers: Registers) -> int:
    """Add up the result, and zero it."""
    total = 0
    for register in program.term_registers:
        n_non_zero = registers.n_columns[register, LOWER]
        for column in registers.columns[register, LOWER, :n_non_zero]:
            total += registers.result[column]
            registers.result[column] = 0
    return total


@kernel
def _run(
    graph: Adjacency,
    program: Program,
    stored: StoredValues,
    divisor: _ExactDivisor,
    registers: Registers,
    roots: Int32s,
    block: RowBlock,
    out: Int64s,
) -> tuple[int, float]:
    """Run a program on the first few roots. Pair counts go to the block, and all else to `out`."""
    n_rows = n_entries = steps = 0
    while may_count_another(n_rows, roots, n_entries, steps):
        root = roots[n_rows]
        steps += _execute(graph, program, stored, registers, root)
        if program.output == PAIR_COUNTS:
            n_entries = _take_counts(program, registers, divisor, block, n_entries)
        else:
            if program.output == EDGE_MATRIX and out.size:
                for entry in range(graph.start[root], graph.start[root + 1]):
                    out[entry] = registers.result[graph.neighbour[entry]]
            row_sum = _take_sum(program, registers)
            if program.output == VECTOR and out.size:
                out[root] = row_sum
        steps += clear(registers)
        n_rows += 1
        block.start[n_rows] = n_entries
    return n_rows, float(steps)
