"""The ROC and precision-recall curves."""

from __future__ import annotations

from typing import Any, Unpack

import altair as alt
import numpy as np
import polars as pl

from scoresweep.engine.summary import Partial
from scoresweep.metrics.areas import Areas
from scoresweep.metrics.points import Points, pr_points, roc_points
from scoresweep.plot.lines import MAX_POINTS, Label, Line, Lines, Options, Scores, lines_of
from scoresweep.plot.style import guide, layered, unit_axes

_ROC, _PR = roc_points(MAX_POINTS), pr_points(MAX_POINTS)


def roc(
    data: Any, label: Label = None, score: Scores = None, **options: Unpack[Options]
) -> alt.LayerChart:
    """The ROC curve, with the diagonal of chance and each line's exact area in the legend.

    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.4, 0.6, 0.8]})
    >>> roc(frame, "y", "p").title.subtitle
    ['AUC 0.750']
    """
    lines = _with_areas(lines_of(data, label, score, options, [Areas(), _ROC]), "AUC", "roc_auc")
    points = lines.stack(lambda line: _curve(line, _ROC))
    axes = unit_axes("fpr", "False positive rate", "tpr", "Recall (true positive rate)")
    # Straight lines are right here: a tie is a diagonal, and the area is their trapezoids.
    curve = _drawn(points, lines, "linear").encode(**axes)
    return layered([curve, guide("fpr", "tpr")], "ROC curve", lines.notes)


def pr(
    data: Any, label: Label = None, score: Scores = None, **options: Unpack[Options]
) -> alt.LayerChart:
    """The precision-recall curve as steps, with a dashed line at the share of positives.

    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.4, 0.6, 0.8]})
    >>> pr(frame, "y", "p").title.subtitle[0]
    'AP 0.833'
    """
    lines = lines_of(data, label, score, options, [Areas(), _PR])
    lines = _with_areas(lines, "AP", "average_precision")

    def from_no_recall(line: Line) -> Partial:
        precision, recall = _curve(line, _PR).values()
        return {
            "precision": np.append(precision[:1], precision),
            "recall": np.append(recall[:1] * 0, recall),
        }

    points = lines.stack(from_no_recall)
    axes = unit_axes("recall", "Recall", "precision", "Precision")
    # Each precision holds over the recall that it gains, as in average precision. No threshold
    # reaches the straight line between two points.
    curve = _drawn(points, lines, "step-before").encode(**axes)
    # The last point flags every row, so its precision is the share of positives.
    chance = (
        alt.Chart(points.unique("line", keep="last", maintain_order=True))
        .mark_rule(strokeDash=[4, 4])
        .encode(y="precision:Q", color=lines.colour)
    )
    notes = [*lines.notes, "Dashed: the share of positives, which guessing reaches"]
    return layered([curve, chance], "Precision-recall curve", notes)


def _curve(line: Line, points: Points) -> Partial:
    shown = slice(None if line.has_both_classes else 0)
    return {name: line.found[points][name][shown] for name in points.columns}


def _with_areas(lines: Lines, title: str, name: str) -> Lines:
    for line in lines:
        area = line.found[Areas()][name]
        text = f"{title} {area[0]:.3f}" if line.has_both_classes else "needs both classes"
        if len(lines.lines) == 1 and lines.legend_title is None:
            lines.notes.append(text)
        else:
            line.name += f" ({text})"
    return lines


def _drawn(points: pl.DataFrame, lines: Lines, interpolate: Any) -> Any:
    curve = alt.Chart(points).mark_line(interpolate=interpolate, strokeJoin="round")
    return curve.encode(color=lines.colour, order="step:Q")
