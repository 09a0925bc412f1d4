"""Calibration, gain and lift: plots of rows in bins."""

from __future__ import annotations

from typing import Any, Unpack

import altair as alt
import polars as pl

from scoresweep.api.probability import Strategy
from scoresweep.inputs.options import check_count
from scoresweep.plot.lines import MAX_POINTS, Label, Line, Lines, Options, Scores, lines_of
from scoresweep.plot.style import colour, guide, layered, unit_axes
from scoresweep.public import calibration_curve, lift_table

_SHARE = "Share of rows flagged, highest scores first"


def calibration(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    bins: int = 10,
    strategy: Strategy = "uniform",
    **options: Unpack[Options],
) -> alt.LayerChart:
    """The share of positives against the mean score of each bin. Scores must be probabilities.

    The bins are those of `calibration_curve`. A dot's size shows its rows: trust small ones less.

    >>> frame = pl.DataFrame({"y": [0, 0, 1, 1], "p": [0.25, 0.25, 0.75, 0.75]})
    >>> calibration(frame, "y", "p", bins=2).layer[0].data["positive_rate"].to_list()
    [0.0, 1.0]
    """
    check_count("bins", bins, 1, MAX_POINTS)
    lines = lines_of(data, label, score, **options)
    shown = "mean_score", "positive_rate", "rows"
    points = lines.stack(
        lambda line: calibration_curve(**line.columns(), bins=bins, strategy=strategy).select(shown)
    )
    top = min(1.05 * max([*points["mean_score"], *points["positive_rate"], 0]), 1) or 1
    scale = alt.Scale(domain=[0, top], nice=False)
    curve = (
        alt.Chart(points)
        .mark_line(strokeWidth=1.5)
        .encode(
            x=alt.X("mean_score:Q", title="Mean score", scale=scale),
            y=alt.Y("positive_rate:Q", title="Share of positives", scale=scale),
            color=colour(lines.names, lines.legend_title),
        )
    )
    sizes = alt.Scale(type="sqrt", range=[16, 130], zero=True)
    dots = curve.mark_circle(opacity=1).encode(
        size=alt.Size("rows:Q", scale=sizes, legend=None),
        tooltip=["line:N", *(f"{name}:Q" for name in shown)],
    )
    diagonal = guide("mean_score", "positive_rate", (0, top), right=top)
    return layered([curve, dots, diagonal], "Calibration", lines.notes)


def gain(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    bins: int = 100,
    **options: Unpack[Options],
) -> alt.LayerChart:
    """The share of the positives that each top share of the rows holds.

    >>> frame = pl.DataFrame({"y": [1, 1, 0, 0], "p": [4, 3, 2, 1]})
    >>> gain(frame, "y", "p", bins=2).layer[0].data["cumulative_capture"].to_list()
    [0.0, 1.0, 1.0]
    """
    lines = lines_of(data, label, score, **options)
    points = _cumulative(lines, "cumulative_capture", bins, from_origin=True)
    axes = unit_axes("cumulative_share", _SHARE, "cumulative_capture", "Share of positives found")
    curve = alt.Chart(points).mark_line()
    curve = curve.encode(**axes, color=colour(lines.names, lines.legend_title))
    return layered([curve, guide("cumulative_share", "cumulative_capture")], "Gain", lines.notes)


def lift(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    bins: int = 100,
    **options: Unpack[Options],
) -> alt.LayerChart:
    """How many times richer in positives each top share of the rows is than all of them.

    >>> frame = pl.DataFrame({"y": [1, 1, 0, 0], "p": [4, 3, 2, 1]})
    >>> lift(frame, "y", "p", bins=2).layer[0].data["cumulative_lift"].to_list()
    [2.0, 1.0]
    """
    lines = lines_of(data, label, score, **options)
    curve = (
        alt.Chart(_cumulative(lines, "cumulative_lift", bins, from_origin=False))
        .mark_line(point=alt.OverlayMarkDef(size=8))
        .encode(
            x=alt.X("cumulative_share:Q", title=_SHARE, scale=alt.Scale(domain=[0, 1])),
            y=alt.Y("cumulative_lift:Q", title="Lift over guessing"),
            color=colour(lines.names, lines.legend_title),
        )
    )
    chance = guide("cumulative_share", "cumulative_lift", (1, 1))
    return layered([curve, chance], "Lift", lines.notes)


def _cumulative(lines: Lines, name: str, bins: int, from_origin: bool) -> pl.DataFrame:
    check_count("bins", bins, 1, MAX_POINTS)

    def points(line: Line) -> pl.DataFrame:
        table = lift_table(**line.columns(), bins=bins).select("cumulative_share", name).drop_nans()
        if table.is_empty():
            lines.notes.append(f"{line.name}: no positives")
        origin = table.head(int(from_origin)) * 0.0
        return pl.concat([origin, table])

    return lines.stack(points)
