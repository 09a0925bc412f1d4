"""An area of a small, clean input in a few calls, where the general way is mostly overhead."""

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.radix import sort_keys
from scoresweep.inputs.rows import MAX_WEIGHT, MIN_WEIGHT
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.areas import ROC_AREAS
from scoresweep.kernels.fused import plain_area, split_if_clean, weighted_area
from scoresweep.kernels.packing import pack

LABEL_TYPES = {np.dtype(name) for name in ("bool", "int8", "uint8", "int32", "int64", "float64")}
_KEY_TYPES = {kind.dtype: kind.key_dtype for kind in (ScoreType.FLOAT64, ScoreType.FLOAT32)}
_WEIGHT_LIMITS = MIN_WEIGHT, MAX_WEIGHT
_NO_MASS = np.empty((0, 0))


def small_area(
    labels: Array, scores: Array, weights: Array | None, area: int, max_fpr: float | None
) -> float | None:
    """None for anything that needs a conversion, an error or a warning."""
    key_type = _KEY_TYPES.get(scores.dtype)
    if key_type is None or labels.dtype not in LABEL_TYPES or scores.ndim != 1:
        return None
    size = len(scores)
    if size > tuning.FUSED_ROWS or labels.shape != scores.shape:
        return None
    keys, mass = np.empty(size, key_type), _NO_MASS
    if weights is not None:
        fits = weights.shape == scores.shape and weights.dtype.kind in "biuf"
        if not fits or 8 * size > tuning.FUSED_ROWS:
            return None
        weights, mass = weights.astype(np.float64), np.empty((1, size))
    negatives = split_if_clean(
        _frozen(labels), _frozen(scores), weights, _WEIGHT_LIMITS, keys, mass
    )
    if not 0 < negatives < size:
        return None
    if weights is None:
        side = area >= len(ROC_AREAS) or size <= 2 * negatives
        sort_keys(keys[negatives:] if side else keys[:negatives])
        return plain_area(keys, negatives, 1 if side else 0, area, max_fpr)
    offsets, packed = np.array((0, negatives, size)), np.empty(size, np.int64)
    pack(keys, offsets[:2], offsets[1:], packed)
    packed.sort()
    value = weighted_area(keys, negatives, mass[0], packed, area, max_fpr)
    return value if value == value else None


def _frozen(values: Array) -> Array:
    """In the one layout that the kernel is compiled for."""
    values = np.ascontiguousarray(values)[:]
    values.setflags(write=False)
    return values
