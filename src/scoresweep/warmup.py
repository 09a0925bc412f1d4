"""Compiling the kernels ahead of use, such as in an image build."""

import itertools
import tempfile
from pathlib import Path

import numpy as np

import scoresweep as ss
from scoresweep import tuning
from scoresweep.aliases import pl
from scoresweep.kernels import cache


def warm_up() -> Path:
    """Fill the disk cache for every type of score, and return the folder that holds it."""
    folder = _writable_folder()
    rng = np.random.default_rng(0)
    rows = 2 * max(tuning.RANGE_ROWS, tuning.LOOKUP_ROWS)
    draws, weights, groups = rng.random(rows), rng.random(rows), rng.integers(5000, size=rows)
    for dtype in (np.float64, np.float32, np.int64, np.int32):
        scores = (rng.random(rows) * 2**20).astype(dtype)
        ss.roc_auc(draws < 0.001, scores)
        frame = pl.DataFrame({"y": draws < 0.5, "score": scores, "w": weights, "g": groups})
        for weight, by in itertools.product((None, "w"), (None, "g")):
            ss.evaluate(
                frame, "y", "score", by=by, weight=weight, cutoff=[ss.MaxFBeta(), 0.5], ci=0.95
            )
    small_types = itertools.product(
        ("bool", "int8", "uint8", "int32", "int64", "float64"), ("f4", "f8")
    )
    for label_type, score_type in small_types:
        ss.roc_auc(np.array([0, 1], label_type), np.array([0, 1], score_type))
    return folder


def _writable_folder() -> Path:
    for folder in cache.folders():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    raise OSError("No cache folder can be written. Set NUMBA_CACHE_DIR to one that can.")
