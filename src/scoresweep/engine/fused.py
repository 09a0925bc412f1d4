"""An area of a small, clean input in four calls, where the general way would be mostly overhead."""

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.areas import area_of_one_group
from scoresweep.kernels.partition import split_classes

_KEY_TYPES = {kind.dtype: kind.key_dtype for kind in (ScoreType.FLOAT64, ScoreType.FLOAT32)}
_LABEL_TYPES = {np.dtype(name) for name in ("bool", "int8", "uint8", "int32", "int64", "float64")}


def small_area(labels: Array, scores: Array, area: int) -> float | None:
    """None for anything that needs a conversion, an error or a warning."""
    key_type = _KEY_TYPES.get(scores.dtype)
    if key_type is None or labels.dtype not in _LABEL_TYPES or scores.ndim != 1:
        return None
    size = len(scores)
    if size > tuning.FUSED_ROWS or labels.shape != scores.shape:
        return None
    # Copies this small cost less than a check of flags, and give the kernel one array layout.
    keys = np.empty(size, key_type)
    negatives = split_classes(labels.copy(), scores.copy(), keys)
    if not 0 < negatives < size:
        return None
    keys[:negatives].sort()
    keys[negatives:].sort()
    return area_of_one_group(keys, negatives, area)
