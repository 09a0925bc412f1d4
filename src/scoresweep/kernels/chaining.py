"""Calling kernels one after another, for many pieces, with no interpreter between them.

A kernel that calls another by name compiles it again, for each combination. A chain calls the
machine code that is there already, by its address. Numba passes an array as the fields of its
struct, so a call of arrays and integers is a row of machine words.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from scoresweep.aliases import Array
from scoresweep.kernels.compiling import kernel
from scoresweep.kernels.intrinsics import intrinsic, vector_address

_WORDS = 88  # of a call. In every C calling convention, a function ignores those past its own.
_I64 = ir.IntType(64)
_addresses: dict[tuple[Any, ...], int] = {}


class Chain:
    """Kernels with their arguments. What differs between pieces must be the contents of arrays."""

    def __init__(self) -> None:
        self._words: list[int] = []  # for each call: where the next starts, an address, arguments
        self._arrays: list[Array] = []  # kept alive

    def add(self, function: Callable[..., Any], *arguments: Array | int) -> None:
        """What the kernel returns is ignored."""
        kinds: list[Any] = [function]
        words: list[int] = []
        for one in arguments:
            if isinstance(one, np.ndarray):
                kinds += one.dtype, one.ndim, one.flags.num
                words += 0, 0, one.size, one.itemsize, _start_of(one), *one.shape, *one.strides
                self._arrays.append(one)
            else:
                assert type(one) is int, "floats and flags travel in other registers"
                kinds.append(None)
                words.append(one)
        assert len(words) < _WORDS
        if (address := _addresses.get(key := tuple(kinds))) is None:
            address = _addresses[key] = _address_of(function, arguments)
        self._words += len(self._words) + len(words) + 2, address, *words

    def run(
        self, turns: Array, most: int, inputs: Array, given: Array, found: Array, outputs: Array
    ) -> None:
        """Run the calls for each row of `inputs`, copied to `given`; copy `found` to `outputs`.

        `turns` holds the next row, and threads may share it. Ctrl-C waits for `most` rows.
        """
        calls = np.array(self._words + [0] * _WORDS, np.int64)
        try:
            while turns[0] < len(inputs):
                if not run_chain(calls, turns, most, inputs, given, found, outputs):
                    raise IndexError("A kernel went out of bounds.")  # with NUMBA_BOUNDSCHECK
        finally:
            turns[0] = len(inputs)


def _start_of(array: Array) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    except (TypeError, ValueError):  # read-only, strided or empty; this takes several times as long
        return array.ctypes.data


def _address_of(function: Any, arguments: tuple[Any, ...]) -> int:
    function.compile(signature := tuple(map(numba.typeof, arguments)))
    compiled = function.overloads[signature]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@intrinsic
def _call(typing: Any, calls: Any, start: Any) -> Any:
    """Call the address at `start` with the words after it, and return the kernel's status."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = vector_address(context, builder, calls, arguments[0], arguments[1], _WORDS)
        first = builder.bitcast(row, _I64.as_pointer())
        address, *words = (builder.load(builder.gep(first, [_I64(at)])) for at in range(_WORDS))
        result, error = (cgutils.alloca_once(builder, _I64, 8) for _ in range(2))
        given = [result, error, *words]
        kind = ir.FunctionType(ir.IntType(32), [one.type for one in given])
        return builder.call(builder.inttoptr(address, kind.as_pointer()), given)

    return types.int32(calls, types.int64), generate


@intrinsic
def _take_turn(typing: Any, turns: Any) -> Any:
    """Add 1 to `turns[0]` atomically, and return what it was."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.make_array(turns)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", first, _I64(1), "monotonic")

    return types.int64(turns), generate


@kernel
def run_chain(
    calls: Array, turns: Array, most: int, inputs: Array, given: Array, found: Array, outputs: Array
) -> bool:
    """False if a kernel raised an error, for which Numba's status is above 0."""
    for _ in range(most):
        row = _take_turn(turns)
        if row >= len(inputs):
            break
        for at in range(len(given)):
            given[at] = inputs[row, at]
        start = 0
        while calls[start]:
            if _call(calls, start + 1) > 0:
                return False
            start = calls[start]
        for at in range(len(found)):
            outputs[row, at] = found[at]
    return True
