"""The memory of a column as arrays, through Arrow's C interface, which needs no pyarrow."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array, pl

NO_NULLS = np.frombuffer(b"", np.uint8)
_RELEASE, _GET = CFUNCTYPE(None, c_void_p), CFUNCTYPE(c_int, c_void_p, c_void_p)
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Chunk(NamedTuple):
    """Rows that lie together."""

    values: Array  # a row of one integer for each, or of two for 16 bytes
    validity: Array = NO_NULLS  # a bit for each row, from `first_bit` on
    first_bit: int = 0
    buffers: Array | None = None  # the address and size of each one that holds long text


class _Stream(ctypes.Structure):
    _fields_ = (("get_schema", _GET), ("get_next", _GET))


class _Array(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("length", "nulls", "offset", "n_buffers", "n_children")),
        ("buffers", POINTER(c_void_p)),
        ("children", c_void_p),
        ("dictionary", c_void_p),
        ("release", _RELEASE),
        ("private_data", c_void_p),
    )

    def __del__(self) -> None:
        if self.release:
            self.release(byref(self))


class _Memory:
    """Keeps its owner for as long as an array is made of it."""

    def __init__(self, owner: _Array, address: int | None, dtype: str, size: int) -> None:
        self._owner = owner
        data = address or ctypes.addressof(owner), True  # an empty buffer may have no address
        self.__array_interface__ = {"data": data, "shape": (size,), "typestr": dtype, "version": 3}


def value_bytes(dtype: pl.DataType) -> int | None:
    """Of a physical type, if all its values have one size. For text, that of a view."""
    if dtype in (pl.String, pl.Binary):
        return 16
    if dtype.is_integer() or dtype.is_float():
        return int(str(dtype).lstrip("UIntFloa")) // 8
    return None


def held_bytes(column: pl.Series) -> int:
    """The memory that it keeps alive. Polars' own estimate reads every row of text."""
    if column.dtype not in (pl.String, pl.Binary):
        return int(column.estimated_size())
    buffers = (chunk.buffers for chunk in chunks_of(column))
    return 16 * len(column) + sum(int(own[:, 1].sum()) for own in buffers if own is not None)


def chunks_of(column: pl.Series) -> Iterator[Chunk]:
    """Of a column that has `value_bytes`. Nothing is copied."""
    size, is_text = value_bytes(column.dtype), not column.dtype.is_numeric()
    assert size is not None
    capsule = column.__arrow_c_stream__()  # which releases the stream when it goes
    stream = _Stream.from_address(_capsule_pointer(capsule, b"arrow_array_stream"))
    while True:
        if stream.get_next(byref(stream), byref(array := _Array())):
            raise RuntimeError(f"Polars could not hand over a column of type {column.dtype}.")
        if not array.release:
            return
        if array.length:
            yield _chunk(array, size, is_text)


def _chunk(array: _Array, size: int, is_text: bool) -> Chunk:
    def read(address: int | None, dtype: str, count: int) -> Array:
        return np.asarray(_Memory(array, address, dtype, count))

    validity, address, *texts = array.buffers[: array.n_buffers]
    end, words = array.offset + array.length, -(-size // 8)
    values = read(address, f"=i{size // words}", end * words).reshape(end, words)[array.offset :]
    bits = read(validity, "|u1", -(-end // 8)) if validity and array.nulls else NO_NULLS
    buffers = None
    if is_text and len(texts) > 1:  # the last holds the sizes of the others
        buffers = np.empty((len(texts) - 1, 2), np.int64)
        buffers[:, 0] = [start or 0 for start in texts[:-1]]
        buffers[:, 1] = read(texts[-1], "=i8", len(buffers))
    return Chunk(values, bits, array.offset, buffers)
