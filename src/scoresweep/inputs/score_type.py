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
_NAMES = "bfloat16", "float16", "float32", "float64", "int32", "int64", "uint64"
# NumPy has no bfloat16, so such scores are held as float32 with a note on their type.
BFLOAT16 = np.dtype(np.float32, metadata={"score_type": "bfloat16"})
# The bits after the leading one; the exponents of the least normal and the first infinite value.
_NARROW = {"bfloat16": (7, -126, 128), "float16": (10, -14, 16), "float32": (23, -126, 128)}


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
    def of(dtype: np.dtype[Any], direction: Direction = "higher") -> ScoreType:
        """The type that holds numbers of `dtype`."""
        return ScoreType._of(dtype, dtype.metadata == BFLOAT16.metadata, direction)

    @staticmethod
    @cache
    def _of(dtype: np.dtype[Any], is_bfloat16: bool, direction: Direction) -> ScoreType:
        if is_bfloat16:
            return ScoreType("bfloat16", direction)
        if dtype.kind == "f":
            return ScoreType(f"float{min(8 * dtype.itemsize, 64)}", direction)
        bits = 8 * dtype.itemsize + (dtype.kind == "u")
        return ScoreType("int32" if bits <= 32 else "int64" if bits <= 64 else "uint64", direction)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return BFLOAT16 if self.value == "bfloat16" else np.dtype(self.value)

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
        scores = _as_bfloat16(scores) if self.value == "bfloat16" else scores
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
        if self.value in _NARROW and float(threshold) == self.strictest:
            return -self.loosest
        with np.errstate(over="ignore", under="ignore"):
            rounded = self.dtype.type(threshold)
        return float(_as_bfloat16(np.array([rounded]))[0] if self.value == "bfloat16" else rounded)

    def narrowed(self, thresholds: Array) -> Array:
        """`round` for an array of float thresholds and a float type."""
        with np.errstate(over="ignore", under="ignore"):
            rounded = thresholds.astype(self.dtype)
        if self.value in _NARROW:
            rounded[thresholds == np.float64(self.strictest)] = -self.loosest
        return (_as_bfloat16(rounded) if self.value == "bfloat16" else rounded).astype(np.float64)

    def thresholds(self, scores: Array) -> Array:
        """The thresholds to hand out for these scores, which are widened as by `scores`.

        For a narrow float it is the loosest float64 that rounds to the score. So it flags the same
        rows whether an engine narrows the threshold, widens the scores, or reads them from text.
        """
        if self.value not in _NARROW or not len(scores):
            return scores
        digits, least, _ = _NARROW[self.value]
        bits, tiny, low, high = scores.view(np.int64), 2.0**least, scores.min(), scores.max()
        # Halfway to the next score rounds to the even one, so an odd score's lies a step inward.
        # Polars and PyTorch narrow to 16 bits by way of 32, and the step must survive that.
        # DuckDB narrows a number's text, so a float32 stays halfway only where that text is exact.
        is_half = self.value != "float32"
        inward: Array | int = 1
        if is_half:
            inward = bits >> (52 - digits) & 1
        elif not max(-low, high) < 2**16:
            inward = (bits >> (52 - digits) & 1) | (abs(scores) < 2**16) | (abs(scores) >= 2**53)
        moves = inward * (2**28 * is_half + 1) - (1 << (51 - digits))
        if not low > 0:
            moves = moves * (bits >> 63 | 1)
        found: Array = (bits - moves if self.flip else bits + moves).view(np.float64)
        if not (tiny < low and high < math.inf):
            # Those bits took values to lie ever closer toward zero, and to go on for ever.
            at, gap = np.flatnonzero(abs(scores) <= tiny), tiny / 2**digits
            moves = (scores[at] / gap % 2 * 2.0**-12 if is_half else 2.0**-28) - 0.5
            found[at] = scores[at] + moves * (-gap if self.flip else gap)
            np.copyto(found, scores, where=~np.isfinite(scores))
        return found

    @cached_property
    def last(self) -> Number:
        """The finite score at the positive end; for integers, of the type of their thresholds."""
        if self.dtype.kind != "f":
            limits = np.iinfo(self.threshold_dtype)
            return int(max(limits.min, -limits.max) if self.flip else limits.max)
        digits, _, beyond = _NARROW.get(self.value, (52, 0, 1024))
        return math.copysign(math.ldexp(2 - 2.0**-digits, beyond - 1), -self.loosest)

    @cached_property
    def strictest(self) -> Number:
        """The threshold that is to flag nothing, which JSON needs to be finite.

        For a narrow float it lies a quarter of a step past the last score. Any further, and NumPy
        would warn of an overflow as it narrows it. We never round it back to that score.
        """
        if self.value not in _NARROW:
            return self.last
        digits, _, beyond = _NARROW[self.value]
        return self.last + math.copysign(2.0 ** (beyond - digits - 3), self.last)

    def flagging_nothing(self, top_scores: Array) -> Array:
        """For each group's top score, `strictest`; or the next threshold, if it is the last."""
        reached = self.flags(top_scores, self.last)
        return np.where(reached, self.just_above(top_scores), self.strictest)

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
        if self.value == "bfloat16":  # to the next one, away from zero or toward it
            away = (above > 0) != bool(self.flip)
            above = ((above.view(np.uint32) + away * np.uint32(0xFFFF)) >> 16 << 16).view("f4")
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
        if len(kinds) == 1:
            return kinds.pop()
        return ScoreType.of(np.result_type(*(kind.dtype.str for kind in kinds)), direction)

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


def _as_bfloat16(values: Array) -> Array:
    """Float32 values rounded to their upper 16 bits, with ties to even."""
    bits = values.view(np.uint32)
    rounded = ((bits + (bits >> 16 & 1) + np.uint32(0x7FFF)) >> 16 << 16).view(np.float32)
    return np.where(values == values, rounded, values)


ScoreType.FLOAT32, ScoreType.FLOAT64 = (ScoreType.of(np.dtype(name)) for name in ("f4", "f8"))
