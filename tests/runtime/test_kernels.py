"""Calling kernels from Python."""

import enum
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest

import tanglewood as tw
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import kernel


class Sample(NamedTuple):
    table: np.ndarray
    scale: float


class Mode(enum.IntEnum):
    PLAIN, NEGATED = range(2)


@kernel
def every_kind(sample, mode, maybe, place, is_on):
    value = sample.table[place] * sample.scale
    if maybe is not None:
        value += maybe[0]
    return -value if mode == 1 else value, sample.table.size - 2**62, not is_on


@kernel
def scrambled(x):
    return mixed(x, 1)


def test_the_hash_wraps_around():
    products = [(x + 1) * 0x2545F4914F6CDD1D % 2**64 for x in (*range(-4, 5), 2**63 - 1)]
    found = [scrambled(x) % 2**64 for x in (*range(-4, 5), 2**63 - 1)]
    assert found == [product ^ product >> 29 for product in products]


def test_each_kind_of_argument_and_result_crosses_over():
    sample = Sample(np.arange(24, dtype=np.float32).reshape(2, 3, 4), np.float32(0.5))
    assert every_kind(sample, Mode.PLAIN, None, (1, np.int32(2), 3), True) == (
        11.5,
        24 - 2**62,
        False,
    )
    assert every_kind(sample, Mode.NEGATED, np.ones(1, np.uint8), (0, 1, 2), np.False_)[::2] == (
        -4,
        True,
    )
    with pytest.raises(TypeError, match="C-contiguous"):
        every_kind(Sample(sample.table[:, ::2], 1.0), Mode.PLAIN, None, (0, 0, 0), True)


def test_importing_and_help_load_nothing_heavy():
    program = """
    import sys, tanglewood._cli
    try:
        tanglewood._cli.run(["points", "--help"])
    finally:
        print("loaded:", *sorted({"numba", "pandas", "scipy"} & set(sys.modules)))
    """
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)], capture_output=True, text=True
    )
    assert "--metric" in done.stdout
    assert done.stdout.endswith("loaded:\n")


def test_threads_that_first_need_a_kernel_together_compile_it_once(monkeypatch):
    made = []

    def slowly(*args):
        made.append(args)
        time.sleep(0.1)
        return lambda words, args: words[0]

    monkeypatch.setattr("tanglewood._runtime.kernels.machine_code", slowly)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(kernel(lambda x: x), range(4))) == [0, 1, 2, 3]
    assert len(made) == 1


def test_a_size_past_64_bits_is_merely_large():
    h = tw.from_pairs([0, 1, 3], [1, 2, 4], distance=[1, 2, 1])
    assert h.stable_clusters(min_size=10**30).tolist() == [-1] * 5


def test_an_array_in_the_other_byte_order_never_meets_the_native_code():
    sample = Sample(np.ones((1, 1, 1)), 1.0)
    assert every_kind(sample, Mode.PLAIN, None, (0, 0, 0), True)[0] == 1
    swapped = sample._replace(table=sample.table.astype(np.dtype(float).newbyteorder()))
    with pytest.raises(Exception, match="f8"):
        every_kind(swapped, Mode.PLAIN, None, (0, 0, 0), True)
