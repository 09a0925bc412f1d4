"""The rows of a Spark frame with a column added. They stay in the JVM."""

from __future__ import annotations

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from scoresweep.aliases import pl
from scoresweep.backends.flagging import NEW, ThresholdTest, missing_scores
from scoresweep.backends.rewriting import Sample
from scoresweep.backends.spark.arrow import no_rows, to_spark
from scoresweep.backends.spark.columns import NamedColumn, check_keys, check_new_names
from scoresweep.backends.spark.session import may_be_observed
from scoresweep.policy import Policy
from scoresweep.policy.band import Band
from scoresweep.policy.spelling import CELL_START, FORMULA, GUARDED, Spellings, bare, mismatch


def flag_rows(
    data: DataFrame,
    policy: Policy,
    score: NamedColumn,
    by: list[NamedColumn],
    name: str,
    missing: str,
) -> DataFrame:
    """It reads no scores now, since that would run whatever makes them a second time."""
    check_keys(data, by)
    check_new_names(data, [name], data.columns, "data's column")
    *keys, empty = no_rows(data.select(*(key.column for key in by), score.column.alias(NEW)))
    comparison = ThresholdTest.of(empty.alias(score), policy)
    whole = comparison.dtype.is_integer()
    scores = score.column.cast("long" if whole else "double")
    scores = scores if whole else sql.nanvl(scores, sql.lit(None))
    if missing == "drop":  # Spark would move a filter before the model, and run it for both
        scores = sql.explode(sql.array_compact(sql.array(scores)))
    elif missing == "raise":
        scores = sql.coalesce(scores, sql.raise_error(sql.lit(missing_scores(score))))
    rows, added, reached = data.withColumn(NEW, scores), [NEW], []

    types = {str(key): own.dtype for key, own in zip(by, keys, strict=True)}
    # Widened exactly, to types in which Spark compares exactly.
    wide: pl.DataType = pl.Int64() if whole else pl.Float64()
    wide = pl.Decimal(38, 0) if comparison.dtype == pl.Int128 else wide
    for at, band in enumerate(policy.contents.bands):
        thresholds = comparison.thresholds(band).cast(wide).alias(f"{NEW}_{at}")
        own = sql.lit(thresholds[-1 if band.keys else 0])
        if band.keys:
            known, same = _lookup(data, band, thresholds, by, types)
            if band.needs_a_match and _matches_no_row(data, known, same):
                raise band.unmatched()
            rows, added = rows.join(sql.broadcast(known), same, "left"), added + known.columns
            own = sql.coalesce(sql.col(thresholds.name), own)
        reached.append(comparison.reached(sql.col(NEW), own))
    return rows.withColumn(name, _outcome(policy, reached)).drop(*added)


def _lookup(
    data: DataFrame,
    band: Band,
    thresholds: pl.Series,
    by: list[NamedColumn],
    types: dict[str, pl.DataType],
) -> tuple[DataFrame, list[Column]]:
    """A band's keys and thresholds, and the conditions on which rows join them."""
    lookup = band.lookup(types)
    keys, theirs = [], []
    for own, key in zip(band.keys, lookup.keys, strict=True):
        column = by[by.index(own.name)].column  # type: ignore[arg-type]
        if key.dtype == pl.String:
            if own.dtype != pl.String and own.null_count() < len(own):
                raise mismatch(own.name, own.dtype, types[own.name])
            key, column = _bare_keys(key, column)
        keys.append(key.alias(f"{thresholds.name}_{key.name}"))
        theirs.append(column.cast("float") if key.dtype == pl.Float32 else column)
    table = pl.DataFrame([*keys, thresholds.gather(lookup.places)])
    known = to_spark(data.sparkSession, table, table.to_arrow().schema)
    return known, [one.eqNullSafe(known[key.name]) for one, key in zip(theirs, keys, strict=True)]


def _bare_keys(key: pl.Series, column: Column) -> tuple[pl.Series, Column]:
    """Both without padding and apostrophes, except where those tell two groups apart."""
    twins = {bare(text) for text in {*key.drop_nulls()} - Spellings(key, key.dtype).clear()}
    texts = [text if text is None or bare(text) in twins else bare(text) for text in key]
    theirs = sql.trim(column)
    if key.str.contains(CELL_START + FORMULA).any():
        theirs = sql.regexp_replace(theirs, GUARDED, "$1$2")
    theirs = sql.when(theirs.isin([*twins]), column).otherwise(theirs) if twins else theirs
    return pl.Series(key.name, texts, pl.String), theirs


def _matches_no_row(data: DataFrame, known: DataFrame, same: list[Column]) -> bool:
    """It reads only the keys, and stops at the first row that matches."""
    if data.isStreaming or may_be_observed(data):
        return False
    matching = data.join(sql.broadcast(known), same, "left_semi")
    return not matching.select(sql.lit(1)).take(1) and bool(data.select(sql.lit(1)).take(1))


def _outcome(policy: Policy, reached: list[Column]) -> Column:
    if not policy.bands:
        return reached[0]
    band = sql.when(sql.lit(False), None)
    for name, hit in zip(policy.bands, reached, strict=True):
        band = band.when(hit.isNull(), None).when(hit, name)
    return band.otherwise(policy.otherwise)


def sample_rows(data: DataFrame, sample: Sample) -> DataFrame:
    """The labels and weights have been checked."""
    label = sample.label.column
    pos_label = (
        1 if sample.options.pos_label is None else np.asarray(sample.options.pos_label).item()
    )
    dtype = no_rows(data.select(label)).dtypes[0]
    if dtype == pl.Boolean:
        label = label.cast("int")
    elif dtype.is_float():
        label = sql.when(~sql.isnan(label), label)
    if (ignore := sample.options.ignore) is not None:
        label = sql.when(label != sql.lit(np.asarray(ignore).item()), label)
    positive = label == sql.lit(int(pos_label) if isinstance(pos_label, bool) else pos_label)
    weight = (
        sql.lit(1.0)
        if sample.options.weight is None
        else sample.options.weight.column.cast("double")
    )
    drawn = sql.rand(sample.seed >> 1) < sample.share
    new = sql.when(positive, weight).when(~positive & drawn, weight / sample.share)
    kept = data.withColumn(NEW, new).where((sql.col(NEW) > 0) & ~sql.isnan(NEW))
    return kept.withColumn(sample.name, sql.col(NEW)).drop(NEW)
