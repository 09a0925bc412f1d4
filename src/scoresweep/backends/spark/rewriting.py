"""The rows of a Spark frame with a column added. They stay in the JVM."""

from __future__ import annotations

from functools import reduce
from operator import or_
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from scoresweep.aliases import pl
from scoresweep.backends.policy import Policy, compared_type
from scoresweep.backends.rewriting import Sample, missing_scores
from scoresweep.backends.spark.arrow import no_rows, to_spark
from scoresweep.backends.spark.columns import Source, check_keys, check_new_names
from scoresweep.errors import InputError

_NEW = "__scoresweep_new"


def flag_rows(
    data: DataFrame, policy: Policy, score: Source, by: list[Source], name: str, missing: str
) -> DataFrame:
    check_keys(data, by)
    check_new_names(data, [name], data.columns, "data's column")
    *keys, empty = no_rows(data.select(*(key.column for key in by), score.column.alias(_NEW)))
    score_type = compared_type(empty.alias(score))
    whole = score_type.is_integer()
    scores = score.column.cast("long" if whole else "double")
    scores = scores if whole else sql.when(~sql.isnan(scores), scores)
    rows = data.withColumn(_NEW, scores)
    scores = sql.col(_NEW)
    if missing == "drop":
        rows = rows.where(scores.isNotNull())
    elif missing == "raise":
        if not rows.isStreaming and not rows.where(scores.isNull()).isEmpty():
            raise InputError(missing_scores(score))
        scores = sql.coalesce(scores, sql.raise_error(sql.lit(missing_scores(score))))

    key_types = pl.Schema((str(key), own.dtype) for key, own in zip(by, keys, strict=True))
    added, thresholds = [_NEW], []
    for at, (lookup, places) in enumerate(policy.lookups(key_types, str(score), score_type)):
        # Widened exactly, to types in which Spark compares exactly.
        *names, own = lookup.columns
        lookup = lookup.with_columns(pl.col(own).cast(pl.Decimal(38, 0) if whole else pl.Float64))
        if names:
            lookup = lookup.rename({key: f"{key}_{at}" for key in names})
            known = to_spark(data.sparkSession, lookup, lookup.to_arrow().schema)
            same = [
                by[place].column.eqNullSafe(known[to])
                for place, to in zip(places, lookup.columns, strict=False)
            ]
            rows, added = rows.join(sql.broadcast(known), same, "left"), added + lookup.columns
        thresholds.append(sql.col(own) if names else sql.lit(lookup.item()))
    return rows.withColumn(name, _outcome(policy, scores, thresholds)).drop(*added)


def _outcome(policy: Policy, score: Column, thresholds: list[Column]) -> Any:
    reached = policy.reached(score, thresholds)
    if policy.is_flag:
        return reached[0]
    band = sql.when(reduce(or_, (hit.isNull() for hit in reached)), None)
    for name, chosen in zip(policy.bands, policy.chosen(score, thresholds), strict=True):
        band = band.when(chosen, name)
    return band.otherwise(policy.otherwise)


def sample_rows(data: DataFrame, sample: Sample) -> DataFrame:
    """The labels and weights have been checked."""
    label = sample.label.column
    pos_label = 1 if sample.pos_label is None else np.asarray(sample.pos_label).item()
    dtype = no_rows(data.select(label)).dtypes[0]
    if dtype == pl.Boolean:
        label = label.cast("int")
    elif dtype.is_float():
        label = sql.when(~sql.isnan(label), label)
    positive = label == sql.lit(int(pos_label) if isinstance(pos_label, bool) else pos_label)
    weight = sql.lit(1.0) if sample.weight is None else sample.weight.column.cast("double")
    drawn = sql.rand(sample.seed >> 1) < sample.share
    new = sql.when(positive, weight).when(~positive & drawn, weight / sample.share)
    kept = data.withColumn(_NEW, new).where((sql.col(_NEW) > 0) & ~sql.isnan(_NEW))
    return kept.withColumn(sample.name, sql.col(_NEW)).drop(_NEW)
