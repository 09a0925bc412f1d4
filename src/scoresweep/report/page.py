"""Putting the page together."""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import scoresweep.plot  # noqa: F401 (first, for its message when the extra is missing)

# isort: split
import jinja2

from scoresweep.aliases import IntoExpr, Missing
from scoresweep.atomic import replacing
from scoresweep.plot.lines import quietly
from scoresweep.plot.reading import read_table
from scoresweep.plot.score_axis import beta_of
from scoresweep.plot.style import COLOURS, shortened
from scoresweep.query.evaluation import DEFAULT_CUTOFF
from scoresweep.report import figures, tables, wording
from scoresweep.report.models import study
from scoresweep.report.slider import slider_data
from scoresweep.rules import Rule, as_rule


def render_report(
    data: Any,
    label: IntoExpr,
    scores: IntoExpr | Sequence[IntoExpr],
    *,
    by: IntoExpr | Sequence[IntoExpr] | None = None,
    weight: IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
    cutoff: Rule | float = DEFAULT_CUTOFF,
    title: str | None = None,
) -> str:
    """The report as HTML text, under 3 MB, that makes no network request.

    The arguments are those of `evaluate`. The columns named are read once, into memory.

    >>> import polars as pl
    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.4, 0.6, 0.8]})
    >>> render_report(frame, "y", "p").startswith("<!doctype html>")
    True
    """
    rule = as_rule(cutoff)
    table = read_table(data, label, scores, by, weight, pos_label, missing)
    with quietly():
        shown, others = tables.choose_models(table)
        models = [study(table, column, rule) for column in shown]
        content = {
            "models": models,
            "others": others,
            "calibrated": [model.name if model.is_probability else None for model in models],
            "comparisons": tables.comparisons(table, models),
            "segments": [tables.segments(table, model, rule, len(models)) for model in models],
            "figures": figures.draw(table, models, beta_of(rule)),
            "slider": slider_data(models, beta_of(rule), table.weight is not None),
        }
    style, script = _resource("report.css"), _resource("report.js")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(wording.FILTERS)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(_resource("report.html")).render(
        title=shortened(str(title), 200) if title else "Model report",
        table=table,
        rule=wording.rule_name(rule),
        beta=f"{beta_of(rule):g}",
        colours=COLOURS,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **content,
    )


def write_report(
    path: str | os.PathLike[str],
    data: Any,
    label: IntoExpr,
    scores: IntoExpr | Sequence[IntoExpr],
    **options: Any,
) -> None:
    """Write what `render_report` gives. An existing file is replaced only by a whole report."""
    with replacing(path) as file:
        file.write(render_report(data, label, scores, **options).encode())


def _resource(name: str) -> str:
    return files("scoresweep.report").joinpath(name).read_text(encoding="utf-8")
