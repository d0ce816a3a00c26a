"""The one kernel that runs every derived formula, a sparse row at a time, in integers."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.effort import STEPS_PER_CALL, Effort
from tanglewood._engines.motifs.graph import Graph, first_from
from tanglewood._engines.motifs.programs import (
    ADD,
    ARCS,
    LOAD,
    MULTIPLY,
    PAIRS,
    PULL,
    PUSH,
    SUMS,
    Instruction,
    Program,
    Recipe,
)
from tanglewood._engines.motifs.rows import (
    BLOCK_ENTRIES,
    BLOCK_ROWS,
    CountedRows,
    Filler,
    empty_block,
    sampled_steps,
)
from tanglewood._runtime.arrays import Counts, Items
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import popcount
from tanglewood._runtime.limits import require_memory

_ONE_THREAD_ENTRIES = 4000
_NOWHERE = np.empty(0, np.int64)


class _Registers(NamedTuple):
    """Dense rows that are zero between uses, each with two lists of its non-zero entries."""

    values: Counts
    entries: Items  # [2 * register]: those before the row's own vertex; then the others
    sizes: Counts
    total: Counts


class _Stored(NamedTuple):
    """What earlier programs computed; and the division by the symmetries, which is exact."""

    vectors: Counts
    arcs: Counts
    shift: int
    inverse: int  # of the odd part, modulo 2**64


class Algebra(NamedTuple):
    """The counter of a motif that has a formula. Its time does not follow the number of copies."""

    recipe: Recipe
    vectors: Counts
    arcs: Counts

    def filler(self, graph: Graph, effort: Effort) -> Filler:
        """Set up one thread's working space."""
        return self._runner(graph, self.recipe.last, _NOWHERE)

    def _runner(self, graph: Graph, program: Program, out: Counts) -> Filler:
        n_items, count = graph.order.size, program.n_registers
        registers = _Registers(
            np.zeros((count, n_items), np.int64),
            np.empty((2 * count, n_items + 1), np.int32),
            np.zeros(2 * count, np.int64),
            np.zeros(n_items, np.int64),
        )
        divisor = self.recipe.symmetries
        shift = (divisor & -divisor).bit_length() - 1
        inverse = (pow(divisor >> shift, -1, 2**64) + 2**63) % 2**64 - 2**63
        stored = _Stored(self.vectors, self.arcs, shift, inverse)
        return lambda rows, block: _run(graph, program, stored, registers, rows, block, out)

    def steps(self, graph: Graph, rows: Items) -> float:
        """Estimate the steps of all programs from a sample of rows."""
        programs = [one for _, one in self.recipe.stages if isinstance(one, Program)]
        if graph.ends.size < _ONE_THREAD_ENTRIES:
            return float(rows.size * graph.ends.size)
        runners = (self._runner(graph, one, _NOWHERE) for one in [*programs, self.recipe.last])
        return sum(sampled_steps(graph, rows, runner) for runner in runners)

    def prepare(self, graph: Graph, rows: Items, effort: Effort) -> None:
        """Compute the stored vectors and arc values."""
        for index, stage in self.recipe.stages:
            if isinstance(stage, Program):
                table = self.arcs if stage.output == ARCS else self.vectors
                self._store(graph, stage, rows, table[index], effort)
            else:
                self.vectors[index] = self.vectors[list(stage)].prod(axis=0)

    def _store(
        self, graph: Graph, program: Program, rows: Items, out: Counts, effort: Effort
    ) -> None:
        is_quick = graph.ends.size < _ONE_THREAD_ENTRIES
        n_threads = 1 if is_quick else effort.workers.threads

        def fill(thread: int) -> None:
            run, block = self._runner(graph, program, out), empty_block(graph.order.size)
            left = rows[thread::n_threads].copy()
            while left.size and not effort.halt[0]:
                left = left[run(left[:BLOCK_ROWS], block)[0] :]

        effort.map(fill, range(n_threads), is_quick)


def fits_int64(recipe: Recipe, graph: Graph) -> bool:
    """Tell whether every value in the formula is sure to fit."""
    degree = int(np.diff(graph.start).max(initial=0))
    return bool(sum(factor * degree**power for power, factor in recipe.growth.items()) < 2**63)


