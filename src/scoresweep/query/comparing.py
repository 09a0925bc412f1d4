"""Questions that follow single rows: two models on the same rows, and rows in clusters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.engine.summary import by_group
from scoresweep.errors import InputError
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import Column
from scoresweep.inputs.groups import key_columns, number_groups
from scoresweep.inputs.reader import Reader, as_scores
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.metric import Need, View
from scoresweep.query.asking import ask, on_data
from scoresweep.query.expressions import names_a_column
from scoresweep.query.models import listed
from scoresweep.query.plan import Field, Model, Plan, RowOptions
from scoresweep.query.question import Columns, Findings, Question
from scoresweep.query.results import only
from scoresweep.query.scalars import AucInterval
from scoresweep.rules.base import Ask
from scoresweep.uncertainty.clusters import Clustered, cluster_rows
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


@dataclass(frozen=True)
class _InClusters:
    """Each model's rows, and the cluster of each row as a place among `keys`."""

    models: list[Rows]
    codes: Array
    keys: pl.DataFrame
    confidence: Confidence

    def __iter__(self) -> Iterator[Rows]:
        return iter(self.models)

    def summed(self, *placements: Array) -> Rows:
        rows, texts = self.models[0], pl.selectors.categorical() | pl.selectors.enum()
        ids = self.keys.cast({texts: pl.String}).hash_rows().to_numpy()
        clusters = Groups(self.codes, len(ids))
        if rows.groups.codes is not None:  # a cluster counts apart in each group that it is in
            pairs = pl.DataFrame({"group": rows.groups.codes, "cluster": self.codes})
            pairs, clusters = number_groups(pairs)
            ids = ids[pairs["cluster"].to_numpy()]
        return cluster_rows(rows, clusters, ids, self.confidence, *placements)


@dataclass(frozen=True)
class _ReadClusters:
    confidence: Confidence

    def __call__(self, reader: Reader, cluster: Any, y: Any, *scores: Any) -> _InClusters:
        keys = key_columns(cluster, "cluster")
        distinct, groups = number_groups(keys)
        if groups.codes is None:
            raise InputError("cluster has no columns. Pass a key for each row, or leave it out.")
        unknown = keys.fill_nan(None).select(pl.any_horizontal(pl.all().is_null())).to_series()
        nulls = unknown.to_numpy() if unknown.any() else None
        codes = Column("cluster", groups.codes, groups.codes.dtype, nulls)
        *models, last = read_models(reader, y, *scores, also=codes)
        return _InClusters(models, last.score.block(), distinct, self.confidence)


def _in_clusters(confidence: Confidence, models: int) -> tuple[View, Clustered]:
    view = View(_ReadClusters(confidence), _InClusters.summed, places=models)
    return view, Clustered(confidence)


def _placed(models: list[Rows], *placements: Array) -> Rows:
    return paired_rows(models[0], *placements)


@dataclass(frozen=True)
class PairedTest(Question):
    """It reads the clusters if there are any, and then the label and two scores."""

    confidence: Confidence
    clustered: bool = False

    @property
    def _need(self) -> tuple[View, Paired | Clustered]:
        if self.clustered:
            return _in_clusters(self.confidence, 2)
        return View(read_models, _placed, places=2), Paired(self.confidence)

    def needs(self) -> list[Need]:
        return [self._need]

    def plan(self, *arguments: Any) -> Plan:
        """From the names of what it reads, and the options."""
        *clusters, label, a, b, options = arguments
        fields: list[Any] = [Field(label, "label"), Field(a, "score_a"), Field(b, "score_b")]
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
        return [_in_clusters(self.confidence, 1)]

    def value(self, found: Findings, ask: Ask) -> Interval:
        view, summary = _in_clusters(self.confidence, 1)
        return single(Interval, summary.interval(found.of(summary, view)))


def auc_interval(
    confidence: Confidence, y: Any, score: Any, cluster: Any, options: RowOptions
) -> Interval | pl.Expr:
    if cluster is None:
        return ask(AucInterval(confidence), y, score, options)  # type: ignore[no-any-return]
    if names_a_column(y) or names_a_column(cluster):
        raise InputError("cluster works on data, not in an expression. Pass the columns.")
    return on_data(_ClusteredInterval(confidence), options, cluster, y, score)  # type: ignore[no-any-return]
