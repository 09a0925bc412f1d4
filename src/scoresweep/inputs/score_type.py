"""How a type of score maps to the kernels' keys, and keys back to thresholds."""

from __future__ import annotations

import math
from collections.abc import Iterable
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np

from scoresweep.aliases import Array, Number
from scoresweep.errors import InputError
from scoresweep.kernels.partition import encode

_TOP_BIT = np.uint64(1 << 63)


class ScoreType(Enum):
    FLOAT16 = "float16"
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    INT32 = "int32"  # and booleans and narrower integers
    INT64 = "int64"  # and uint32
    UINT64 = "uint64"

    @staticmethod
    def of(dtype: np.dtype[Any]) -> ScoreType:
        return _TYPES[dtype.kind, dtype.itemsize]

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.value)

    @property
    def flip(self) -> int:
        """A kernel's key of a score is `key_of(score) ^ flip`."""
        return 0

    @cached_property
    def key_dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int64 if self.dtype.itemsize == 8 else np.int32)

    @cached_property
    def threshold_dtype(self) -> np.dtype[Any]:
        return np.dtype(self.dtype.kind + "8")

    @cached_property
    def ceiling_key(self) -> int:
        """The key of a score so high that no threshold lies above it."""
        if self.dtype.kind != "f":
            return -(2**63)
        return self.key(math.inf)

    def for_kernels(self, scores: Array) -> Array:
        """Scores of `dtype` in the same order, in one of the four types that kernels take."""
        if self is ScoreType.FLOAT16:
            scores = scores.astype(np.float32)
        elif self is ScoreType.UINT64:
            scores = (scores ^ _TOP_BIT).view(np.int64)
        else:
            return scores
        scores.setflags(write=False)
        return scores

    def keys(self, scores: Array) -> Array:
        scores = scores.astype(self.dtype)
        scores.setflags(write=False)
        keys = np.empty(len(scores), self.key_dtype)
        encode(self.for_kernels(scores), keys)
        return keys

    def round(self, threshold: Number) -> Number:
        """The threshold as scores of this type see it. Integers may leave the type's range."""
        if self.dtype.kind != "f":
            return math.ceil(min(max(threshold, -(2**63)), 2**64))
        if isinstance(threshold, int) and abs(threshold) >= 2**1023:
            return math.inf if threshold > 0 else -math.inf
        with np.errstate(over="ignore"):
            return float(self.dtype.type(threshold))

    def key(self, threshold: Number) -> int:
        """Rows are flagged when their key is at most this."""
        rounded = self.round(threshold)
        if self.dtype.kind == "f":
            return int(self.keys(np.array([rounded]))[0])
        return ~(int(rounded) - (self is ScoreType.UINT64) * 2**63)

    def scores(self, keys: Array) -> Array:
        """The scores that have these keys, widened exactly to `threshold_dtype`."""
        if self.dtype.kind != "f":
            scores = ~keys.astype(np.int64, copy=False)
            return scores.view(np.uint64) ^ _TOP_BIT if self is ScoreType.UINT64 else scores
        signed = np.negative(keys, dtype=self.key_dtype, casting="unsafe")
        floats = np.float64 if self is ScoreType.FLOAT64 else np.float32
        if len(signed) and signed.min() < 0:
            signed = np.where(signed < 0, np.iinfo(signed.dtype).min - signed, signed)
        return signed.view(floats).astype(np.float64, copy=False)

    def just_above(self, scores: Array) -> Array:
        """The lowest thresholds that these scores miss. Only NaN is missed by infinity."""
        if self.dtype.kind != "f":
            return np.minimum(scores, np.iinfo(scores.dtype).max - 1) + 1
        with np.errstate(over="ignore", under="ignore"):
            above = np.nextafter(scores.astype(self.dtype), self.dtype.type(np.inf))
        return np.where(scores == np.inf, np.nan, above.astype(np.float64))

    @staticmethod
    def common(types: Iterable[ScoreType]) -> ScoreType:
        kinds = set(types)
        if kinds <= {ScoreType.INT32, ScoreType.INT64, ScoreType.UINT64} and len(kinds) > 1:
            return ScoreType.INT64
        return ScoreType.of(np.result_type(*(kind.dtype for kind in kinds)))

    def convert(self, keys: Array, source: ScoreType) -> Array:
        """Keys of another type as keys of this one, which must hold each score exactly."""
        if source is self:
            return keys
        scores = source.scores(keys)
        with np.errstate(invalid="ignore"):
            converted = scores.astype(self.dtype)
            exact = (converted.astype(scores.dtype) == scores) & ((converted < 0) == (scores < 0))
        if not exact.all():
            raise InputError(
                f"The {source.value} score {scores[exact.argmin()]} has no exact {self.value} "
                "value, so these sweeps cannot be merged. Build them from scores of one type."
            )
        return self.keys(converted)


_TYPES: dict[tuple[str, int], ScoreType] = {
    **{(kind, size): ScoreType.INT32 for kind in "biu" for size in (1, 2)},
    ("u", 4): ScoreType.INT64,
    ("f", np.dtype(np.longdouble).itemsize): ScoreType.FLOAT64,  # regression on large integers
    **{(kind.dtype.kind, kind.dtype.itemsize): kind for kind in ScoreType},
}
