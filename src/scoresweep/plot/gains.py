"""Gain and lift: what the first rows to be flagged capture."""

from __future__ import annotations

from typing import Any, Unpack

import altair as alt
import numpy as np
import polars as pl

from scoresweep.engine.summary import Partial
from scoresweep.inputs.options import check_count
from scoresweep.metrics.bins import RankedBins, lift_bins, lift_columns
from scoresweep.plot.lines import MAX_POINTS, Label, Line, Lines, Options, Scores, lines_of
from scoresweep.plot.style import guide, layered, unit_axes

_SHARE = "Share of rows flagged"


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
    summary = lift_bins(check_count("bins", bins, 1, MAX_POINTS))
    lines = lines_of(data, label, score, options, [summary])
    points = _cumulative(lines, summary, "cumulative_capture", from_origin=True)
    axes = unit_axes("cumulative_share", _SHARE, "cumulative_capture", "Share of positives found")
    curve = alt.Chart(points).mark_line().encode(**axes, color=lines.colour)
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
    summary = lift_bins(check_count("bins", bins, 1, MAX_POINTS))
    lines = lines_of(data, label, score, options, [summary])
    curve = (
        alt.Chart(_cumulative(lines, summary, "cumulative_lift", from_origin=False))
        .mark_line(point=alt.OverlayMarkDef(size=8))
        .encode(
            x=alt.X("cumulative_share:Q", title=_SHARE, scale=alt.Scale(domain=[0, 1])),
            y=alt.Y("cumulative_lift:Q", title="Lift over guessing"),
            color=lines.colour,
        )
    )
    chance = guide("cumulative_share", "cumulative_lift", (1, 1))
    return layered([curve, chance], "Lift", lines.notes)


def _cumulative(lines: Lines, bins: RankedBins, name: str, from_origin: bool) -> pl.DataFrame:
    def points(line: Line) -> Partial:
        if not line.found.masses()[1]:
            lines.notes.append(f"{line.name}: no positives")
            return dict.fromkeys(("cumulative_share", name), np.zeros(0))
        table, origin = lift_columns(bins, line.found[bins]), [0.0] * from_origin
        return {one: np.append(origin, table[one]) for one in ("cumulative_share", name)}

    return lines.stack(points)
