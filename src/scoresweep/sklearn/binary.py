"""From scikit-learn's inputs to the engine's binary rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.errors import InputError
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import TEXT, Column
from scoresweep.inputs.labels import equals
from scoresweep.inputs.options import shown
from scoresweep.inputs.reader import Reader, as_scores
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.multiclass.scores import flag_column


def flags_of(labels: Column, positive: Any) -> Array:
    if (labels.dtype == TEXT) != isinstance(positive, str):
        return np.zeros(len(labels), bool)
    if labels.dtype == TEXT:
        return equals(labels.values, positive)
    return labels.mask(lambda block: block == positive)


def check_usual_labels(classes: Array) -> None:
    found = set(classes.tolist())
    if not (found <= {0, 1} or found <= {-1, 1}):
        raise InputError(
            f"y_true takes value in {{{shown(classes)}}} and pos_label is not specified. Use 0 "
            "and 1, or -1 and 1, or pass pos_label."
        )


def binary_rows(flags: Array, scores: Array, weight: Column | None) -> Rows:
    """Of labels and scores that are already checked."""
    target, score = flag_column(flags), as_scores(as_column(scores, "y_score"))
    if weight is None:
        return Rows(target, score, None, Groups())
    return Reader(weight).binary(target, score)
