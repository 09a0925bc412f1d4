"""How good the predicted classes are."""

from __future__ import annotations

import math

from scoresweep.aliases import Data, Missing, pl
from scoresweep.api.probability import Keys
from scoresweep.api.subject import warn_undefined
from scoresweep.engine.answering import answer
from scoresweep.frames.class_report import report_table
from scoresweep.frames.grouping import key_columns, number_groups, with_keys
from scoresweep.frames.plan import Outcome
from scoresweep.inputs.classes import check_labels, read_predictions
from scoresweep.inputs.rows import Reader
from scoresweep.summaries.classes import CLASS_RATES, class_counts


def classification_report(
    y: Data,
    predicted: Data,
    *,
    labels: Data | None = None,
    by: Keys | None = None,
    weight: Data | None = None,
    missing: Missing = "raise",
) -> pl.DataFrame:
    """`precision, recall, f1, support` for each `class`, then for each `average`.

    The rows of the averages (macro, micro, weighted) also have `accuracy` and `majority_accuracy`,
    that of always answering the most common class. An average leaves out the classes for which
    its rate is undefined. `by` is a column, or a dict or frame of them.

    >>> report = classification_report(["a", "a", "b"], ["a", "b", "b"])
    >>> report.select("class", "average", "recall").rows()[:3]
    [('a', None, 0.5), ('b', None, 1.0), (None, 'macro', 0.75)]
    """
    names = check_labels(labels)
    keys, groups = number_groups(pl.DataFrame() if by is None else key_columns(by, "group"))
    rows = read_predictions(Reader(weight, missing, groups=groups), y, predicted, names)
    summary = class_counts(names)
    outcome = Outcome.of(rows, answer(rows, [summary]))
    table = report_table(outcome.answers[summary], outcome, names, missing == "drop")
    if by is None and any(table.get_column(name).has_nulls() for name in CLASS_RATES):
        warn_undefined("Part of the report", "true and predicted rows of each class")
        table = table.with_columns(pl.col(*CLASS_RATES).fill_null(math.nan))
    return with_keys(keys, table)
