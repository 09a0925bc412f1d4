"""Plots along the score: metrics against the threshold, and each class's distribution."""

from __future__ import annotations

from itertools import chain
from typing import Any, Unpack

import altair as alt
import numpy as np
import polars as pl

from scoresweep.aliases import Array, Number
from scoresweep.cutoff import Cutoff
from scoresweep.engine.summary import Partial, take
from scoresweep.inputs.options import check_count
from scoresweep.kernels.choosing import fbeta
from scoresweep.metrics.formulas import COUNTS, confusion_metric
from scoresweep.metrics.points import Points
from scoresweep.plot.extent import Extent
from scoresweep.plot.lines import MAX_POINTS, Label, Line, Lines, PlotOptions, Scores, lines_of
from scoresweep.plot.style import kind_channels, layered
from scoresweep.plot.tallies import Landmarks
from scoresweep.policy import Policy
from scoresweep.query.evaluation import DEFAULT_CUTOFF
from scoresweep.query.options import with_options
from scoresweep.rules import Fixed, MaxFBeta, Recorded, Rule, as_rule
from scoresweep.rules.optimal import check_beta

CLASSES = "Positives", "Negatives"
_THINNED = Points(COUNTS, MAX_POINTS)
_EVEN_POINTS = 60
_MAX_BINS = 200


@with_options
def thresholds(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    cutoff: Rule | float | Cutoff | pl.DataFrame | Policy | None = DEFAULT_CUTOFF,
    beta: float | None = None,
    **options: Unpack[PlotOptions],
) -> alt.LayerChart:
    """Plot precision, recall and F-beta against the threshold, with the cutoff marked.

    Parameters
    ----------
    data : table, Sweep or dict of Sweep
        The rows, as `evaluate` takes them. Each sweep of a dict is a line, named by its key.
    label, score : str or expression, optional
        Columns of the table. A list of scores gives a line for each. Leave both out for sweeps,
        or for a counts table from `score_counts`.
    cutoff : rule, number, Cutoff, table of thresholds, Policy or None, default MaxFBeta(1)
        The threshold to mark. A rule chooses it from all the scores, not from the points drawn.
    beta : float, optional
        How many times as much recall counts as precision. By default the cutoff's own, or else 1.
    by : str, expression or list of them, optional
        Group keys. Each group is a line.

    Returns
    -------
    altair.LayerChart
        The three rates as steps, and an upright line at each threshold, which the subtitle gives.

    Examples
    --------
    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.4, 0.6, 0.8]})
    >>> thresholds(frame, "y", "p").title.subtitle
    ['MaxFBeta(beta=1) chooses 0.4']
    """
    beta = beta_of(cutoff) if beta is None else beta
    check_beta(beta)
    rules = [] if cutoff is None else [as_rule(cutoff)]

    def more(lines: Lines) -> list[Number]:
        """Points thinned for the ROC curve are far apart wherever the scores are sparse."""
        chosen = (line.found[rule]["threshold"].tolist() for line in lines for rule in rules)
        return [*_extent(lines).edges(_EVEN_POINTS), *chain(*chosen)]

    lines = lines_of(data, label, score, options, [_THINNED, Landmarks(), *rules], more)
    extent = _extent(lines)
    kinds = {"recall": "Recall", "precision": "Precision", "fbeta": f"F{beta:g}"}
    marks = lines.stack(lambda line: _mark(line, rules, lines))

    def rates(line: Line) -> Partial:
        both = line.found[_THINNED], line.counts
        found = {name: np.append(*(one[name] for one in both)) for name in ("threshold", *COUNTS)}
        found["threshold"] = _on_scores(line, found["threshold"])
        at, rows = np.unique(found["threshold"].astype(np.float64), return_index=True)
        rows = rows[(at >= extent.low) & (at <= extent.high)]
        strictest_first = rows[:: 1 if lines.direction == "lower" else -1]
        threshold, tp, fp, fn, tn = take(found, strictest_first).values()
        shown = {name: confusion_metric(name, tp, fp, fn, tn) for name in ("precision", "recall")}
        return {"threshold": threshold, **shown, "fbeta": fbeta(tp, fp, fn, float(beta))}

    x = _axis(extent, "threshold", "Threshold")
    channels = kind_channels(lines.names, lines.legend_title, list(kinds.values()))
    curves = (
        alt.Chart(lines.stack(rates))
        .transform_fold(list(kinds), as_=["metric", "value"])
        .transform_calculate(kind=f"{kinds}[datum.metric]")
        # A threshold between two scores flags the rows of the stricter one, which comes first.
        .mark_line(interpolate="step-after", strokeJoin="round")
        .encode(x=x, y=alt.Y("value:Q", title=None, scale=alt.Scale(domain=[0, 1])), **channels)
        .encode(order="step:Q")
    )
    on_axis = pl.col("threshold").is_between(extent.low, extent.high)
    rule = alt.Chart(marks.filter(on_axis)).mark_rule().encode(x=x)
    if "strokeDash" in channels:
        rule = rule.encode(color=lines.colour)
    if extent.has_infinite:
        lines.notes.append("Infinite scores are counted, but lie off the axis")
    return layered([curves, rule], f"Precision, recall and F{beta:g} by threshold", lines.notes)


