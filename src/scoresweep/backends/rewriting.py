"""A sample of the rows of a Polars frame, with their weights."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import Array, Floats, pl
from scoresweep.backends.progress import Progress
from scoresweep.backends.sources import resolve
from scoresweep.backends.streams import read_chunks, scan_batches
from scoresweep.query.plan import RowOptions

_NEW, _ROLES = "__scoresweep_new", ("label", "weight")


class Sample(NamedTuple):
    """Every positive and a `share` of the negatives, with new weights in the column `name`."""

    label: Any
    options: RowOptions
    share: float
    seed: int  # of 64 bits
    name: str


def sample_rows(frame: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    found = frame.collect_schema().names()
    given = [sample.label, *(sample.options.columns().values())]
    inputs = pl.struct(
        source.alias(role) for source, role in zip(resolve(given, found), _ROLES, strict=False)
    )

    def drawn(rows: pl.DataFrame, first: int) -> pl.DataFrame:
        labels, *weights = rows.get_column(_NEW).struct.unnest()
        reader = sample.options._replace(weight=weights[0] if weights else None).reader()
        block = reader.binary(labels, np.arange(len(rows))).block()
        chance, places = np.where(block.target, 1.0, sample.share), block.score
        kept = _uniform(places.astype(np.uint64) + np.uint64(first), sample.seed) < chance
        new = (1.0 if block.weight is None else block.weight[kept]) / chance[kept]
        return rows[places[kept]].with_columns(pl.Series(sample.name, new)).drop(_NEW)

    # Polars numbers rows in 32 bits, and reads far ahead of a running sum, so we count them.
    def read(names: list[str]) -> Iterator[pl.DataFrame]:
        needed = resolve((name for name in names if name != sample.name), found)
        first = 0
        with closing(Progress()) as progress:
            chunks = read_chunks(frame.select(*needed, inputs.alias(_NEW)), progress)
            with closing(chunks):
                for chunk in chunks:
                    yield pl.DataFrame([*map(drawn(chunk, first).get_column, names)])
                    first += chunk.height

    return scan_batches(
        read, pl.DataFrame(schema={**frame.collect_schema(), sample.name: pl.Float64})
    )


def _uniform(rows: Array, seed: int) -> Floats:
    """SplitMix64 of the row's number, so that a draw does not depend on how rows are batched."""
    bits = np.uint64(seed) + rows * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(((bits ^ (bits >> 31)) >> 11) * 2.0**-53)
