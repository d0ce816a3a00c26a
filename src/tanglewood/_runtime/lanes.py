"""Sixteen numbers as one value in a kernel, and other operations that Python has no word for.

Lanes take ``+ - * /`` (floats), ``+ - & | ^`` (integers) and comparisons; a scalar operand is
repeated in every lane. Each lane is rounded exactly as the scalar operation would be.

These are declarations, for use in kernels only. `compiler.lanes` gives the code of each.
"""

from typing import Any, TypeAlias

from tanglewood._runtime.arrays import Array

WIDTH = 16
ALL_LANES = (1 << WIDTH) - 1
Lanes: TypeAlias = Any  # only the compiler knows this type
Scalar: TypeAlias = Any  # one number, whose type the compiler works out


def padded(size: int) -> int:
    """Round up to whole lanes. Unlike all below, this is for Python."""
    return -(-size // WIDTH) * WIDTH


def load(array: Array, offset: int) -> Lanes:
    """Read `WIDTH` numbers from a flat offset. The caller pads the array."""


def store(array: Array, offset: int, value: Lanes) -> None:
    """Write `WIDTH` numbers at a flat offset."""


def broadcast(scalar: Scalar) -> Lanes:
    """Put one number in every lane."""


def where(mask: Lanes, x: Lanes, y: Lanes) -> Lanes:
    """Choose lane by lane."""


def minimum(x: Lanes, y: Lanes) -> Lanes:
    """Give the lower of each two. This and the next three also take plain floats."""


def maximum(x: Lanes, y: Lanes) -> Lanes:
    """Give the higher of each two."""


def absolute(x: Lanes) -> Lanes:
    """Drop the sign."""


def square_root(x: Lanes) -> Lanes:
    """Take the root, correctly rounded."""


def popcount(x: Lanes) -> Lanes:
    """Count the set bits of integer lanes, or of one integer."""


def to_floats(x: Lanes) -> Lanes:
    """Convert lanes of any numbers to float64."""


def in_type_of(array: Array, x: Lanes) -> Lanes:
    """Round lanes of numbers to an array's own type; floats only to floats."""


def reduce_min(x: Lanes) -> Scalar:
    """Give the smallest lane."""


def reduce_max(x: Lanes) -> Scalar:
    """Give the largest lane."""


def to_bits(mask: Lanes) -> int:
    """Turn a comparison's result into an integer whose bit i is lane i."""


def to_mask(bits: int) -> Lanes:
    """Undo `to_bits`."""


def lowest_bit(bits: int) -> int:
    """Give the position of the lowest set bit of a non-zero integer."""


def bit_length(bits: int) -> int:
    """Count the bits up to the highest set one, reading the integer as unsigned."""


def prefetch(array: Array, offset: int) -> None:
    """Start to fetch the element at a flat offset, which a loop will soon need."""


def multiply_add(x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    """Give ``x * y + z``, rounded once or twice as the processor likes: for bounds only."""


def with_low_bits(x: Lanes, keep: int, tag: int) -> Lanes:
    """Keep those bits of a float64, or of lanes of them, that `keep` has; then set `tag`'s."""


def lower_atomically(array: Array, offset: int, value: float) -> None:
    """Keep the lesser of an element and `value`, though other threads do the same."""


def reduce_sum(x: Lanes) -> Scalar:
    """Add up lanes of floats, in no stated order: for bounds only."""


def add_byte_products(sums: Lanes, unsigned: Lanes, signed: int) -> Lanes:
    """Add, in each lane of int32, the products of its four bytes with those of `signed`.

    The unsigned bytes must be at most 180, and the signed at most 90 in size: some processors
    saturate at the sum of two products. Only `byte_total` can read the result.
    """


def byte_total(sums: Lanes) -> Lanes:
    """Finish sums that began as int32 under 2**18 in size, and whose true value fits int16.

    The result is within 4 of it, since a processor may have kept two sums of 16 bits in each lane.
    """