def blank_algebra(recipe: Recipe, graph: Graph, effort: Effort) -> Algebra:
    """Make the counter with ones for its stored values, which is enough for an estimate."""
    n_items = graph.order.size
    n_entries = int(graph.start[n_items])
    rows = recipe.n_vectors + 2 * recipe.last.n_registers * effort.workers.threads
    needed = 8 * (rows * n_items + recipe.n_arcs * n_entries)
    require_memory(needed, "counting this motif", "use fewer threads")
    vectors = np.ones((recipe.n_vectors, n_items), np.int64)
    return Algebra(recipe, vectors, np.ones((recipe.n_arcs, n_entries), np.int64))


@inline
def _put(registers: _Registers, side: int, vertex: int, value: int) -> None:
    registers.values[side >> 1, vertex] = value
    registers.entries[side, registers.sizes[side]] = vertex
    registers.sizes[side] += value != 0


@inline
def _push(
    graph: Graph, registers: _Registers, step: Instruction, stored: _Stored, limit: int
) -> int:
    """Multiply a row by a matrix, from the row's entries outwards."""
    target, source, arcs = step.target, step.source, step.arcs
    ends, row, scale, steps = graph.ends, registers.values[target], stored.vectors[step.vector], 0
    for source_side in range(2 * source, 2 * source + 2):
        for middle in registers.entries[source_side, : registers.sizes[source_side]]:
            amount = registers.values[source, middle] * scale[middle]
            if amount == 0:
                continue
            first, stop = graph.start[middle], graph.start[middle + 1]
            last = first_from(ends, first, stop, limit)
            for side in range(2 * target, 2 * target + 2 - step.is_low):
                entries, size = registers.entries[side], registers.sizes[side]
                if arcs < 0:
                    for slot in range(first, last):
                        vertex = ends[slot]
                        before = row[vertex]
                        entries[size], row[vertex] = vertex, before + amount
                        size += before == 0
                else:
                    values = stored.arcs[arcs]
                    for slot in range(first, last):
                        vertex, more = ends[slot], amount * values[slot]
                        before = row[vertex]
                        entries[size], row[vertex] = vertex, before + more
                        size += (before == 0) & (more != 0)
                registers.sizes[side] = size
                steps += last - first + 4
                first, last = last, stop
    return steps


@inline
def _pull(graph: Graph, registers: _Registers, step: Instruction, stored: _Stored) -> int:
    """Multiply a row by a matrix, only at the entries of another register."""
    target, mask, arcs = step.target, step.other, step.arcs
    ends, row = graph.ends, registers.values[step.source]
    scale, steps = stored.vectors[step.vector], 0
    for half in range(2 - step.is_low):
        for vertex in registers.entries[2 * mask + half, : registers.sizes[2 * mask + half]]:
            first, last, total = graph.start[vertex], graph.start[vertex + 1], 0
            if arcs >= 0:
                values = stored.arcs[arcs]
                for slot in range(first, last):
                    total += row[ends[slot]] * scale[ends[slot]] * values[slot]
            elif step.vector:
                for slot in range(first, last):
                    total += row[ends[slot]] * scale[ends[slot]]
            else:
                for slot in range(first, last):
                    total += row[ends[slot]]
            _put(registers, 2 * target + half, vertex, total)
            steps += last - first + 4
    return steps


