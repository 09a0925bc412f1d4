"""A sample of the rows of a Polars frame, with their weights."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import Array, Floats, Missing, pl
from scoresweep.backends.sources import resolve
from scoresweep.inputs.reader import Reader

_NEW = "__scoresweep_new"


class Sample(NamedTuple):
    """Every positive and a `share` of the negatives, with new weights in the column `name`."""

    label: Any
    weight: Any
    pos_label: Any
    missing: Missing
    share: float
    seed: int  # of 64 bits
    name: str


def sample_rows(rows: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    def new_weights(batch: pl.Series) -> pl.Series:
        numbers, labels, *weights = batch.struct.unnest()
        reader = Reader(weights[0] if weights else None, sample.missing, sample.pos_label)
        block = reader.binary(labels, np.arange(len(batch))).block()
        chance, places = np.where(block.target, 1.0, sample.share), block.score
        kept = _uniform(numbers.to_numpy()[places] - np.uint64(1), sample.seed) < chance
        new = np.full(len(batch), np.nan)
        new[places[kept]] = ((1.0 if block.weight is None else block.weight) / chance)[kept]
        return pl.Series(new, nan_to_null=True)

    given = {"label": sample.label} | ({} if sample.weight is None else {"weight": sample.weight})
    sources = dict(zip(given, resolve(given.values(), rows.collect_schema().names()), strict=True))
    # Polars' own row index has 32 bits.
    numbers = (sources["label"].is_null().cast(pl.UInt64) * 0 + 1).cum_sum()
    fields = pl.struct(_NEW, *(source.alias(role) for role, source in sources.items()))
    weights = fields.map_batches(new_weights, pl.Float64, is_elementwise=True)
    rows = rows.with_columns(numbers.alias(_NEW)).with_columns(weights).drop_nulls(_NEW)
    return rows.with_columns(pl.col(_NEW).alias(sample.name)).drop(_NEW)


def _uniform(rows: Array, seed: int) -> Floats:
    """SplitMix64 of the row's number, so that a draw does not depend on how rows are batched."""
    bits = np.uint64(seed) + rows * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(((bits ^ (bits >> 31)) >> 11) * 2.0**-53)
