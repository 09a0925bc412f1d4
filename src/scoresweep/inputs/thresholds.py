"""A table of thresholds, such as `evaluate` returns, matched to the groups of other rows."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from scoresweep.aliases import pl
from scoresweep.errors import InputError, option
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.groups import groups_among
from scoresweep.inputs.numbering import by_position
from scoresweep.inputs.reader import numeric

_TAGS = "label", "model", "cutoff"


def of_model(table: pl.DataFrame, tags: Mapping[str, str], score: str | None) -> pl.DataFrame:
    """The rows with these tags. Of several models, a lone score takes those of its own name."""
    if "model" in table.columns and score in table.get_column("model").to_list():
        tags = {"model": str(score), **tags}
    for name in tags.keys() & table.columns:
        table = table.filter(table.get_column(name).cast(pl.String) == tags[name])
    return table


def direction_of(table: pl.DataFrame) -> str | None:
    """What it says of its direction. Our tables have that column only for "lower"."""
    require_polars_threads()  # every use of a table starts here
    if not table.height:
        return None
    if "direction" not in table.columns:
        return "higher" if {"tp", "fp", "fn", "tn"} <= set(table.columns) else None
    found = table.get_column("direction").unique().to_list()
    if found not in (["higher"], ["lower"]):
        raise InputError(
            'The thresholds\' direction column must be "higher" in every row or "lower" in every '
            f"row, but it holds {', '.join(map(repr, found[:4]))}."
        )
    return str(found[0])


def keyed_thresholds(table: pl.DataFrame, key_types: pl.Schema) -> list[pl.Series]:
    """The table's keys, in the types that the data gives them, and then its thresholds.

    What `evaluate` chose for a whole group holds for each of its parts, so it may lack some keys.
    """
    require_polars_threads()
    names = table.columns
    if "rows" in names and set(names[: names.index("rows")]) <= {*key_types, *_TAGS}:
        own = pl.Schema((name, key_types[name]) for name in key_types if name in names)
        key_types = own if own or table.height == 1 else key_types
    for name in (*key_types, "threshold"):
        if name not in table.columns:
            raise InputError(
                f"The thresholds have no column {name!r}. Their columns are: "
                f"{', '.join(map(repr, table.columns))}."
            )
    keys = [_as_data_has_it(table.get_column(name), dtype) for name, dtype in key_types.items()]
    if by_position(keys).is_duplicated().any() if keys else table.height != 1:
        raise InputError(
            "The table must have one threshold for each group. Pass all its keys as "
            f"{option('by')}, and filter it to one model and one cutoff."
        )
    thresholds = table.get_column("threshold")
    if thresholds.dtype == pl.String:  # as in JSON, which has no infinity
        with suppress(pl.exceptions.PolarsError):
            thresholds = thresholds.cast(pl.Float64)
    numeric(thresholds, "threshold")
    return [*keys, thresholds]


def thresholds_for(table: pl.DataFrame, keys: pl.DataFrame | None) -> pl.Series:
    """The threshold for each row of `keys`, or null. With no keys, the table's only one."""
    *own_keys, thresholds = keyed_thresholds(table, pl.Schema() if keys is None else keys.schema)
    if keys is None or not keys.width:
        return thresholds
    if not own_keys:
        return thresholds.new_from_index(0, keys.height)
    wanted = pl.DataFrame([keys.get_column(key.name) for key in own_keys])
    return thresholds.gather(groups_among(wanted, pl.DataFrame(own_keys)))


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
