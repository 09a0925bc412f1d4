"""How far a model's scores have moved from a reference, overall and in each segment."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import polars as pl

from scoresweep.backends import open_table
from scoresweep.backends.kinds import is_table, reads_once
from scoresweep.errors import InputError, option
from scoresweep.monitoring.drift import NoPastError
from scoresweep.plot.source import Source
from scoresweep.plot.style import group_name, shortened
from scoresweep.public import drift
from scoresweep.report.models import Figures
from scoresweep.report.wording import MAX_NAME
from scoresweep.uncertainty.intervals import Confidence

LEAST_PSI = 0.1  # by custom, less is no drift to speak of
_NAMED = 3


def references(reference: Any, source: Source) -> Mapping[str, Any]:
    """By the name of the score."""
    names = source.names
    if reference is None:
        return {}
    if isinstance(reference, Mapping) and set(reference) <= set(names):
        return {name: _kept(one, source) for name, one in reference.items()}
    if is_table(reference) or (not isinstance(reference, Mapping) and len(names) == 1):
        return dict.fromkeys(names, _kept(reference, source))
    raise InputError(
        f"Each model drifts from its own scores, so {option('reference')} must say whose they are. "
        f"Pass a table, or a dict whose keys are names of score columns, such as {names[0]!r}."
    )


def _kept(reference: Any, source: Source) -> Any:
    """It is read more than once."""
    is_stream = is_table(reference) and reads_once(reference)
    return open_table(reference, **source.limits).kept().data if is_stream else reference


def figures(
    source: Source, score: Any, reference: Any, confidence: Confidence, chance: float
) -> Figures:
    """Scores have `drifted` if PSI is large and a p-value is under `chance`."""
    table, names = source.table, ("weight", "trials", "missing")
    options = {} if table.counts else {name: getattr(source.options, name) for name in names}
    options |= {"weights_are": confidence.weights_are, **source.limits}
    options["direction"] = source.options.direction  # a kept counts table has lost that column
    # Without its keys, a segment would be compared with all the rows, which it need not resemble.
    by_segment = bool(source.by) and is_table(reference)
    by_segment = by_segment and {*source.keys.columns} <= {*open_table(reference).column_names()}
    drifted = (pl.col("psi") >= LEAST_PSI) & (pl.col("p_value") < chance / (1 + by_segment))

    def moved(by: list[Any] | None) -> pl.DataFrame:
        own = None if table.counts else score
        return table.collect(drift(table.data, own, reference, by, **options))

    found = moved(None).select("psi", "ks", drifted=drifted).row(0, named=True)
    if by_segment:
        with suppress(NoPastError):
            worst = moved(source.by).filter(drifted).sort("psi", descending=True)
            keys = worst[:_NAMED, : len(source.by)].rows()
            found["segments"] = [shortened(group_name(key), MAX_NAME) for key in keys]
            found["count"] = worst.height
    return found
