"""Putting the page together. Python gives it figures; the scripts word and draw them."""

from __future__ import annotations

import base64
import hashlib
import os
from datetime import date
from importlib.resources import files
from typing import Any, Unpack

import scoresweep.plot  # noqa: F401 (first, for its message when the extra is missing)

# isort: split
import jinja2
import numpy as np

from scoresweep import __version__
from scoresweep.api.signatures import IntoColumn, IntoColumns
from scoresweep.atomic import replacing
from scoresweep.errors import InputError, option
from scoresweep.forking import require_polars_threads
from scoresweep.plot.lines import quietly
from scoresweep.plot.source import Source
from scoresweep.plot.style import shortened
from scoresweep.query.evaluation import DEFAULT_CUTOFF
from scoresweep.query.options import CutoffTableOptions, with_options
from scoresweep.report import handover, wording
from scoresweep.report.embedding import COMPACT, plain
from scoresweep.report.figures import figures_of
from scoresweep.rules import as_rule
from scoresweep.uncertainty.intervals import Confidence, WeightsAre

# In this order they make one script, each using the names of those before it.
_SCRIPTS = (
    "data format elements sharing choice intervals decision findings handover models segments "
    "gains chart figures controls"
)


@with_options
def render_report(
    data: Any,
    label: IntoColumn | None = None,
    scores: IntoColumns | None = None,
    *,
    by: IntoColumns | None = None,
    cutoff: Any = DEFAULT_CUTOFF,
    reference: Any = None,
    cluster: IntoColumn | None = None,
    title: str | None = None,
    source: str | os.PathLike[str] | None = None,
    weights_are: WeightsAre = "sampling",
    **options: Unpack[CutoffTableOptions],
) -> str:
    """Make the page on which a threshold is chosen, taken away and signed.

    Parameters
    ----------
    data : table
        The rows, as `evaluate` takes them, or a counts table from `score_counts`.
    label : str or expression, optional
        The column of labels. Leave it and `scores` out for a counts table.
    scores : str, expression or list of them, optional
        A column of scores for each model. The page opens with the first.
    by : str, expression or list of them, optional
        The keys of the segments.
    cutoff : rule, number, Cutoff, table of thresholds or Policy, default MaxFBeta(1)
        The choice that the page opens with.
    reference : data, Sweep, table or dict, optional
        Earlier scores to measure drift from, as `drift` takes them, or a dict of those by the name
        of the score.
    cluster : str or expression, optional
        A column whose equal values mark rows that belong together. It needs the rows in memory.
    title : str, optional
        The heading of the page and of its approval.
    source : str or path, optional
        Where the rows came from, to be shown under the title.

    Returns
    -------
    str
        One HTML page that makes no network request.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.4, 0.6, 0.8]})
    >>> render_report(frame, "y", "p").startswith("<!doctype html>")
    True
    """
    require_polars_threads()
    rule, confidence = as_rule(cutoff), Confidence(weights_are=weights_are)
    once = Source.of(data, label, scores, by, options, [rule])
    if once.table.counts and cluster is not None:
        raise InputError(f"{option('cluster')} needs the rows, and this is a counts table.")
    kept = once.kept() if cluster is None else once.kept(cluster)
    with quietly(), np.errstate(all="ignore"):
        figures = plain(figures_of(kept, rule, confidence, cluster, reference))

    script = "\n".join(['"use strict";', *(_resource(f"scripts/{n}.js") for n in _SCRIPTS.split())])
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = COMPACT
    return environment.from_string(_resource("report.html")).render(
        title=shortened(str(title), 200) if title else "Model report",
        source=source and shortened(str(source), 300),
        date=date.today().isoformat(),
        version=__version__,
        columns=wording.columns(once, cluster, confidence),
        computed=wording.computed(once),
        dialects=handover.DIALECTS,
        clustered=cluster is not None,
        figures=figures,
        style=_resource("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_report(
    path: str | os.PathLike[str],
    data: Any,
    label: IntoColumn | None = None,
    scores: IntoColumns | None = None,
    **options: Any,
) -> None:
    """Write the page that `render_report` gives to a file.

    Parameters
    ----------
    path : str or path
        The HTML file. An existing one is replaced only by a whole report.
    data, label, scores, **options
        As in `render_report`.

    Examples
    --------
    >>> import pathlib, tempfile, polars as pl
    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.4, 0.6, 0.8]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(pathlib.Path(folder, "report.html"), frame, "y", "p", title="Fraud")
    """
    with replacing(path) as file:
        file.write(render_report(data, label, scores, **options).encode())


def _resource(name: str) -> str:
    return files("scoresweep.report").joinpath(name).read_text(encoding="utf-8")
