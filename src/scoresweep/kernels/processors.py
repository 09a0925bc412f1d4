"""Families of processors with the same vector instructions, which can share compiled kernels."""

import numba
from numba.core.codegen import get_host_cpu_features

_V2 = {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
_V3 = _V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_V4 = _V3 | {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}

AVX2, AVX512 = "x86-64-v3", "x86-64-v4"
# By LLVM's names, with the best first.
_FAMILIES = {AVX512: _V4, AVX2: _V3, "x86-64-v2": _V2, "generic": set()}


def own_family() -> str | None:
    """The best family that this machine belongs to; None if the user has told Numba a CPU."""
    if numba.config.CPU_NAME is not None or numba.config.CPU_FEATURES is not None:
        return None
    present = {name[1:] for name in get_host_cpu_features().split(",") if name.startswith("+")}
    return next(family for family, needed in _FAMILIES.items() if needed <= present)


def features_of(family: str) -> str:
    return ",".join(f"+{name}" for name in sorted(_FAMILIES[family]))


def environment_for(family: str | None) -> dict[str, str]:
    """The variables that make a new process compile for a family."""
    return {"NUMBA_CPU_NAME": family, "NUMBA_CPU_FEATURES": features_of(family)} if family else {}
