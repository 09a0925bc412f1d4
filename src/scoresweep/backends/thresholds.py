"""Flagging new rows with a table of thresholds."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from scoresweep.aliases import IntoExpr, pl
from scoresweep.backends.sources import check_columns, resolve
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.reader import numeric
from scoresweep.query.plan import column_name

_THRESHOLD, _KEY = "__scoresweep_threshold", "__scoresweep_key_"


def flag_rows(
    rows: pl.LazyFrame,
    table: pl.DataFrame,
    score: IntoExpr,
    by: list[IntoExpr],
    name: str,
    missing: str,
) -> pl.LazyFrame:
    found = rows.collect_schema().names()
    if name in found:
        raise InputError(f"The data already has a column {name!r}. Pass another name.")
    column_name(score, "score")  # refuses a list of columns
    [scores], keys = resolve([score], found), resolve(by, found)
    key_types = rows.select(keys).collect_schema()
    [(score_name, score_type)] = rows.select(scores).collect_schema().items()
    numeric(pl.Series(score_name, dtype=score_type), "score")
    lookup = _lookup(table, key_types, score_type)

    if not score_type.is_float():
        scores = scores.cast(pl.Float64 if score_type.is_decimal() else pl.Int128)
    if not score_type.is_integer() and score_type != pl.Boolean:
        scores = scores.fill_nan(None)  # Polars would rank NaN above every threshold
    if missing == "raise":
        scores = scores.map_batches(lambda s: _complete(s, score_name), pl.self_dtype())
    elif missing == "drop":
        rows = rows.filter(scores.is_not_null())
    if not keys:
        return rows.with_columns((scores >= pl.lit(lookup[_THRESHOLD]).first()).alias(name))
    names = lookup.columns[:-1]
    keyed = rows.with_columns(pl.struct(keys).struct.rename_fields(names).struct.unnest())
    joined = keyed.join(
        lookup.lazy(), on=names, how="left", nulls_equal=True, maintain_order="left"
    )
    return joined.with_columns((scores >= pl.col(_THRESHOLD)).alias(name)).drop(lookup.columns)


def _lookup(table: pl.DataFrame, key_types: pl.Schema, score_type: Any) -> pl.DataFrame:
    """The keys in the data's types, and the thresholds as its scores see them."""
    check_columns([*key_types, "threshold"], table.columns)
    keys = []
    for at, (name, dtype) in enumerate(key_types.items()):
        keys.append(_as_data_has_it(table.get_column(name), dtype).alias(f"{_KEY}{at}"))
    if pl.DataFrame(keys).is_duplicated().any() if keys else table.height != 1:
        raise InputError(
            "The table must have one threshold for each group. Pass all its keys as by, and filter "
            "it to one model and one cutoff."
        )
    thresholds = table.get_column("threshold")
    numeric(thresholds, "threshold")
    if score_type.is_float() or score_type.is_decimal():
        thresholds = thresholds.cast(score_type if score_type.is_float() else pl.Float64).fill_nan(
            None
        )
    elif thresholds.dtype.is_integer():
        thresholds = thresholds.cast(pl.Int128)
    else:
        thresholds = (
            thresholds.cast(pl.Float64).fill_nan(None).ceil().clip(-1e30, 1e30).cast(pl.Int128)
        )
    return pl.DataFrame([*keys, thresholds.alias(_THRESHOLD)])


def _as_data_has_it(key: pl.Series, dtype: Any) -> pl.Series:
    """Text can be parsed, as after a trip through CSV; but the 1 that "01" became is not "1"."""
    textual = pl.String, pl.Categorical, pl.Enum
    with suppress(pl.exceptions.PolarsError, ValueError):
        if key.dtype == dtype or key.null_count() == len(key):
            return key.cast(dtype)
        if key.dtype in textual:
            text = key.cast(pl.String)
            return text.str.strptime(dtype) if dtype.is_temporal() else text.cast(dtype)
        if dtype not in textual and key.cast(dtype).cast(key.dtype).equals(key):
            return key.cast(dtype)
    raise InputError(
        f"The key {key.name!r} is {key.dtype} in the thresholds and {dtype} in the data. Give them "
        "one type; pl.read_csv(..., schema_overrides=...) keeps text such as 007 as it is."
    )


def _complete(scores: pl.Series, name: str) -> pl.Series:
    if scores.has_nulls():
        audit = Audit()
        audit.note_missing(f"score column {name!r}", scores.is_null().to_numpy())
        audit.check_missing()
    return scores
