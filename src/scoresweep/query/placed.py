"""Views that follow single rows through the sort: two models' placements, and their clusters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from scoresweep.aliases import Array, Data, pl
from scoresweep.errors import InputError
from scoresweep.inputs.coercion import as_column
from scoresweep.inputs.column import Column
from scoresweep.inputs.groups import key_columns, number_groups
from scoresweep.inputs.reader import Reader, as_scores
from scoresweep.inputs.rows import Groups, Rows, Split
from scoresweep.metrics.grouped import group_mass, group_sums
from scoresweep.metrics.metric import View
from scoresweep.uncertainty.clusters import Clustered
from scoresweep.uncertainty.intervals import Confidence

_MAX_FOLLOWED_ROWS = 2**29  # a row's cell is a 32-bit code


def read_models(reader: Reader, y: Data, *scores: Data, also: Column | None = None) -> list[Rows]:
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
        return _cluster_rows(rows, clusters, ids, self.confidence, *placements)


@dataclass(frozen=True)
class _ReadClusters:
    confidence: Confidence

    def __call__(self, reader: Reader, cluster: object, y: Data, *scores: Data) -> _InClusters:
        keys = key_columns(cluster, "cluster")
        distinct, groups = number_groups(keys)
        if groups.codes is None:
            raise InputError("cluster has no columns. Pass a key for each row, or leave it out.")
        unknown = keys.fill_nan(None).select(pl.any_horizontal(pl.all().is_null())).to_series()
        nulls = unknown.to_numpy() if unknown.any() else None
        codes = Column("cluster", groups.codes, groups.codes.dtype, nulls)
        *models, last = read_models(reader, y, *scores, also=codes)
        return _InClusters(models, last.score.block(), distinct, self.confidence)


def in_clusters(confidence: Confidence, models: int) -> tuple[View, Clustered]:
    view = View(_ReadClusters(confidence), _InClusters.summed, places=models)
    return view, Clustered(confidence)


def _cluster_rows(
    rows: Rows, clusters: Groups, ids: Array, confidence: Confidence, *placed: Array
) -> Rows:
    """What `Clustered` reads: a row for each cluster, whose score is its sums, and then its id.

    No cluster spans groups, and `ids` are the same in every batch.
    """
    assert clusters.codes is not None
    block, x = rows.block(), placed[0] - placed[1] if placed[1:] else placed[0]
    codes = clusters.codes if block.lines is None else clusters.codes[block.lines]
    cells = Groups(2 * codes + (block.target != 0), 2 * clusters.size)
    counts = None if rows.trials is None else replace(rows, weight=None).block().weight
    weights, squares = block.weight, confidence.squares(block.weight, block.squares())
    members, mass, own = (group_mass(len(x), cells, w) for w in (counts, weights, squares))
    by_weight = (group_sums(values, cells, weights) for values in (placed[0], x))
    by_squares = (group_sums(values, cells, squares) for values in (x, x * x))
    sums = [one.reshape(-1, 2) for one in (members, mass, *by_weight, own, *by_squares)]
    examples = np.full(clusters.size, -1)
    examples[clusters.codes] = np.arange(len(clusters.codes))
    table = np.column_stack([*sums, ids.view(np.float64)])[examples >= 0]
    target, score = (Column("cluster", v, v.dtype) for v in (np.zeros(len(table), bool), table))
    groups = rows.groups.take(examples[examples >= 0])
    return Rows(target, score, None, groups, rows.dropped, fractional=not rows.whole_counts)


def _paired_rows(models: list[Rows], a: Array, b: Array) -> Rows:
    """What `Paired` reads: the rows with two placements, as one complex number, for a score."""
    rows, both = models[0], np.empty(len(a), np.complex128)
    both.real, both.imag = a, b
    paired = replace(rows, score=Column("placements", both, both.dtype), amount=None)
    if rows.trials is not None:  # each class of a line has its own placements, so its own line
        lines, counts, negatives = Split.of(rows.target.block(), rows.trials.block())
        positives = np.where(np.arange(len(lines)) < negatives, 0, counts)
        paired.target, paired.trials = (Column("trials", v, v.dtype) for v in (positives, counts))
        paired.weight = None if rows.weight is None else rows.weight.take(lines)
        paired.groups = rows.groups.take(lines)
    return paired


PAIRED = View(read_models, _paired_rows, places=2)
