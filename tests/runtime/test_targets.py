"""Which code a processor is given."""

import llvmlite.binding as llvm
import pytest

from tanglewood._runtime.targets import runnable_targets, targets_at

X86 = "x86_64-unknown-linux-gnu"
V2 = "cx16 sahf popcnt sse3 ssse3 sse4.1 sse4.2"
V3 = f"{V2} avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
V4 = f"{V3} avx512f avx512bw avx512cd avx512dq avx512vl"
PROCESSORS = {
    "Core 2": ("cx16 sahf sse3 ssse3", "x86-64"),
    "Ivy Bridge": (f"{V2} avx f16c xsave", "x86-64-v2"),
    "Zen 3": (f"{V3} sse4a sha", "x86-64-v3"),
    "Alder Lake": (f"{V3} avxvnni gfni", "x86-64-v3+avxvnni"),
    "Knights Mill": (f"{V3} avx512f avx512cd avx512vpopcntdq", "x86-64-v3"),
    "Skylake X": (V4, "x86-64-v4"),
    "Cascade Lake": (f"{V4} avx512vnni", "x86-64-v4+avx512vnni"),
    "Zen 5": (f"{V4} avxvnni avx512vnni avx512vpopcntdq", "x86-64-v4+avx512vnni+avx512vpopcntdq"),
}


@pytest.mark.parametrize("name", PROCESSORS)
def test_a_processor_gets_its_best_target_and_compiling_for_its_level_serves_it(name):
    features, expected = PROCESSORS[name]
    best = runnable_targets(X86, features.split())[-1]
    assert str(best) == expected
    assert best in targets_at(X86, best.level)


@pytest.mark.parametrize("missing", V4.split())
def test_one_missing_feature_rules_out_its_level_and_all_above(missing):
    features = set(PROCESSORS["Zen 5"][0].split()) - {missing}
    levels = {"x86-64": "", "x86-64-v2": V2, "x86-64-v3": V3}
    expected = {level for level, needs in levels.items() if missing not in needs.split()}
    assert {target.level for target in runnable_targets(X86, features)} == expected


@pytest.mark.skipif(not llvm.get_process_triple().startswith("x86_64"), reason="needs x86-64")
def test_llvm_reports_features_by_these_names():
    assert set(PROCESSORS["Zen 5"][0].split()) <= llvm.get_host_cpu_features().keys()


def test_other_architectures_have_one_target():
    assert list(map(str, runnable_targets("arm64-apple-darwin23", ["neon", "sve"]))) == ["generic"]
    with pytest.raises(ValueError, match="must be one of generic; got 'x86-64-v3'"):
        targets_at("aarch64-unknown-linux-gnu", "x86-64-v3")
