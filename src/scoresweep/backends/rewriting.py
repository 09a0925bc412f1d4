"""The rows of a Polars frame with a column added: flags, or the weights of a sample."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import Array, Floats, IntoExpr, Missing, pl
from scoresweep.backends.policy import Policy, compared_type
from scoresweep.backends.sources import resolve
from scoresweep.errors import InputError, option
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.vectors import holds_vectors, one_score
from scoresweep.query.plan import column_name

_NEW = "__scoresweep_new"


def flag_rows(
    frame: pl.DataFrame | pl.LazyFrame,
    policy: Policy,
    score: IntoExpr,
    by: list[IntoExpr],
    name: str,
    missing: str,
) -> pl.LazyFrame:
    rows, found = frame.lazy(), frame.collect_schema().names()
    if name in found:
        raise InputError(f"The data already has a column {name!r}. Pass another {option('name')}.")
    score_name, keys = column_name(score, "score"), resolve(by, found)
    scores, score_type = _scores(rows, resolve([score], found)[0], score_name)
    lookups = policy.lookups(rows.select(keys).collect_schema(), score_name, score_type)
    if missing == "drop":
        rows = rows.filter(scores.is_not_null())
    elif missing == "raise" and isinstance(frame, pl.DataFrame):
        check_complete(frame.select(scores.is_null()).to_series(), score_name)
    elif missing == "raise":

        def complete(chunk: pl.Series) -> pl.Series:
            if chunk.has_nulls():
                raise InputError(missing_scores(score_name))
            return chunk

        scores = scores.map_batches(complete, pl.self_dtype(), is_elementwise=True)

    thresholds = []
    for lookup, places in lookups:
        *names, own = lookup.columns
        thresholds.append(pl.col(own) if names else pl.lit(lookup[own]).first())
        if names:
            rows = rows.with_columns(
                keys[at].alias(to) for at, to in zip(places, names, strict=True)
            )
            rows = rows.join(lookup.lazy(), names, "left", nulls_equal=True, maintain_order="left")
    rows = rows.with_columns(scores.alias(_NEW))
    flags = _outcome(policy, pl.col(_NEW), thresholds)
    return rows.select(*resolve(found, found), flags.alias(name))


def _scores(rows: pl.LazyFrame, scores: pl.Expr, name: str) -> tuple[pl.Expr, Any]:
    """Null where missing, and in a type that compares exactly; and that type."""
    empty = pl.DataFrame(schema=rows.select(scores).collect_schema()).to_series().alias(name)
    if holds_vectors(empty.dtype):
        empty = one_score(empty)
        scores = scores.map_batches(one_score, empty.dtype, is_elementwise=True)
    if (dtype := compared_type(empty)).is_integer():
        return scores.cast(dtype), dtype
    return scores.cast(dtype).fill_nan(None), dtype  # Polars ranks NaN above every threshold


def _outcome(policy: Policy, score: pl.Expr, thresholds: list[pl.Expr]) -> pl.Expr:
    reached: list[pl.Expr] = policy.reached(score, thresholds)
    if policy.is_flag:
        return reached[0]
    band: Any = pl.when(pl.any_horizontal(hit.is_null() for hit in reached)).then(None)
    for name, chosen in zip(policy.bands, policy.chosen(score, thresholds), strict=True):
        band = band.when(chosen).then(pl.lit(name))
    return band.otherwise(pl.lit(policy.otherwise, pl.String))  # type: ignore[no-any-return]


def check_complete(absent: pl.Series, name: str) -> None:
    if absent.any():
        audit = Audit()
        audit.note_missing(f"score column {name!r}", absent.to_numpy())
        audit.check_missing()


def missing_scores(name: str) -> str:
    return (
        f"The score column {name!r} has null or NaN values. Fill them, or pass "
        f"{option('missing', 'drop')} to skip them or {option('missing', 'null')} to keep them."
    )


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
