"""Putting the page together. Python gives it figures; the scripts word and draw them."""

from __future__ import annotations

import base64
import hashlib
import os
from datetime import date
from importlib.resources import files
from typing import Any

import scoresweep.plot  # noqa: F401 (first, for its message when the extra is missing)

# isort: split
import jinja2
import numpy as np

from scoresweep import __version__
from scoresweep.aliases import Missing
from scoresweep.api.signatures import Folder, IntoColumn, IntoColumns
from scoresweep.atomic import replacing
from scoresweep.backends import open_table
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.score_type import Direction
from scoresweep.plot.lines import quietly
from scoresweep.plot.source import Source
from scoresweep.plot.style import shortened
from scoresweep.query.evaluation import DEFAULT_CUTOFF
from scoresweep.query.plan import RowOptions
from scoresweep.report import wording
from scoresweep.report.figures import figures_of
from scoresweep.rules import as_rule
from scoresweep.uncertainty.intervals import Confidence, WeightsAre

# In this order they make one script, each using the names of those before it.
_SCRIPTS = (
    "data format elements choice decision findings models segments gains chart figures controls"
)


def render_report(
    data: Any,
    label: IntoColumn,
    scores: IntoColumns,
    *,
    by: IntoColumns | None = None,
    cutoff: Any = DEFAULT_CUTOFF,
    direction: Direction | None = None,
    weight: IntoColumn | None = None,
    weights_are: WeightsAre = "sampling",
    trials: IntoColumn | int | None = None,
    amount: IntoColumn | None = None,
    cluster: IntoColumn | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
    reference: Any = None,
    title: str | None = None,
    source: str | os.PathLike[str] | None = None,
    memory_limit: int | str | None = None,
    spill_dir: Folder | None = None,
) -> str:
    """The report as HTML text, under 3 MB, that makes no network request.

    Most arguments are those of `evaluate`. `reference` is what `drift` takes, or a dict of those by
    score name. `source` says on the page where the rows came from. `cluster` names a column whose
    equal values mark rows that belong together; it needs the rows in memory.

    >>> import polars as pl
    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.4, 0.6, 0.8]})
    >>> render_report(frame, "y", "p").startswith("<!doctype html>")
    True
    """
    require_polars_threads()
    rule, confidence = as_rule(cutoff), Confidence(weights_are=weights_are)
    options = RowOptions(weight, missing, pos_label, direction, trials, amount).following([rule])
    once = Source.of(open_table(data, memory_limit, spill_dir), label, scores, by, options)
    kept = once.kept() if cluster is None else once.kept(cluster)
    with quietly(), np.errstate(all="ignore"):
        figures = _plain(figures_of(kept, rule, confidence, cluster, reference))

    script = "\n".join(['"use strict";', *(_resource(f"scripts/{n}.js") for n in _SCRIPTS.split())])
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    compact = {"separators": (",", ":"), "allow_nan": False}
    environment.policies["json.dumps_kwargs"] = compact
    return environment.from_string(_resource("report.html")).render(
        title=shortened(str(title), 200) if title else "Model report",
        source=source and shortened(str(source), 300),
        date=date.today().isoformat(),
        version=__version__,
        columns=wording.columns(once, cluster, confidence),
        clustered=cluster is not None,
        figures=figures,
        style=_resource("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_report(
    path: str | os.PathLike[str], data: Any, label: IntoColumn, scores: IntoColumns, **options: Any
) -> None:
    """Write what `render_report` gives. An existing file is replaced only by a whole report."""
    with replacing(path) as file:
        file.write(render_report(data, label, scores, **options).encode())


def _plain(value: Any) -> Any:
    """For JSON, which has no NaN. Fractions keep 13 digits, on which all back ends agree."""
    if isinstance(value, np.ndarray) and ((value % 1 == 0) & (abs(value) <= 2**53)).all():
        return value.astype(np.int64).tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: _plain(one) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if not isinstance(value, float):
        return value
    if value.is_integer() and abs(value) <= 2**53:
        return int(value)
    return float(f"{value:.13g}") if abs(value) < 1e308 else None


def _resource(name: str) -> str:
    return files("scoresweep.report").joinpath(name).read_text(encoding="utf-8")
