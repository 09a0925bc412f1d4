"""A saved sweep read as the counts table that it also is."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from scoresweep.errors import InputError

METADATA_KEY = "scoresweep.sweep"


def with_saved_direction(rows: pl.LazyFrame, files: Sequence[str | Path]) -> pl.LazyFrame:
    """A counts table has its direction as a column, but a sweep of format 2 only as metadata."""
    if rows.collect_schema().names()[:3] != ["score", "negatives", "positives"]:
        return rows
    headers = (pl.read_parquet_metadata(file).get(METADATA_KEY, "") for file in files)
    are_lower = {'"direction": "lower"' in header for header in headers}
    if len(are_lower) > 1:
        raise InputError("Only some of these sweeps flag low scores. Give those of one direction.")
    return rows.with_columns(direction=pl.lit("lower")) if True in are_lower else rows
