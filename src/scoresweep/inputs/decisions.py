"""Reading a column that holds either scores or predicted labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from scoresweep.errors import InputError, option
from scoresweep.inputs.classes import first_fraction
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import TEXT, Column
from scoresweep.inputs.labels import binary_labels, comparable
from scoresweep.inputs.reader import Reader, as_scores
from scoresweep.inputs.rows import Rows


def read_decisions(reader: Reader, y: Any, score: Any) -> Rows:
    """As `Reader.binary`, but the scores may be predicted labels, which become 0 and 1."""
    scores = as_column(score, "score")
    if reader.pos_label is None and scores.dtype != TEXT:
        return reader.binary(y, scores)
    rows, _ = reader.complete(as_column(y, "label"), scores)
    predicted, labels = rows.score, rows.target
    if predicted.dtype != TEXT and not _are_labels(predicted, labels, reader.pos_label):
        return reader.as_binary(rows)
    # The threshold's type must follow from the column's type alone.
    rows.score = predicted.cast(np.float64) if predicted.dtype == TEXT else predicted
    rows = reader.as_binary(rows)  # first, so that the labels answer for their own strays
    flags = binary_labels(predicted, reader.pos_label, reader.audit, predicts=labels.name)
    rows.score = Column(predicted.name, flags, rows.score.dtype)
    return rows


def read_predicted_labels(reader: Reader, y: Any, predicted: Any) -> Rows:
    """Two classes. A prediction of the positive one has the score 1."""
    rows, _ = reader.complete(as_column(y, "label"), as_column(predicted, "prediction"))
    guesses, labels = rows.score, rows.target.name
    if (example := first_fraction(guesses)) is not None and first_fraction(rows.target) is None:
        raise InputError(
            f"The {guesses.name} has values such as {example}, which look like scores and not "
            "labels. Pass predicted labels, such as score >= 0.5, or call confusion."
        )
    try:
        rows = reader.as_binary(replace(rows, score=guesses.cast(np.int32)))
        flags = binary_labels(guesses, reader.pos_label, reader.audit, predicts=labels)
    except InputError as error:
        raise InputError(f'{error} To average over the classes, pass average="macro".') from None
    rows.score = as_scores(Column(guesses.name, flags, flags.dtype))
    return rows


def _are_labels(predicted: Column, labels: Column, pos_label: Any) -> bool:
    """Whole numbers are labels, strays and all; but 0 and 1 may be flags, and so scores."""
    if labels.dtype == TEXT or not len(labels):
        return False
    pos_label = comparable(labels, pos_label)
    classes, ends = {pos_label, *labels.extent()}, set(predicted.extent())
    if first_fraction(predicted) is not None:
        return not predicted.mask(lambda block: ~np.isin(block, list(classes))).any()
    if not ends <= {0, 1}:
        return True
    readings_agree = all((end == pos_label) == (end == 1) for end in ends)
    if readings_agree or len(classes | ends) > 2 or (predicted.dtype == bool and pos_label != 0):
        return False
    if predicted.dtype.kind in "iu" or predicted.dtype == labels.dtype == bool:
        return True
    raise InputError(
        f"Does the {predicted.name} hold scores or predicted labels? With "
        f"{option('pos_label', pos_label)} its 0s and 1s would be flagged differently. For "
        f"scores, pass {option('threshold', 0.5)}; for labels, cast it to integers."
    )
