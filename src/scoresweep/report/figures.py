"""The plots as SVG, all with one geometry, so that the page can place markers over them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl
import vl_convert

from scoresweep import plot
from scoresweep.api.probability import Strategy
from scoresweep.plot.reading import Table
from scoresweep.plot.style import COLOURS
from scoresweep.report.models import Model

# The rule for `.area` in report.css holds the same numbers.
_FRAME = {
    "width": 300,
    "height": 210,
    "padding": {"left": 54, "right": 6, "top": 8, "bottom": 42},
    "autosize": "none",
    "background": "transparent",
    "config": {
        "aria": False,
        "font": "Helvetica, Arial, sans-serif",
        "view": {"stroke": None},
        "axis": {
            "labelFontSize": 11,
            "labelColor": "#4a5360",
            "titleFontSize": 12,
            "titleFontWeight": "normal",
            "titleColor": "#4a5360",
            "gridColor": "#e8ebef",
            "domainColor": "#b8bfc9",
            "tickColor": "#b8bfc9",
            "tickCount": 5,
        },
    },
}


@dataclass(frozen=True)
class Figures:
    thresholds: list[str]
    distributions: list[str]
    roc: str
    pr: str
    gain: str
    lift: str
    calibration: str | None


def draw(table: Table, models: list[Model], beta: float) -> Figures:
    """The page has its own titles and legends, so no text of the user's goes into an SVG."""
    sweeps = {str(at): model.sweep for at, model in enumerate(models)}
    rows = pl.DataFrame([model.score.alias(str(at)) for at, model in enumerate(models)])
    rows = rows.with_columns(y=table.label, w=table.weight)
    options = table.options_with("w")
    probabilities = [at for at, model in enumerate(models) if model.is_probability]
    calibration = None
    if probabilities:
        names, strategy = list(map(str, probabilities)), _calibration_bins(models[probabilities[0]])
        chart = plot.calibration(rows, "y", names, strategy=strategy, **options)
        # Each model keeps its colour, though some may be absent from this plot.
        for layer in chart.layer[:2]:
            layer.encoding.color["scale"]["range"] = [COLOURS[at] for at in probabilities]
        calibration = _svg(chart)
    return Figures(
        thresholds=[_svg(plot.thresholds(s, cutoff=None, beta=beta)) for s in sweeps.values()],
        distributions=[_svg(plot.distributions(s)) for s in sweeps.values()],
        roc=_svg(plot.roc(sweeps)),
        pr=_svg(plot.pr(sweeps)),
        gain=_svg(plot.gain(rows, "y", list(sweeps), **options)),
        lift=_svg(plot.lift(rows, "y", list(sweeps), **options)),
        calibration=calibration,
    )


def _calibration_bins(model: Model) -> Strategy:
    """With rare positives, bins of equal mass would put all the high scores in one."""
    rare = model.sweep.positives < 0.05 * model.sweep.rows
    return "uniform" if rare and model.extent.high > 0.5 else "quantile"


def _svg(chart: Any) -> str:
    # Settings made for a notebook, such as a theme or data kept in files, must not reach the page.
    with alt.data_transformers.enable("default", max_rows=None), alt.theme.enable("none"):
        spec = chart.to_dict(validate=False) | _FRAME
    del spec["title"]
    for layer in spec["layer"]:
        layer["encoding"].get("color", {})["legend"] = None
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
