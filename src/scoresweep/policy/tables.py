"""Reading a table of thresholds, such as `evaluate` returns. Only here do its columns get roles."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from scoresweep.aliases import Number, pl
from scoresweep.errors import InputError, option
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.coercion import is_pandas, is_polars
from scoresweep.inputs.groups import SCORE_DIRECTION, key_columns
from scoresweep.inputs.options import shown
from scoresweep.inputs.reader import numeric
from scoresweep.inputs.score_type import DIRECTIONS, Direction
from scoresweep.metrics.formulas import COUNTS, MEASURES
from scoresweep.policy.band import TAGS, Band, lacks_key
from scoresweep.policy.keys import has_repeats, is_text

_RESULTS = {"dropped", "rows", "positives", "value", "roc_auc", "average_precision", *MEASURES}


def as_table(given: Any) -> pl.DataFrame | None:
    """A table of any library, which is small enough to hold; None for anything else."""
    if isinstance(given, Mapping):
        column = given.get("threshold")
        if not isinstance(column, list | tuple) and len(getattr(column, "shape", ())) != 1:
            return None
    elif isinstance(given, type) or not any(hasattr(type(given), n) for n in ("columns", "schema")):
        return None
    require_polars_threads()  # every use of a table starts here
    if hasattr(type(given), "to_native"):  # narwhals
        given = given.to_native()
    if is_polars(given, "LazyFrame") or is_polars(given, "DataFrame"):
        return given.lazy().collect() if is_polars(given, "LazyFrame") else given  # type: ignore[no-any-return]
    if is_pandas(given):
        named = [name for name in given.index.names if name not in (None, *given.columns)]
        given = given.reset_index(named) if named else given  # as groupby leaves its keys
        return key_columns({str(name): column for name, column in given.items()}, "threshold")
    # Spark 4, Spark 3, DuckDB and Arrow's datasets
    for method in ("toArrow", "toPandas", "pl", "to_table"):
        if hasattr(type(given), method):
            return as_table(getattr(given, method)())
    return pl.DataFrame(given)


def _is_from_evaluate(table: pl.DataFrame) -> bool:
    names = table.columns
    return {"rows", "threshold"} <= {*names} and names.index("rows") < names.index("threshold")


def own_keys(table: pl.DataFrame) -> list[str]:
    """The columns that tell its rows apart, tags included, so far as the table alone shows."""
    names = table.columns
    if _is_from_evaluate(table):
        leading = names[: names.index("rows")]
        return [name for name in leading if name != "level" or not _has_totals(table)]
    at = names.index("threshold") if "threshold" in names else len(names)
    early, late = (
        [name for name in some if not _is_result(table[name])]
        for some in (names[:at], names[at + 1 :])
    )
    # What stands after the thresholds is a note, unless the rows cannot be told apart without it.
    names = early + [name for name in late if name in TAGS]
    if has_repeats(tuple(table[name] for name in names)) if names else table.height > 1:
        names = early + late
    column = _direction_column(table)
    return [n for n in names if n != column or not set(table[n].to_list()) <= {*DIRECTIONS}]


def _is_result(column: pl.Series) -> bool:
    """Numbers under a name that `evaluate` gives them. They are text in a CSV file."""
    if re.sub("_(low|high|std_error)$", "", column.name) not in _RESULTS:
        return False
    if column.dtype == pl.String:
        return column.cast(pl.Float64, strict=False).null_count() == column.null_count()
    return column.dtype.is_numeric() or column.dtype == pl.Null


def _direction_column(table: pl.DataFrame) -> str:
    """In any case, since passing it over would invert the flags."""
    named = {name.strip().lower(): name for name in table.columns} | {n: n for n in table.columns}
    return named.get(SCORE_DIRECTION) or named.get("direction", "direction")


def _has_totals(table: pl.DataFrame) -> bool:
    """Whether `level` names the keys of each row, and is not a key itself."""
    if table.schema.get("level") != pl.String or not table.height:
        return False
    before = {"(all)", *table.columns[: table.columns.index("level")]}
    levels = table.get_column("level").unique().to_list()
    return all(level in before or {*str(level).split(", ")} <= before for level in levels)


def direction_of(table: pl.DataFrame, by: Sequence[str] = ()) -> Direction | None:
    """What it says of its direction. Our tables have that column only for "lower"."""
    if not table.height:
        return None
    if (name := _direction_column(table)) not in table.columns or name in (*by, *own_keys(table)):
        return "higher" if {*COUNTS} <= {*table.columns} else None
    found = table.get_column(name).unique().to_list()
    for direction in DIRECTIONS:
        if found == [direction]:
            return direction
    raise InputError(
        f'The thresholds\' {name} column must be "higher" in every row or "lower" in every '
        f"row, but it holds {shown(found)}. If it is a key, pass ss.Policy(table, by=...)."
    )


def band_of(name: str | None, table: pl.DataFrame, by: Sequence[str] | None) -> Band:
    """With `by`, it may lack some: what was chosen for a group holds for each of its parts."""
    own = own_keys(table)
    tags = [key for key in own if key in TAGS and is_text(table.schema[key])]
    if _is_from_evaluate(table):  # its tags come last
        tags = [tag for tag in tags if {*own[own.index(tag) :]} <= {*tags}]
    tags = [tag for tag in tags if tag not in (by or ())]
    keys = [key for key in own if key not in tags]
    absent = [key for key in ("threshold", *(by or ())) if key not in table.columns]
    unnamed = [] if by is None else [key for key in keys if key not in by]
    # A table made by hand may have notes beside its keys, if it has all that are named.
    if unnamed and not absent and (_is_from_evaluate(table) or not by):
        raise lacks_key(unnamed[0])
    if by is not None:
        keys = [key for key in by if key in (keys if _is_from_evaluate(table) else table.columns)]
    if "threshold" in absent or (absent and unnamed):
        raise InputError(
            f"The thresholds have no column {absent[0]!r}. Their columns are: "
            f"{', '.join(map(repr, table.columns))}."
            + "".join(
                f" There is one for each {key!r}: add it to {option('by')}." for key in unnamed[:1]
            )
        )
    if _has_totals(table):  # a total's null key is not the null group
        finest = ", ".join(table.columns[: table.columns.index("level")]) or "(all)"
        table = table.filter(table.get_column("level") == finest)
        if not table.height:
            raise InputError(
                f"The thresholds are all for totals. Keep one level, and drop the column 'level' "
                f"and the keys outside it; or keep the rows of the level {finest!r}."
            )
    columns = (table.get_column(key) for key in [*keys, *tags])
    held = tuple(map(as_held, columns))
    return Band(name, held, _numbers(table.get_column("threshold")), tags=tuple(tags))


def as_held(key: pl.Series) -> pl.Series:
    """Categories are held as their text."""
    return key.cast(pl.String) if is_text(key.dtype) else key


def _numbers(column: pl.Series) -> list[Number | None]:
    """They are text in a printed table, and in JSON where one is infinite."""
    if column.dtype == pl.String:
        whole, floats = (column.cast(kind, strict=False) for kind in (pl.Int128, pl.Float64))
        fitting = (one for one in (whole, floats) if one.null_count() == column.null_count())
        column = next(fitting, column)
    if not column.dtype.is_integer():
        numeric(column, "threshold")
    if column.dtype == pl.Boolean:
        raise InputError("The column 'threshold' holds true and false. Pass numbers.")
    values = column.to_list()
    if column.dtype.is_integer():
        return values
    return [None if one is None or one != one else float(one) for one in values]
