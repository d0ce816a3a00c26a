"""What machine code is made for: an operating system, and the instruction sets that it may use.

A processor's name plays no part, so all processors with the same instruction sets share one cache.
On x86-64 these are a *level* of the psABI, and the few extensions beyond it that kernels gain from.
Elsewhere kernels use only what every processor of the architecture has.
"""

import functools
import os
from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

from tanglewood._runtime.messages import InputError

BASELINE = "generic"  # LLVM's name for any processor of an architecture


class Level(NamedTuple):
    """Instruction sets, by LLVM's names."""

    adds: tuple[str, ...]  # to those of the level before
    extensions: tuple[str, ...] = ()  # which only some processors of this level have


X86_LEVELS = {
    "x86-64": Level(()),
    "x86-64-v2": Level(("cx16", "sahf", "popcnt", "sse3", "ssse3", "sse4.1", "sse4.2")),
    "x86-64-v3": Level(
        ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"),
        extensions=("avxvnni",),
    ),
    "x86-64-v4": Level(
        ("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"),
        extensions=("avx512vnni", "avx512vpopcntdq"),
    ),
}


class Target(NamedTuple):
    """Code for a target runs on any processor that has its level and its extensions."""

    triple: str  # LLVM's name for the architecture and the operating system
    level: str
    extensions: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "+".join((self.level, *self.extensions))


def levels_of(triple: str) -> dict[str, Level]:
    """Give an architecture's levels, lowest first."""
    return X86_LEVELS if triple.startswith("x86_64") else {BASELINE: Level(())}


def targets_at(triple: str, level: str) -> list[Target]:
    """List the targets that serve every processor of a level: one for each set of extensions."""
    levels = levels_of(triple)
    if level not in levels:
        raise InputError(f"must be one of {', '.join(levels)}; got {level!r}", option="target")
    extensions = levels[level].extensions
    return [
        Target(triple, level, chosen)
        for count in range(len(extensions) + 1)
        for chosen in combinations(extensions, count)
    ]


def runnable_targets(triple: str, features: Collection[str]) -> list[Target]:
    """List the targets whose code a processor with these `features` can run. The best is last."""
    runnable: list[Target] = []
    for name, level in levels_of(triple).items():
        if not set(level.adds).issubset(features):
            break
        runnable += [one for one in targets_at(triple, name) if set(one.extensions) <= {*features}]
    return runnable


def runnable_here() -> dict[str, Target]:
    """Give this processor's `runnable_targets`, by name."""
    import llvmlite.binding as llvm

    triple = llvm.get_process_triple()
    # LLVM reports a feature only if the operating system also saves its registers.
    reported = llvm.get_host_cpu_features() if levels_of(triple) is X86_LEVELS else {}
    runnable = runnable_targets(triple, [name for name, is_there in reported.items() if is_there])
    return {str(target): target for target in runnable}


@functools.cache
def own_target() -> Target:
    """Give the best target for this processor, or the lower one that ``TANGLEWOOD_TARGET`` names.

    Cached code for a lower target is never used in its place, since that would slow every run.
    """
    by_name = runnable_here()
    name = os.environ.get("TANGLEWOOD_TARGET") or list(by_name)[-1]
    if name not in by_name:
        raise ValueError(
            f"TANGLEWOOD_TARGET is {name!r}, but this processor runs only {', '.join(by_name)}"
        )
    return by_name[name]
