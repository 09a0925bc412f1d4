"""Intervals for rows that belong together, which no summary can give: they need the rows."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from scoresweep.aliases import Array
from scoresweep.backends.kinds import kind_of
from scoresweep.backends.sources import as_frame, select_inputs, split_keys
from scoresweep.errors import InputError, option
from scoresweep.inputs.groups import groups_among
from scoresweep.plot.source import Source
from scoresweep.public import compare, roc_auc_ci
from scoresweep.query.plan import FIELD_PREFIX, column_name
from scoresweep.report.models import Figures
from scoresweep.report.ranking import interval_options
from scoresweep.uncertainty.intervals import Confidence


def _exceeds(data: Any, memory: int) -> bool:
    if not isinstance(data, pl.LazyFrame):
        return False
    return bool(8 * len(data.collect_schema()) * data.select(pl.len()).collect().item() > memory)


class ClusterIntervals:
    def __init__(self, source: Source, cluster: Any, confidence: Confidence) -> None:
        data, options = source.table.data, source.options
        if kind_of(data) == "spark" or _exceeds(data, source.table.limits.memory):
            raise InputError(
                f"{option('cluster')} needs the rows in memory, and these are on Spark or exceed "
                f"{option('memory_limit')}. Collect them, raise the limit, or leave it out."
            )
        column_name(cluster, "cluster")
        self._named = {"cluster": cluster, **options.columns()}
        self._named.pop("amount", None)
        columns = {**self._named, "y": source.label}
        columns |= {f"score {column_name(one, 'score')}": one for one in source.scores}
        fields = {FIELD_PREFIX + role: one for role, one in columns.items()}
        rows = select_inputs(as_frame(data, [*source.by, *fields.values()]), source.by, fields)
        rows = rows.lazy().collect()
        self._columns = {role: rows.get_column(FIELD_PREFIX + role) for role in columns}
        self._groups = groups_among(split_keys(rows), source.keys) if source.by else pl.Series()
        self._options = interval_options(source, confidence)

    def _arguments(self, *names: str, group: int | None = None) -> tuple[list[Any], Figures]:
        def column(role: str) -> pl.Series:
            whole: pl.Series = self._columns[role]
            return whole if group is None else whole.filter(self._groups == group)

        given = [column(role) for role in ("y", *(f"score {name}" for name in names))]
        return given, self._options | {role: column(role) for role in self._named}

    def compare(self, a: str, b: str) -> Figures:
        given, options = self._arguments(a, b)
        return asdict(compare(*given, **options)) | {"rows": np.nan}

    def highest(self, name: str, group: int, level: float) -> float:
        """The upper end of a segment's ROC AUC."""
        given, options = self._arguments(name, group=group)
        return float(roc_auc_ci(*given, level=level, **options).high)

    def widen(self, name: str, model: Figures, shown: Array) -> None:
        """The ROC AUCs get their intervals, and all else loses those that ignore the clusters."""
        for part in (model, model["stops"], model["calibration"], model["own"] or {}):
            for key in [key for key in part if key.endswith(("_low", "_high"))]:
                del part[key]
        model["chosen"] = {}
        for group, part in zip([None, *shown], [model, *model["segments"]], strict=True):
            given, options = self._arguments(name, group=group)
            found = roc_auc_ci(*given, **options)
            part |= {"roc_auc_low": found.low, "roc_auc_high": found.high}
