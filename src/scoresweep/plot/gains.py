"""Gain and lift: what the first rows to be flagged capture."""

from __future__ import annotations

from typing import Any, Unpack

import altair as alt
import numpy as np
import polars as pl

from scoresweep.engine.summary import Partial
from scoresweep.inputs.options import check_count
from scoresweep.metrics.bins import lift_bins, lift_columns
from scoresweep.plot.lines import MAX_POINTS, Label, Line, Lines, PlotOptions, Scores, lines_of
from scoresweep.plot.style import guide, layered, unit_axes
from scoresweep.query.options import with_options

_SHARE = "Share of rows flagged"


@with_options
def gain(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    bins: int = 100,
    **options: Unpack[PlotOptions],
) -> alt.LayerChart:
    """Plot the share of the positives that each top share of the rows holds.

    Parameters
    ----------
    data : table, Sweep or dict of Sweep
        The rows, as `evaluate` takes them. Each sweep of a dict is a line, named by its key.
    label, score : str or expression, optional
        Columns of the table. A list of scores gives a line for each. Leave both out for sweeps,
        or for a counts table from `score_counts`.
    bins : int, default 100
        The number of equal shares of the rows, up to 400. Tied scores stay in one share.
    by : str, expression or list of them, optional
        Group keys. Each group is a line.

    Returns
    -------
    altair.LayerChart
        The cumulative gain curves, and the dashed diagonal of guessing.

    Examples
    --------
    >>> frame = pl.DataFrame({"y": [1, 1, 0, 0], "p": [4, 3, 2, 1]})
    >>> gain(frame, "y", "p", bins=2).layer[0].data["cumulative_capture"].to_list()
    [0.0, 1.0, 1.0]
    """
    lines, points = _cumulative(data, label, score, options, bins, "cumulative_capture", [0.0])
    axes = unit_axes("cumulative_share", _SHARE, "cumulative_capture", "Share of positives found")
    curve = alt.Chart(points).mark_line().encode(**axes, color=lines.colour)
    return layered([curve, guide("cumulative_share", "cumulative_capture")], "Gain", lines.notes)


@with_options
def lift(
    data: Any,
    label: Label = None,
    score: Scores = None,
    *,
    bins: int = 100,
    **options: Unpack[PlotOptions],
) -> alt.LayerChart:
    """Plot how many times richer in positives each top share of the rows is than all of them.

    Parameters
    ----------
    data : table, Sweep or dict of Sweep
        The rows, as `evaluate` takes them. Each sweep of a dict is a line, named by its key.
    label, score : str or expression, optional
        Columns of the table. A list of scores gives a line for each. Leave both out for sweeps,
        or for a counts table from `score_counts`.
    bins : int, default 100
        The number of equal shares of the rows, up to 400. Tied scores stay in one share.
    by : str, expression or list of them, optional
        Group keys. Each group is a line.

    Returns
    -------
    altair.LayerChart
        The cumulative lift curves, and a dashed line at 1.

    Examples
    --------
    >>> frame = pl.DataFrame({"y": [1, 1, 0, 0], "p": [4, 3, 2, 1]})
    >>> lift(frame, "y", "p", bins=2).layer[0].data["cumulative_lift"].to_list()
    [2.0, 1.0]
    """
    lines, points = _cumulative(data, label, score, options, bins, "cumulative_lift", [])
    curve = (
        alt.Chart(points)
        .mark_line(point=alt.OverlayMarkDef(size=8))
        .encode(
            x=alt.X("cumulative_share:Q", title=_SHARE, scale=alt.Scale(domain=[0, 1])),
            y=alt.Y("cumulative_lift:Q", title="Lift over guessing"),
            color=lines.colour,
        )
    )
    chance = guide("cumulative_share", "cumulative_lift", (1, 1))
    return layered([curve, chance], "Lift", lines.notes)


def _cumulative(
    data: Any,
    label: Label,
    score: Scores,
    options: PlotOptions,
    bins: int,
    name: str,
    origin: list[float],
) -> tuple[Lines, pl.DataFrame]:
    summary = lift_bins(check_count("bins", bins, 1, MAX_POINTS))
    lines = lines_of(data, label, score, options, [summary])

    def points(line: Line) -> Partial:
        if not line.found.masses()[1]:
            lines.notes.append(f"{line.name}: no positives")
            return dict.fromkeys(("cumulative_share", name), np.zeros(0))
        table = lift_columns(summary, line.found[summary])
        return {one: np.append(origin, table[one]) for one in ("cumulative_share", name)}

    return lines, lines.stack(points)
