"""Plots of scores that are probabilities: their calibration, and their net benefit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Unpack

import altair as alt
import numpy as np
import polars as pl

from scoresweep.aliases import Array
from scoresweep.api.probability import Strategy
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_choice, check_count, check_number
from scoresweep.metrics.bins import (
    Bins,
    RankedBins,
    calibration_bins,
    calibration_columns,
    starts_of,
)
from scoresweep.metrics.formulas import COUNTS, net_benefit
from scoresweep.plot.extent import are_probabilities
from scoresweep.plot.lines import MAX_POINTS, Label, Line, Lines, PlotOptions, Scores, lines_of
from scoresweep.plot.style import GUIDE, guide, layered
from scoresweep.plot.tallies import Landmarks
from scoresweep.query.options import with_options
from scoresweep.uncertainty.intervals import Confidence, WeightsAre
from scoresweep.uncertainty.rates import bin_interval

BIN_COLUMNS = "mean_score", "positive_rate", "positive_rate_low", "positive_rate_high", "rows"
_RISKS = 200


@dataclass(frozen=True)
class _EqualWidthSteps(RankedBins):
    """The bins of `EqualWidthBins`, read from steps, since a sweep has no rows."""

    def find_starts(self, steps: Steps) -> tuple[Array, Array, Array]:
        edges = np.arange(self.bins - 1, 0, -1) / self.bins
        return starts_of(steps, steps.score_type.keys(edges).searchsorted(steps.keys, "right"))


@with_options
def calibration(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    bins: int = 10,
    strategy: Strategy = "quantile",
    scale: Literal["auto", "linear", "sqrt"] = "auto",
    weights_are: WeightsAre = "sampling",
    **options: Unpack[PlotOptions],
) -> alt.LayerChart:
    """Plot the share of positives against the mean score of each bin: a reliability diagram.

    The scores must be probabilities. The bins are those of `calibration_curve`.

    Parameters
    ----------
    data : table, Sweep or dict of Sweep
        The rows, as `evaluate` takes them. Each sweep of a dict is a line, named by its key.
    label, score : str or expression, optional
        Columns of the table. A list of scores gives a line for each. Leave both out for sweeps,
        or for a counts table from `score_counts`.
    bins : int, default 10
        The number of bins, up to 400.
    strategy : {"quantile", "uniform"}, default "quantile"
        Bins of equal mass, or of equal width.
    scale : {"auto", "linear", "sqrt"}, default "auto"
        The scale of both axes. "auto" takes square roots if most bins would crowd into a corner.
    by : str, expression or list of them, optional
        Group keys. Each group is a line.

    Returns
    -------
    altair.LayerChart
        A dot with its 95% interval for each bin, and the dashed diagonal of true probabilities.

    Examples
    --------
    >>> frame = pl.DataFrame({"y": [0, 0, 1, 1], "p": [0.25, 0.25, 0.75, 0.75]})
    >>> calibration(frame, "y", "p", bins=2).layer[0].data["positive_rate"].to_list()
    [0.0, 1.0]
    """
    check_choice("scale", scale, ("auto", "linear", "sqrt"))
    summary = calibration_bins(
        check_count("bins", bins, 1, MAX_POINTS), strategy, with_squares=True
    )
    if strategy == "uniform":
        summary = _EqualWidthSteps(bins, of_probabilities=True, with_squares=True)
    confidence = Confidence(weights_are=weights_are)
    lines = lines_of(data, label, score, options, [summary, Landmarks()])
    _top_score(lines)
    points = lines.stack(lambda line: bins_of(summary, line.found[summary], confidence))
    top = min(1.05 * max([*points["mean_score"], *points["positive_rate_high"], 0]), 1) or 1
    if scale == "auto":  # where positives are rare, most bins would crowd into one corner
        scale = "sqrt" if points.select(pl.median("mean_score") < top / 5).item() else "linear"
    axis = alt.Scale(domain=[0, top], nice=False, type=scale)
    curve = (
        alt.Chart(points)
        .mark_line(strokeWidth=1)
        .encode(
            x=alt.X("mean_score:Q", title="Mean score", scale=axis, axis=alt.Axis(tickCount=5)),
            y=alt.Y("positive_rate:Q", title="Share of positives", scale=axis),
            color=lines.colour,
        )
    )
    tooltip = ["line:N", *(f"{name}:Q" for name in BIN_COLUMNS)]
    dots = curve.mark_circle(opacity=1, size=36).encode(tooltip=tooltip)
    low = alt.Y("positive_rate_low:Q", title="Share of positives", scale=axis)
    bars = curve.mark_rule(strokeWidth=1.5).encode(y=low, y2="positive_rate_high:Q")
    diagonal = guide("mean_score", "positive_rate", (0, top), right=top)
    notes = [*lines.notes, "Bars: 95% intervals" + ". Square-root scales" * (scale == "sqrt")]
    return layered([curve, dots, bars, diagonal], "Calibration", notes)


def bins_of(summary: Bins, found: Partial, confidence: Confidence) -> Partial:
    columns = calibration_columns(summary, found, partial(bin_interval, confidence=confidence))
    return {name: columns[name] for name in BIN_COLUMNS}


@with_options
def decision_curve(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    max_threshold: float | None = None,
    **options: Unpack[PlotOptions],
) -> alt.LayerChart:
    """Plot net benefit against the threshold probability, beside treating all and treating none.

    Net benefit is (tp - fp t / (1 - t)) / rows at threshold t, as in `curves`. A model is of use
    where its line is above both others. The scores must be probabilities.

    Parameters
    ----------
    data : table, Sweep or dict of Sweep
        The rows, as `evaluate` takes them. Each sweep of a dict is a line, named by its key.
    label, score : str or expression, optional
        Columns of the table. A list of scores gives a line for each. Leave both out for sweeps,
        or for a counts table from `score_counts`.
    max_threshold : float, optional
        Where the axis ends, between 0 and 1. By default, at the top score.
    by : str, expression or list of them, optional
        Group keys. Each group is a line.

    Returns
    -------
    altair.LayerChart
        Each model's net benefit, a dashed line for treating all, and a level one for treating none.

    Examples
    --------
    >>> frame = pl.DataFrame({"y": [0, 0, 1, 1], "p": [0.25, 0.25, 0.75, 0.75]})
    >>> points = decision_curve(frame, "y", "p", max_threshold=0.5).layer[0].data
    >>> points.select("threshold", "net_benefit", "treat_all").row(-1)
    (0.5, 0.5, 0.0)
    """
    if max_threshold is not None:
        check_number("max_threshold", max_threshold, 0, 1, "()")

    def risks(lines: Lines) -> list[float]:
        top = min(_top_score(lines), 0.99) or 0.99
        return list(np.linspace(0, max_threshold or top, _RISKS + 1).tolist())

    def benefits(line: Line) -> Partial:
        risk, (tp, fp, fn, tn) = np.array(risks(lines)), (line.counts[name] for name in COUNTS)
        return {
            "threshold": risk,
            "net_benefit": net_benefit(risk, tp, fp, fn, tn),
            "treat_all": net_benefit(risk, tp + fn, fp + tn, 0 * fn, 0 * tn),
        }

    lines = lines_of(data, label, score, options, [Landmarks()], risks)
    points = lines.stack(benefits)
    top = 1.05 * max([*points["treat_all"].drop_nulls(), 0]) or 1
    x_scale = alt.Scale(domain=[0, risks(lines)[-1]], nice=False)
    y_scale = alt.Scale(domain=[-top / 5, top], nice=False)
    curve = (
        alt.Chart(points)
        .mark_line(clip=True)
        .encode(
            x=alt.X("threshold:Q", title="Threshold probability", scale=x_scale),
            y=alt.Y("net_benefit:Q", title="Net benefit", scale=y_scale),
            color=lines.colour,
        )
    )
    # Each group has its own share of positives, and so its own line for treating all.
    every = curve.mark_line(clip=True, strokeDash=[4, 4], strokeWidth=1)
    every = every.encode(y=alt.Y("treat_all:Q", title="Net benefit"), detail="line:N")
    if lines.legend_title is None:
        every = every.encode(color=alt.value(GUIDE))
    none = alt.Chart(points.head(1)).mark_rule(color=GUIDE).encode(y=alt.datum(0))
    notes = [*lines.notes, "Dashed: treat all. Level at 0: treat none"]
    return layered([curve, every, none], "Decision curve", notes)


def _top_score(lines: Lines) -> float:
    """Refuses scores that are not probabilities."""
    scores = np.concatenate([line.found[Landmarks()]["score"] for line in lines])
    if not are_probabilities(scores, lines.direction):
        raise InputError(
            "This plot needs probabilities of the positive class, from 0 to 1 with high ones "
            f"flagged. These scores run from {scores.min()} to {scores.max()}, with "
            f"{lines.direction} ones flagged. Pass probabilities."
        )
    return float(scores.max(initial=0))
