"""Kernels compile for other systems and processors, and need only what those have.

The suite takes a sample. ``tools/platforms kernels`` takes every usual kernel, under the lowest and
the highest llvmlite.
"""

import os
import re
import shutil
import struct
import subprocess

import numpy as np
import pytest

from tanglewood._runtime.kernels import KERNELS, kernel
from tanglewood._runtime.loader import compiled
from tanglewood._runtime.precompiling import usual_signatures
from tanglewood._runtime.signatures import parsed
from tanglewood._runtime.targets import X86_LEVELS, Target, own_target, targets_at

MEMORY = {"memcpy", "memmove", "memset"}
OF_MACOS = MEMORY | {"bzero", "__bzero", "memset_pattern16"}
# What each system's C library offers.
SYSTEMS = {
    Target("x86_64-apple-darwin22", "x86-64-v3"): OF_MACOS,
    Target("arm64-apple-darwin23", "generic"): OF_MACOS,
    Target("x86_64-pc-windows-msvc", "x86-64-v3"): MEMORY,
    Target("x86_64-pc-windows-msvc", "x86-64-v4", ("avx512vnni", "avx512vpopcntdq")): MEMORY,
    Target("x86_64-pc-windows-msvc", "x86-64"): MEMORY,
    Target("aarch64-unknown-linux-gnu", "generic"): MEMORY,
}
# These fill an array with a constant, multiply bytes, count bits, and lower a value atomically.
SAMPLE = ("boruvka._", "prefilter._filter_tile", "packed_bits._fill_block", "outgoing._search")


def first_of_each(signatures):
    return list({one.partition("(")[0]: one for one in reversed(signatures)}.values())


def object_files(signature, targets):
    name, args = parsed(signature)
    return [payload.partition(b"\n")[2] for payload in compiled(KERNELS[name], args, targets)]


def text_at(code, start):
    return code[start : code.index(b"\0", start)].decode()


def undefined_in_elf(code):
    (first,), (count,) = struct.unpack_from("<Q", code, 0x28), struct.unpack_from("<H", code, 0x3C)
    sections = [struct.unpack_from("<4xI16xQQI", code, first + 64 * at) for at in range(count)]
    ((_, start, size, names),) = (one for one in sections if one[0] == 2)  # the symbol table
    symbols = struct.iter_unpack("<I2xH16x", code[start : start + size])
    return {text_at(code, sections[names][1] + name) for name, home in symbols if name and not home}


def undefined_in_mach_o(code):
    at = 32
    while (command := struct.unpack_from("<II", code, at))[0] != 2:  # the symbol table
        at += command[1]
    start, count, names = struct.unpack_from("<III", code, at + 8)
    symbols = struct.iter_unpack("<IxB10x", code[start : start + 16 * count])
    return {text_at(code, names + name)[1:] for name, home in symbols if not home}


def undefined_symbols(code, target):
    """Read the object file itself, since LLVM adds some calls only as it writes one."""
    if "apple" in target.triple:
        assert code.startswith(b"\xcf\xfa\xed\xfe")
        return undefined_in_mach_o(code)
    assert code.startswith(b"\x7fELF")  # also on Windows: the loader takes nothing else there
    return undefined_in_elf(code)


def chosen_signatures():
    if os.environ.get("TANGLEWOOD_SLOW_TESTS"):
        return usual_signatures()
    return [
        one for one in first_of_each(usual_signatures()) if any(map(name_of(one).count, SAMPLE))
    ]


def name_of(signature):
    return signature.partition("(")[0]


@pytest.mark.parametrize("signature", chosen_signatures(), ids=name_of)
def test_a_kernel_needs_only_known_symbols(signature):
    for target, code in zip(SYSTEMS, object_files(signature, list(SYSTEMS)), strict=True):
        assert undefined_symbols(code, target) <= SYSTEMS[target], target


def test_each_of_the_sample_is_a_kernel():
    assert all(any(part in name_of(one) for one in usual_signatures()) for part in SAMPLE)


@kernel
def fill(values, with_powers):
    for at in range(values.size):
        values[at] = 0.5
    if with_powers is not None:
        values[0] = values[1] ** values[2]


def test_the_calls_that_llvm_adds_are_seen():
    def calls(target, *args):
        (payload,) = compiled(KERNELS[f"{__name__}.fill"], args, [target])
        return undefined_symbols(payload.partition(b"\n")[2], target)

    for target in SYSTEMS:
        assert "pow" in calls(target, np.empty(3), True)
    assert calls(next(iter(SYSTEMS)), np.empty(3), None) <= {"memset_pattern16"}


@pytest.mark.skipif(
    not (shutil.which("objdump") and own_target().triple.startswith("x86_64-unknown-linux")),
    reason="needs objdump for x86-64",
)
@pytest.mark.parametrize(
    ("name", "instruction", "needs"),
    [
        ("prefilter._filter_tile", "vpdpbusd", "vnni"),
        ("packed_bits._fill_block", "vpopcntq", "vpopcnt"),
    ],
)
def test_code_uses_just_the_instruction_sets_of_its_target(name, instruction, needs, tmp_path):
    signature = next(one for one in usual_signatures() if name in name_of(one))
    targets = [one for level in X86_LEVELS for one in targets_at(own_target().triple, level)]
    for target, code in zip(targets, object_files(signature, targets), strict=True):
        (tmp_path / "kernel.o").write_bytes(code)
        listing = subprocess.check_output(["objdump", "-d", tmp_path / "kernel.o"], text=True)
        registers = set(re.findall(r"%([yz])mm", listing))
        assert (instruction in listing) == (needs in str(target)), target
        assert ("z" in registers) == (target.level == "x86-64-v4"), target
        assert bool(registers) == (target.level >= "x86-64-v3"), target
