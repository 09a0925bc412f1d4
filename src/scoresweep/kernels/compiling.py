"""How kernels are compiled. Never `parallel=True`: it is not safe across forks or callers."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from scoresweep.kernels.cache import cache_for

Function = TypeVar("Function", bound=Callable[..., Any])

# Indexing with an unsigned integer drops Numba's test for negative indices.
u: Callable[[Any], int] = numba.uint64

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_IDLE_PASSES = {
    *("WithLifting", "InlineClosureLikes", "MakeFunctionToJitFunction", "InlineInlinables"),
    *("FindLiterallyCalls", "LiteralUnroll", "NopythonRewrites", "RewriteDynamicRaises"),
}
_signatures: dict[tuple[Any, ...], Any] = {}


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for a user's own functions: intrinsics exist only as machine code."""
    with global_compiler_lock:
        disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = disabled


@contextmanager
def _collection_paused() -> Iterator[None]:
    """The compiler makes so many objects that looking for cycles takes 5% of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def _calls_remembered() -> Iterator[None]:
    """Numba tries every overload of `+` or `[]` again at each use, in each round of inference."""
    context = cpu_target.typing_context
    if "resolve_function_type" in vars(context):  # within the compilation of a caller
        yield
        return
    resolve = context.resolve_function_type

    def remembered(function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords:
            return resolve(function, arguments, keywords)
        if (key := (function, *arguments)) not in _signatures:
            _signatures[key] = resolve(function, arguments, keywords)
        return _signatures[key]

    context.resolve_function_type = remembered
    try:
        yield
    finally:
        del context.resolve_function_type


class _Compiler(Compiler):  # type: ignore[misc]
    """Without the passes for what kernels never hold, such as closures and array expressions."""

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [one for one in pipeline.passes if one[0].__name__ not in _IDLE_PASSES]
        pipeline.finalize()
        return [pipeline]


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    with _jit_enabled():
        dispatcher = numba.njit(**_OPTIONS, **options, pipeline_class=_Compiler)(function)
    # Numba jits its own built-ins as it compiles.
    quicker = _collection_paused()(_calls_remembered()(dispatcher.compile))
    dispatcher.compile = _jit_enabled()(quicker)
    return dispatcher


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = _dispatcher(function, **options)
    dispatcher._cache = cache_for(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so needs no reference counting."""
    return _compile(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    return _compile(function, _nrt=True)


def helper(function: Function) -> Function:
    """A function that only kernels call."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, _dispatcher(function, **options))
