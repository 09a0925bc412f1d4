"""Plots along the score: metrics against the threshold, and each class's distribution."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple, Unpack

import altair as alt
import numpy as np
import polars as pl

from scoresweep.aliases import Array
from scoresweep.inputs.options import check_count
from scoresweep.metrics.formulas import COUNTS, confusion_metric, fbeta
from scoresweep.plot.lines import MAX_POINTS, Label, Line, Lines, Options, Scores, lines_of
from scoresweep.plot.style import colour, kind_channels, layered
from scoresweep.public import MaxFBeta, NoCutoffError, Rule, Sweep
from scoresweep.query.evaluation import DEFAULT_CUTOFF
from scoresweep.rules.optimal import check_beta

CLASSES = "Negatives", "Positives"
_EVEN_POINTS = 60
_MAX_BINS = 200
_LARGEST = 1e300  # the length of the axis must be a float too


class Extent(NamedTuple):
    """The stretch of axis that holds the finite scores."""

    low: float
    high: float
    whole: bool
    has_infinite: bool

    @staticmethod
    def of(sweeps: Iterable[Sweep]) -> Extent:
        ends, whole, has_infinite = [], True, False
        for ordered in sweeps:
            scores = ordered.counts(max_points=2)["threshold"]
            whole &= scores.dtype.is_integer()
            if not scores.is_finite().all():
                scores, has_infinite = ordered.counts()["threshold"], True
            finite = scores.filter(scores.is_finite()).cast(pl.Float64).clip(-_LARGEST, _LARGEST)
            ends += [*finite.head(1), *finite.tail(1)]
        low, high = min(ends, default=0.0), max(ends, default=1.0)
        if whole:
            high += 1  # the top score has a bin of its own
        elif 0 <= low < high <= 1:  # probabilities that all but reach an end
            low, high = (
                (0.0 if low < high / 50 else low),
                (1.0 if 1 - high < (1 - low) / 50 else high),
            )
        if low == high:
            margin = max(abs(low) / 1024, 0.5)
            low, high = low - margin, high + margin
        return Extent(low, high, whole, has_infinite)

    def edges(self, bins: int) -> list[float]:
        """Bins of whole scores each hold equally many of them, but for the last."""
        if self.whole:
            width = math.ceil((self.high - self.low) / bins)
            return [*range(int(self.low), int(self.high), width), self.high]
        return list(np.unique(np.linspace(self.low, self.high, bins + 1)).tolist())

    def axis(self, field: str, title: str) -> alt.X:
        scale = alt.Scale(domain=[self.low, self.high], nice=False, zero=False)
        size = max(abs(self.low), abs(self.high))
        style = {} if 1e-4 < size < 1e9 else {"format": "~g", "tickCount": 4}
        axis = alt.Axis(**style, tickMinStep=1 if self.whole else alt.Undefined)  # type: ignore[arg-type]
        return alt.X(f"{field}:Q", title=title, scale=scale, axis=axis)


def thresholds(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    cutoff: Rule | float | None = DEFAULT_CUTOFF,
    beta: float | None = None,
    **options: Unpack[Options],
) -> alt.LayerChart:
    """Precision, recall and F-beta against the threshold, with the `cutoff` marked.

    `beta` is by default the cutoff's own, or else 1. The cutoff comes from all the scores, not
    from the points drawn.

    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.4, 0.6, 0.8]})
    >>> thresholds(frame, "y", "p").title.subtitle
    ['MaxFBeta(beta=1) chooses 0.4']
    """
    beta = beta_of(cutoff) if beta is None else beta
    check_beta(beta)
    lines = lines_of(data, label, score, **options)
    extent = Extent.of(line.sweep for line in lines)
    kinds = ["Precision", "Recall", f"F{beta:g}"]
    marks = lines.stack(lambda line: _mark(line, cutoff, lines)).drop_nulls()
    on_axis = pl.col("threshold").is_between(extent.low, extent.high)

    def rates(line: Line) -> pl.DataFrame:
        # Points thinned for the ROC curve are far apart wherever the scores are sparse.
        more = [*extent.edges(_EVEN_POINTS), *marks.filter(line=line.name)["threshold"]]
        thinned = line.sweep.counts(max_points=MAX_POINTS).cast(pl.Float64)
        table = pl.concat([thinned, _counts_at(line.sweep, more)]).filter(on_axis)
        table = table.unique("threshold", keep="first").sort("threshold", descending=True)
        counts = tp, fp, fn, _ = _arrays(table)
        with np.errstate(all="ignore"):
            blended = fbeta(tp, fp, fn, float(beta))
        precision, recall = (confusion_metric(name, *counts) for name in ("precision", "recall"))
        return table.select("threshold").with_columns(
            precision=precision, recall=recall, fbeta=blended
        )

    x = extent.axis("threshold", "Threshold")
    channels = kind_channels(lines.names, lines.legend_title, kinds)
    curves = (
        alt.Chart(lines.stack(rates))
        .transform_fold(["precision", "recall", "fbeta"], as_=["metric", "value"])
        .transform_calculate(
            kind=f"{dict(zip(('precision', 'recall', 'fbeta'), kinds, strict=True))}[datum.metric]"
        )
        .mark_line(interpolate="step-before", strokeJoin="round")
        .encode(x=x, y=alt.Y("value:Q", title=None, scale=alt.Scale(domain=[0, 1])), **channels)
        .encode(order="step:Q")
    )
    rule = alt.Chart(marks.filter(on_axis)).mark_rule().encode(x=x)
    if "strokeDash" in channels:
        rule = rule.encode(color=colour(lines.names, lines.legend_title))
    notes = (
        lines.notes + ["Infinite scores are counted, but lie off the axis"] * extent.has_infinite
    )
    return layered([curves, rule], f"Precision, recall and {kinds[2]} by threshold", notes)


def beta_of(cutoff: Rule | float | None) -> float:
    return float(cutoff.beta) if isinstance(cutoff, MaxFBeta) else 1.0


def _mark(line: Line, cutoff: Rule | float | None, lines: Lines) -> pl.DataFrame:
    threshold = math.nan
    if cutoff is not None:
        with suppress(NoCutoffError):
            threshold = line.sweep.best_cutoff(cutoff).threshold
        chosen = threshold if threshold == threshold else "no threshold"
        who = f"{line.name}: " * (len(lines.lines) > 1)
        if isinstance(cutoff, Rule):
            lines.notes.append(f"{who}{cutoff!r} chooses {chosen}")
        elif line is lines.lines[0]:
            lines.notes.append(f"Marked: {cutoff}")
    return pl.DataFrame({"threshold": [float(threshold)]})


def distributions(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    bins: int = 40,
    **options: Unpack[Options],
) -> alt.LayerChart:
    """A histogram of each class's scores, as shares of that class, so that a rare one shows.

    >>> frame = pl.DataFrame({"y": [0, 0, 0, 1], "p": [1, 1, 2, 2]})
    >>> distributions(frame, "y", "p").data["Positives"].to_list()
    [0.0, 1.0, 1.0]
    """
    check_count("bins", bins, 1, _MAX_BINS)
    lines = lines_of(data, label, score, **options)
    extent = Extent.of(line.sweep for line in lines)
    edges = extent.edges(bins)

    def shares(line: Line) -> pl.DataFrame:
        counts = _arrays(_counts_at(line.sweep, [-math.inf, *edges[1:-1]]))
        columns = {"score": np.array(edges, np.float64)}
        for name, rate in zip(CLASSES, ("fpr", "recall"), strict=True):
            reaching = confusion_metric(rate, *counts)
            within = reaching - np.append(reaching[1:], 0)
            columns[name] = np.append(within, within[-1])  # the last step needs an end
        return pl.DataFrame(columns)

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
        .encode(x=extent.axis("score", "Score"), y=y, **channels)
    )
    layers = [base.mark_line(interpolate="step-after")]
    if "strokeDash" not in channels:
        layers.append(base.mark_area(interpolate="step-after", opacity=0.2))
    notes = lines.notes + ["Infinite scores are in the end bins"] * extent.has_infinite
    return layered(layers, "Scores by class", notes)


def _counts_at(ordered: Sweep, thresholds: Iterable[float]) -> pl.DataFrame:
    found = [(threshold, ordered.at(threshold)) for threshold in thresholds]
    rows = [[float(at), *(float(getattr(cut, name)) for name in COUNTS)] for at, cut in found]
    return pl.DataFrame(rows, schema=["threshold", *COUNTS], orient="row")


def _arrays(counts: pl.DataFrame) -> list[Array]:
    return [counts[name].to_numpy() for name in COUNTS]
