"""Reading a column that holds either scores or predicted labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import TEXT, Column
from scoresweep.inputs.labels import binary_labels
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.rows import Rows


def read_decisions(reader: Reader, y: Any, score: Any) -> Rows:
    """As `Reader.binary`, but the scores may be predicted labels, which become 0 and 1."""
    scores = as_column(score, "score")
    if reader.pos_label is None and scores.dtype != TEXT:
        return reader.binary(y, scores)
    rows, _ = reader.complete(as_column(y, "label"), scores)
    predicted, labels = rows.score, rows.target
    if predicted.dtype == TEXT or (
        reader.pos_label is not None and _are_labels(predicted, labels, reader.pos_label)
    ):
        # Under the labels' name, so that both columns together may hold only two values.
        flags = binary_labels(replace(predicted, name=labels.name), reader.pos_label, reader.audit)
        # The threshold's type must follow from the column's type alone.
        dtype = np.dtype(np.float64) if predicted.dtype == TEXT else predicted.dtype
        rows.score = Column(predicted.name, flags, dtype)
    return reader.as_binary(rows)


def _are_labels(predicted: Column, labels: Column, pos_label: Any) -> bool:
    """Whether numbers hold no value but `pos_label` and the other label."""
    if labels.dtype == TEXT or not len(labels):
        return False
    classes = {pos_label, *labels.extent()}
    ends = set(predicted.extent())
    if len(classes | ends) > 2:
        return False
    low, high = min(ends), max(ends)
    whole = all(float(end).is_integer() for end in ends - classes)
    return whole and not predicted.mask(lambda block: (block != low) & (block != high)).any()
