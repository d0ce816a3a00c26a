"""From a kernel's LLVM code, which is the same for all targets, to an object file for each."""

import functools
from collections.abc import Iterator, Sequence

import llvmlite.binding as llvm

from tanglewood._runtime.compiler import byte_products
from tanglewood._runtime.compiler.entry import ENTRY
from tanglewood._runtime.targets import BASELINE, Target

# An extension matters only to a kernel that calls a function whose name starts so.
_GAINS_FROM = {
    "avxvnni": byte_products.ADD,
    "avx512vnni": byte_products.ADD,
    "avx512vpopcntdq": "llvm.ctpop.",
}

# LLVM may turn a loop into a call of the C library, which is already in the process.
_C_LIBRARY = frozenset({"memcpy", "memmove", "memset"})
_C_LIBRARY_OF_MACOS = frozenset({"bzero", "__bzero", "memset_pattern16"})

# On AMD's processors these instructions are slower than single loads and stores.
_X86_PREFERENCES = ("prefer-no-gather", "prefer-no-scatter")

_RELOCATIONS = {"x86-64": "static", "ppc64le": "pic"}

_EXPORTED = """
declare i32 @"{entry}"(ptr, ptr)

define i32 @"{symbol}"(ptr %words, ptr %results) "tune-cpu"="{processor}" {{
    %status = call i32 @"{entry}"(ptr %words, ptr %results)
    ret i32 %status
}}
"""


def known_symbols(triple: str) -> frozenset[str]:
    """Give all that a kernel may call outside itself."""
    return _C_LIBRARY | _C_LIBRARY_OF_MACOS if "apple" in triple else _C_LIBRARY


def object_files(module: llvm.ModuleRef, symbol: str, targets: Sequence[Target]) -> Iterator[bytes]:
    """Yield each target's object file, whose one function is `symbol`.

    Targets share one if they differ only in extensions that this kernel has no use for.
    """
    called = [function.name for function in module.functions if function.is_declaration]
    object_file = functools.cache(functools.partial(_object_file, module, symbol))

    def is_used(extension: str) -> bool:
        return any(name.startswith(_GAINS_FROM[extension]) for name in called)

    for target in targets:
        yield object_file(target._replace(extensions=tuple(filter(is_used, target.extensions))))


def _object_file(portable: llvm.ModuleRef, symbol: str, target: Target) -> bytes:
    machine = _machine(target)
    module = portable.clone()
    exported = _EXPORTED.format(entry=ENTRY, symbol=symbol, processor=_tuned_for(target))
    parts = [llvm.parse_assembly(text) for text in (exported, byte_products.definitions(target))]
    for part in (module, *parts):
        part.triple, part.data_layout = machine.triple, str(machine.target_data)
    for part in parts:
        module.link_in(part)

    # What is internal is dropped once it has been inlined.
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != symbol:
            value.linkage = "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)

    for function in module.functions:
        is_outside = function.is_declaration and not function.name.startswith("llvm.")
        if is_outside and function.name not in known_symbols(target.triple):
            raise TypeError(f"{symbol} calls {function.name}, but a kernel must stand alone")
    return machine.emit_object(module)


def _tuned_for(target: Target) -> str:
    """Name the processor whose costs choose among the allowed instructions. It allows none."""
    return llvm.get_host_cpu_name() if target.triple == llvm.get_process_triple() else BASELINE


@functools.cache
def _machine(target: Target) -> llvm.TargetMachine:
    """Set LLVM up as numba does for code that is loaded into a running process."""
    triple = target.triple
    if triple != llvm.get_process_triple():
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        if "windows" in triple:
            triple += "-elf"  # all that the loader takes; on Windows itself, llvmlite adds this
    architecture, features = llvm.Target.from_triple(triple), target.extensions
    if architecture.name == "x86-64":
        features += _X86_PREFERENCES
    return architecture.create_target_machine(
        cpu=target.level,
        features=",".join(f"+{name}" for name in features),
        opt=3,
        reloc=_RELOCATIONS.get(architecture.name, "default"),
        jit=True,
    )
