"""Questions about two models on the same rows, and rows in clusters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep.aliases import Data, DataOrExpr, pl
from scoresweep.engine.summary import by_group
from scoresweep.errors import InputError
from scoresweep.metrics.metric import Need, View
from scoresweep.query.asking import ask, on_data
from scoresweep.query.expressions import names_a_column
from scoresweep.query.models import listed
from scoresweep.query.placed import PAIRED, in_clusters
from scoresweep.query.plan import Field, Model, Plan, RowOptions
from scoresweep.query.question import Columns, Findings, Question
from scoresweep.query.results import only
from scoresweep.query.scalars import AucInterval
from scoresweep.rules.base import Ask
from scoresweep.uncertainty.clusters import Clustered
from scoresweep.uncertainty.delong import Paired
from scoresweep.uncertainty.intervals import Comparison, Confidence, Interval, single


@dataclass(frozen=True)
class PairedTest(Question):
    """It reads the clusters if there are any, and then the label and two scores."""

    confidence: Confidence
    clustered: bool = False

    @property
    def _need(self) -> tuple[View, Paired | Clustered]:
        if self.clustered:
            return in_clusters(self.confidence, 2)
        return PAIRED, Paired(self.confidence)

    def needs(self) -> list[Need]:
        return [self._need]

    def plan(self, *arguments: Any) -> Plan:
        """From the names of what it reads, and the options."""
        *clusters, label, a, b, options = arguments
        fields: list[Field | dict[str, Field]] = [
            Field(label, "label"),
            Field(a, "score_a"),
            Field(b, "score_b"),
        ]
        for cluster in clusters:
            keys = listed(cluster, "cluster")
            fields.insert(0, {f"key {at}": Field(key, "cluster") for at, key in enumerate(keys)})
        return Plan([Model(self, (*fields,))], options)

    def columns(self, found: Findings) -> Columns:
        view, summary = self._need
        test = summary.comparison(found.of(summary, view))
        counts = {n: by_group(test, n, found.groups, 0) for n in ("rows", "positives")}
        shown = {**counts, **found.dropped()}
        shown |= {n: by_group(test, n, found.groups) for n in test if n not in (*counts, "group")}
        return only(found.present(counts["rows"]), shown)

    def value(self, found: Findings, ask: Ask) -> Comparison:
        return single(Comparison, {n: np.asarray(v) for n, v in self.columns(found).items()})


@dataclass(frozen=True)
class _ClusteredInterval(Question):
    confidence: Confidence

    def needs(self) -> list[Need]:
        return [in_clusters(self.confidence, 1)]

    def value(self, found: Findings, ask: Ask) -> Interval:
        view, summary = in_clusters(self.confidence, 1)
        return single(Interval, summary.interval(found.of(summary, view)))


def auc_interval(
    confidence: Confidence,
    y: DataOrExpr,
    score: DataOrExpr,
    cluster: Data | None,
    options: RowOptions,
) -> Interval | pl.Expr:
    if cluster is None:
        return ask(AucInterval(confidence), y, score, options)  # type: ignore[no-any-return]
    if names_a_column(y) or names_a_column(cluster):
        raise InputError("cluster works on data, not in an expression. Pass the columns.")
    return on_data(_ClusteredInterval(confidence), options, cluster, y, score)  # type: ignore[no-any-return]
