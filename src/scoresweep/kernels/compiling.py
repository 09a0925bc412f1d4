"""How kernels are compiled. Never `parallel=True`: it is not safe across forks or callers."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from scoresweep.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Indexing with an unsigned integer drops Numba's test for negative indices.
u: Callable[[Any], int] = numba.uint64

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    dispatcher._cache = KernelCache(function.__name__)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so needs no reference counting."""
    return _compile(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    return _compile(function, _nrt=True)


def helper(function: Function) -> Function:
    """A function that only kernels call."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**_OPTIONS, **options)(function))
