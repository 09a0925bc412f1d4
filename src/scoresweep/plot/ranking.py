"""The ROC and precision-recall curves."""

from __future__ import annotations

from typing import Any, Literal, Unpack

import altair as alt
import numpy as np
import polars as pl

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial, take
from scoresweep.inputs.options import check_choice
from scoresweep.metrics.areas import Areas
from scoresweep.metrics.points import Points, pr_points, roc_points
from scoresweep.plot.lines import MAX_POINTS, Label, Line, Lines, PlotOptions, Scores, lines_of
from scoresweep.plot.style import guide, layered, unit_axes
from scoresweep.query.options import with_options

_ROC, _PR = roc_points(MAX_POINTS), pr_points(MAX_POINTS)
_LOG_POINTS = 50


@with_options
def roc(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    fpr_scale: Literal["linear", "log"] = "linear",
    **options: Unpack[PlotOptions],
) -> alt.LayerChart:
    """Plot the ROC curve: recall (sensitivity) against the false positive rate.

    Parameters
    ----------
    data : table, Sweep or dict of Sweep
        The rows, as `evaluate` takes them. Each sweep of a dict is a line, named by its key.
    label, score : str or expression, optional
        Columns of the table. A list of scores gives a line for each. Leave both out for sweeps,
        or for a counts table from `score_counts`.
    fpr_scale : {"linear", "log"}, default "linear"
        A logarithmic axis opens up the low rates at which a rare class is flagged.
    by : str, expression or list of them, optional
        Group keys. Each group is a line.

    Returns
    -------
    altair.LayerChart
        The curves and the dashed line of guessing, with each exact area (AUROC) in the legend.

    Examples
    --------
    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.4, 0.6, 0.8]})
    >>> roc(frame, "y", "p").title.subtitle
    ['AUC 0.750']
    """
    check_choice("fpr_scale", fpr_scale, ("linear", "log"))
    lines = _with_areas(lines_of(data, label, score, options, [Areas(), _ROC]), "AUC", "roc_auc")
    points, chance = lines.stack(lambda line: _curve(line, _ROC)), guide("fpr", "tpr")
    axes = unit_axes("fpr", "False positive rate", "tpr", "Recall (true positive rate)")
    if fpr_scale == "log":
        lowest = min([*points["fpr"].filter(points["fpr"] > 0), 0.01])
        rates = np.geomspace(10 ** np.floor(np.log10(lowest)), 1, _LOG_POINTS)
        points = lines.stack(lambda line: _passing_through(rates, _curve(line, _ROC)))
        chance = chance.properties(data=pl.DataFrame({"fpr": rates, "tpr": rates}))
        axes["x"] = axes["x"].scale(type="log", domain=[rates[0], 1]).axis(format="~g")
    # Straight lines are right here: a tie is a diagonal, and the area is their trapezoids.
    curve = _drawn(points, lines, "linear").encode(**axes)
    return layered([curve, chance], "ROC curve", lines.notes)


@with_options
def pr(
    data: Any, label: Label = None, score: Scores = None, **options: Unpack[PlotOptions]
) -> alt.LayerChart:
    """Plot the precision-recall curve, as steps.

    Parameters
    ----------
    data : table, Sweep or dict of Sweep
        The rows, as `evaluate` takes them. Each sweep of a dict is a line, named by its key.
    label, score : str or expression, optional
        Columns of the table. A list of scores gives a line for each. Leave both out for sweeps,
        or for a counts table from `score_counts`.
    by : str, expression or list of them, optional
        Group keys. Each group is a line.

    Returns
    -------
    altair.LayerChart
        The curves with their exact average precision, and a dashed line at the share of positives.

    Examples
    --------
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


def _passing_through(rates: Array, curve: Partial) -> Partial:
    """A logarithmic axis has no zero, and bends a straight line, which so needs points along it."""
    fpr, tpr = curve.values()
    if not len(fpr):
        return curve
    both = {"fpr": np.append(fpr, rates), "tpr": np.append(tpr, np.interp(rates, fpr, tpr))}
    order = np.lexsort((both["tpr"], both["fpr"]))
    return take(both, order[both["fpr"][order] > 0])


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
