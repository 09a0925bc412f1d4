"""How a type of score maps to the kernels' keys, and keys back to thresholds.

This is the one place that knows the direction: keys always rise away from the positive end, and
"above" and "top" mean toward that end.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from scoresweep.aliases import Array, Number
from scoresweep.errors import InputError
from scoresweep.kernels.partition import encode

Direction: TypeAlias = Literal["higher", "lower"]
DIRECTIONS: tuple[Direction, ...] = "higher", "lower"

_TOP_BIT = np.uint64(1 << 63)
_NAMES = "float16", "float32", "float64", "int32", "int64", "uint64"


@dataclass(frozen=True)
class ScoreType:
    value: str  # one of _NAMES
    direction: Direction = "higher"

    FLOAT32: ClassVar[ScoreType]
    FLOAT64: ClassVar[ScoreType]

    def __post_init__(self) -> None:
        if self.value not in _NAMES or self.direction not in DIRECTIONS:
            raise ValueError(f"There is no {self}.")

    @staticmethod
    @cache
    def of(dtype: np.dtype[Any], direction: Direction = "higher") -> ScoreType:
        """The type that holds numbers of `dtype`."""
        if dtype.kind == "f":
            return ScoreType(f"float{min(8 * dtype.itemsize, 64)}", direction)
        bits = 8 * dtype.itemsize + (dtype.kind == "u")
        return ScoreType("int32" if bits <= 32 else "int64" if bits <= 64 else "uint64", direction)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.value)

    @cached_property
    def flip(self) -> int:
        """A kernel's key of a score is `key_of(score) ^ flip`."""
        return -(self.direction == "lower")

    @cached_property
    def key_dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int64 if self.dtype.itemsize == 8 else np.int32)

    @cached_property
    def threshold_dtype(self) -> np.dtype[Any]:
        return np.dtype(self.dtype.kind + "8")

    @property
    def loosest(self) -> float:
        """The threshold that flags every row."""
        return math.inf if self.flip else -math.inf

    @cached_property
    def ceiling_key(self) -> int:
        """The key of a score that no threshold lies above."""
        if self.dtype.kind != "f":
            return -(2**63)
        return self.key(-self.loosest)

    def for_kernels(self, scores: Array) -> Array:
        """Scores of `dtype` in the same order, in one of the four types that kernels take."""
        if self.value == "float16":
            scores = scores.astype(np.float32)
        elif self.value == "uint64":
            scores = (scores ^ _TOP_BIT).view(np.int64)
        else:
            return scores
        scores.setflags(write=False)
        return scores

    def keys(self, scores: Array) -> Array:
        scores = scores.astype(self.dtype)
        scores.setflags(write=False)
        keys = np.empty(len(scores), self.key_dtype)
        encode(self.for_kernels(scores), self.flip, keys)
        return keys

    def round(self, threshold: Number) -> Number:
        """The threshold as scores of this type see it. Integers may leave the type's range."""
        if self.dtype.kind != "f":
            if self.flip:
                most = np.iinfo(self.threshold_dtype).max
                return math.floor(min(max(threshold, -(2**63) - 1), most))
            return math.ceil(min(max(threshold, -(2**63)), 2**64))
        if isinstance(threshold, int) and abs(threshold) >= 2**1023:
            return math.inf if threshold > 0 else -math.inf
        with np.errstate(over="ignore"):
            return float(self.dtype.type(threshold))

    def flags(self, scores: Array, rounded: Number | Array) -> Array:
        """Which scores a threshold flags. NumPy compares any two integers exactly."""
        return scores <= rounded if self.flip else scores >= rounded

    def key(self, threshold: Number) -> int:
        """Rows are flagged when their key is at most this."""
        rounded = self.round(threshold)
        if self.dtype.kind == "f":
            return int(self.keys(np.array([rounded]))[0])
        return ~(int(rounded) - (self.value == "uint64") * 2**63) ^ self.flip

    def scores(self, keys: Array) -> Array:
        """The scores that have these keys, widened exactly to `threshold_dtype`."""
        if self.flip:
            keys = ~keys
        if self.dtype.kind != "f":
            scores = ~keys.astype(np.int64, copy=False)
            return scores.view(np.uint64) ^ _TOP_BIT if self.value == "uint64" else scores
        signed = np.negative(keys, dtype=self.key_dtype, casting="unsafe")
        floats = np.float64 if self.value == "float64" else np.float32
        if len(signed) and signed.min() < 0:
            signed = np.where(signed < 0, np.iinfo(signed.dtype).min - signed, signed)
        return signed.view(floats).astype(np.float64, copy=False)

    def just_above(self, scores: Array) -> Array:
        """The nearest thresholds that these scores miss. Only NaN is missed by infinity."""
        if self.dtype.kind != "f":
            limits = np.iinfo(scores.dtype)
            if self.flip:
                return np.maximum(scores, limits.min + 1) - 1
            return np.minimum(scores, limits.max - 1) + 1
        end = self.dtype.type(-self.loosest)
        with np.errstate(over="ignore", under="ignore"):
            above = np.nextafter(scores.astype(self.dtype), end)
        return np.where(scores == end, np.nan, above.astype(np.float64))

    @staticmethod
    def common(types: Iterable[ScoreType]) -> ScoreType:
        kinds = set(types)
        direction, *others = {kind.direction for kind in kinds}
        if others:
            raise InputError(
                'A sweep with direction="higher" cannot be merged with one with direction="lower". '
                "Build both with the same direction."
            )
        if len(kinds) > 1 and all(kind.dtype.kind != "f" for kind in kinds):
            return ScoreType("int64", direction)
        return ScoreType.of(np.result_type(*(kind.dtype for kind in kinds)), direction)

    def convert(self, keys: Array, source: ScoreType) -> Array:
        """Keys of another type as keys of this one, which must hold each score exactly."""
        if source == self:
            return keys
        scores = source.scores(keys)
        converted = scores.astype(self.dtype)
        fits = (converted < 0) == (scores < 0)
        if self.dtype.kind == "f" and scores.dtype.kind != "f":
            # An integer can round up past its type, and CPUs differ on the cast back from there.
            fits &= converted < float(np.iinfo(scores.dtype).max)
        exact = fits & (np.where(fits, converted, 0).astype(scores.dtype) == scores)
        if not exact.all():
            raise InputError(
                f"The {source.value} score {scores[exact.argmin()]} has no exact {self.value} "
                "value, so these sweeps cannot be merged. Build them from scores of one type."
            )
        return self.keys(converted)


ScoreType.FLOAT32, ScoreType.FLOAT64 = (ScoreType.of(np.dtype(name)) for name in ("f4", "f8"))
