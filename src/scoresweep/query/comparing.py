"""Questions that follow single rows: two models on the same rows, and rows in clusters."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.engine.summary import by_group
from scoresweep.errors import InputError
from scoresweep.inputs.alignment import check_row_order
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import Column
from scoresweep.inputs.groups import key_columns, number_groups
from scoresweep.inputs.reader import Reader, as_scores
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.metric import Need, View
from scoresweep.query.asking import ask, on_data
from scoresweep.query.expressions import names_a_column
from scoresweep.query.plan import Field, Model, Plan, RowOptions
from scoresweep.query.question import Columns, Findings, Question
from scoresweep.query.results import only
from scoresweep.query.scalars import AucInterval
from scoresweep.uncertainty.clusters import clustered_comparison, clustered_interval
from scoresweep.uncertainty.intervals import Comparison, Confidence, Interval, single
from scoresweep.uncertainty.paired import Paired, paired_rows

_MAX_FOLLOWED_ROWS = 2**29  # a row's cell is a 32-bit code


def read_models(reader: Reader, y: Any, *scores: Any, also: Column | None = None) -> list[Rows]:
    """Rows for each score and `also`. A row that is missing anything is missing from them all."""
    roles = ["score"] if len(scores) == 1 else ["score_a", "score_b"]
    columns = [as_column(y, "label"), *map(reader.scores, scores, roles)]
    if len(columns[0]) > _MAX_FOLLOWED_ROWS:
        raise InputError(
            f"Paired and clustered methods hold up to {_MAX_FOLLOWED_ROWS:,} rows at once. Pass "
            "compare a LazyFrame, or pass a sample: downsample() keeps every positive."
        )
    rows, others = reader.complete(*columns, *([] if also is None else [also]))
    rows = reader.as_binary(rows)
    return [rows, *(replace(rows, score=as_scores(other)) for other in others)]


def _placed(models: list[Rows], *placements: Array) -> Rows:
    return paired_rows(models[0], *placements)


PLACED = View(read_models, _placed, places=2)


@dataclass(frozen=True)
class PairedTest(Question):
    confidence: Confidence

    def needs(self) -> list[Need]:
        return [(PLACED, Paired(self.confidence))]

    def plan(self, label: Any, score_a: Any, score_b: Any, options: RowOptions) -> Plan:
        fields = Field(label, "label"), Field(score_a, "score_a"), Field(score_b, "score_b")
        return Plan([Model(self, fields)], options)

    def columns(self, found: Findings) -> Columns:
        paired = Paired(self.confidence)
        test = paired.comparison(found.of(paired, PLACED))
        counts = {n: by_group(test, n, found.groups, 0) for n in ("rows", "positives")}
        shown = {**counts, **found.dropped()}
        shown |= {n: by_group(test, n, found.groups) for n in test if n not in (*counts, "group")}
        return only(found.present(counts["rows"]), shown)

    def of_data(self, y: Any, a: Any, b: Any, cluster: Any, options: RowOptions) -> Comparison:
        if cluster is None:
            return on_data(self, options, y, a, b)  # type: ignore[no-any-return]
        models, clusters = _with_clusters(options, cluster, y, a, b)
        return single(Comparison, clustered_comparison(*models, clusters, self.confidence))  # type: ignore[call-arg,arg-type]

    def value(self, found: Findings, ask: Any) -> Comparison:
        return single(Comparison, {n: np.asarray(v) for n, v in self.columns(found).items()})


def auc_interval(
    confidence: Confidence, y: Any, score: Any, cluster: Any, options: RowOptions
) -> Interval | pl.Expr:
    if cluster is None:
        return ask(AucInterval(confidence), y, score, options)  # type: ignore[no-any-return]
    [rows], clusters = _with_clusters(options, cluster, y, score)
    return single(Interval, clustered_interval(rows, clusters, confidence))


def _with_clusters(
    options: RowOptions, cluster: Any, y: Any, *scores: Any
) -> tuple[list[Rows], Groups]:
    if names_a_column(y) or names_a_column(cluster):
        raise InputError(
            "cluster works on data, not in a table or an expression. Pass the columns."
        )
    check_row_order(y, *scores, cluster)
    keys = key_columns(cluster, "cluster")
    groups = number_groups(keys)[1]
    if groups.codes is None:
        raise InputError("cluster has no columns. Pass a key for each row, or leave it out.")
    unknown = keys.fill_nan(None).select(pl.any_horizontal(pl.all().is_null())).to_series()
    nulls = unknown.to_numpy() if unknown.any() else None
    codes = Column("cluster", groups.codes, groups.codes.dtype, nulls)
    *models, last = read_models(options.reader(), y, *scores, also=codes)
    return models, Groups(last.score.block(), groups.size)