def beta_of(cutoff: object) -> float:
    return float(cutoff.beta) if isinstance(cutoff, MaxFBeta) else 1.0


def _mark(line: Line, rules: list[Rule], lines: Lines) -> Partial:
    chosen = np.zeros(0)
    for rule in rules:
        chosen = line.found[rule]["threshold"]
        who = f"{line.name}: " * (len(lines.lines) > 1)
        if isinstance(rule, Recorded) or not isinstance(rule, Fixed):
            chooser = "the policy" if isinstance(rule, Recorded) else repr(rule)
            said = chosen.item() if len(chosen) else "no threshold"
            said = "to flag nothing" if said == line.found.score_type.strictest else said
            lines.notes.append(f"{who}{chooser} chooses {said}")
        elif line is lines.lines[0]:
            lines.notes.append(f"Marked: {rule!r}")
    return {"threshold": _on_scores(line, chosen)}


def _on_scores(line: Line, thresholds: Array) -> Array:
    """That of a narrow float lies just short of its score, and so would miss an end of the axis."""
    kind = line.found.score_type
    return kind.narrowed(thresholds) if kind.dtype.kind == "f" else thresholds


@with_options
def distributions(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    bins: int = 40,
    **options: Unpack[PlotOptions],
) -> alt.LayerChart:
    """Plot a histogram of each class's scores, as shares of that class, so that a rare one shows.

    Parameters
    ----------
    data : table, Sweep or dict of Sweep
        The rows, as `evaluate` takes them. Each sweep of a dict is a line, named by its key.
    label, score : str or expression, optional
        Columns of the table. A list of scores gives a line for each. Leave both out for sweeps,
        or for a counts table from `score_counts`.
    bins : int, default 40
        The number of bins of equal width, up to 200.
    by : str, expression or list of them, optional
        Group keys. Each group is a line.

    Returns
    -------
    altair.LayerChart
        The histograms, on a square-root scale if one bin holds over half of a class.

    Examples
    --------
    >>> frame = pl.DataFrame({"y": [0, 0, 0, 1], "p": [1, 1, 2, 2]})
    >>> distributions(frame, "y", "p").data["Positives"].to_list()
    [0.0, 1.0, 1.0]
    """
    check_count("bins", bins, 1, _MAX_BINS)
    lines = lines_of(data, label, score, options, [Landmarks()], lambda of: _extent(of).edges(bins))
    extent = _extent(lines)
    edges = extent.edges(bins)

    def shares(line: Line) -> Partial:
        columns = {"score": np.array(edges, np.float64)}
        ends = (0, 1) if lines.direction == "lower" else (1, 0)
        for name, rate in zip(CLASSES, ("recall", "fpr"), strict=True):
            reached = confusion_metric(rate, *(line.counts[cell] for cell in COUNTS))
            reached[[0, -1]] = np.where(np.isnan(reached[0]), np.nan, ends)  # open end bins
            within = np.abs(np.diff(reached))
            columns[name] = np.append(within, within[-1])  # the last step needs an end
        return columns

    channels = kind_channels(lines.names, lines.legend_title, CLASSES)
    points = lines.stack(shares)
    # Good scores of a rare class put most negatives in one bin, which would flatten the rest.
    peaked = points.select(pl.any_horizontal(pl.col(CLASSES) > 0.5).any()).item()
    y = alt.Y(
        "share:Q",
        title="Share of the class" + " (square-root scale)" * peaked,
        scale=alt.Scale(type="sqrt" if peaked else "linear"),
        axis=alt.Axis(format="~%"),
        stack=None,
    )
    base = (
        alt.Chart(points)
        .transform_fold(list(CLASSES), as_=["kind", "share"])
        .encode(x=_axis(extent, "score", "Score"), y=y, **channels)
    )
    layers = [base.mark_line(interpolate="step-after")]
    if "strokeDash" not in channels:
        layers.append(base.mark_area(interpolate="step-after", opacity=0.2))
    notes = lines.notes + ["Infinite scores are in the end bins"] * extent.has_infinite
    return layered(layers, "Scores by class", notes)


def _extent(lines: Lines) -> Extent:
    return Extent.of([line.found[Landmarks()]["score"] for line in lines], lines.direction)


def _axis(extent: Extent, field: str, title: str) -> alt.X:
    scale = alt.Scale(domain=[extent.low, extent.high], nice=False, zero=False)
    size = max(abs(extent.low), abs(extent.high))
    style = {} if 1e-4 < size < 1e9 else {"format": "~g", "tickCount": 4}
    axis = alt.Axis(**style, tickMinStep=1 if extent.whole else alt.Undefined)  # type: ignore[arg-type]
    return alt.X(f"{field}:Q", title=title, scale=scale, axis=axis)