@inline
def _span(graph: Graph, registers: _Registers, step: Instruction, root: int, limit: int) -> int:
    """Count the edges among the common neighbours of the root and each vertex, both ways.

    The root's neighbours are taken 64 at a time, with a bit for each at the vertices beside it.
    """
    start, ends, target, steps = graph.start, graph.ends, step.target, 0
    row, is_beside = registers.values[target], registers.values[step.source]
    bits, lit = registers.values[step.other], registers.entries[2 * step.other]
    for chunk in range(start[root], start[root + 1], 64):
        width, n_lit = min(64, start[root + 1] - chunk), 0
        for bit in range(width):
            middle = ends[chunk + bit]
            for slot in range(start[middle], start[middle + 1]):
                vertex = ends[slot]
                before = bits[vertex]
                lit[n_lit], bits[vertex] = vertex, before | 1 << bit
                n_lit += before == 0
            steps += start[middle + 1] - start[middle]
        for middle in lit[:n_lit]:
            if middle > ends[chunk + width - 1] or not is_beside[middle]:
                continue
            own, doubling = bits[middle], np.int64(middle < ends[chunk])
            first, stop = start[middle], start[middle + 1]
            last = first_from(ends, first, stop, limit)
            for side in range(2 * target, 2 * target + 2 - step.is_low):
                entries, size = registers.entries[side], registers.sizes[side]
                for slot in range(first, last):
                    vertex = ends[slot]
                    before, more = row[vertex], popcount(own & bits[vertex]) << doubling
                    entries[size], row[vertex] = vertex, before + more
                    size += (before == 0) & (more != 0)
                registers.sizes[side] = size
                steps += last - first + 4
                first, last = last, stop
        for vertex in lit[:n_lit]:
            bits[vertex] = 0
    return steps


@inline
def _add(registers: _Registers, step: Instruction, vectors: Counts, root: int) -> int:
    factor, scale = step.coefficient * vectors[step.target, root], vectors[step.vector]
    row, total = registers.values[step.source], registers.total
    entries = registers.entries[2 * step.source, : registers.sizes[2 * step.source]]
    if step.other >= 0:
        other = registers.values[step.other]
        for vertex in entries:
            total[vertex] += factor * scale[vertex] * row[vertex] * other[vertex]
    else:
        for vertex in entries:
            total[vertex] += factor * scale[vertex] * row[vertex]
    return entries.size


@kernel
def _run(
    graph: Graph,
    program: Program,
    stored: _Stored,
    registers: _Registers,
    rows: Items,
    block: CountedRows,
    out: Counts,
) -> tuple[int, float]:
    """Run a program on the first few rows."""
    values, entries, sizes, total = registers
    done = used = steps = 0
    while done < rows.size and used <= BLOCK_ENTRIES and steps < STEPS_PER_CALL:
        root = rows[done]
        limit = root if program.output == PAIRS else total.size
        for words in program.instructions:
            operation, target, source, other, vector, arcs, is_low, coefficient = words
            step = Instruction(operation, target, source, other, vector, arcs, is_low, coefficient)
            if operation == ADD:
                steps += _add(registers, step, stored.vectors, root)
            elif operation == LOAD:
                for slot in range(graph.start[root], graph.start[root + 1]):
                    vertex, value = graph.ends[slot], stored.arcs[arcs, slot] if arcs >= 0 else 1
                    _put(registers, 2 * target + (vertex >= limit), vertex, value)
            elif operation == PUSH:
                steps += _push(graph, registers, step, stored, limit)
            elif operation == PULL:
                steps += _pull(graph, registers, step, stored)
            elif operation == MULTIPLY:
                for half in range(2 - is_low):
                    for vertex in entries[2 * source + half, : sizes[2 * source + half]]:
                        value = values[source, vertex] * values[other, vertex]
                        _put(registers, 2 * target + half, vertex, value)
            else:
                steps += _span(graph, registers, step, root, limit)

        if program.output == ARCS and out.size:
            for slot in range(graph.start[root], graph.start[root + 1]):
                out[slot] = total[graph.ends[slot]]
        row_sum = 0
        for cover in program.covers:
            for vertex in entries[2 * cover, : sizes[2 * cover]]:
                value, total[vertex] = total[vertex], 0
                block.column[used] = vertex
                block.copies[used] = np.uint64(value >> stored.shift) * np.uint64(stored.inverse)
                used += value != 0
                row_sum += value
        if program.output == SUMS and out.size:
            out[root] = row_sum
        for side in range(sizes.size):
            row = values[side >> 1]
            for vertex in entries[side, : sizes[side]]:
                row[vertex] = 0
            steps += 2 * sizes[side]
            sizes[side] = 0
        done += 1
        block.start[done] = used = used if program.output == PAIRS else 0
    return done, float(steps)
