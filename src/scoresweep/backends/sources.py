"""Taking the columns that a plan needs from a Polars, pandas or Arrow table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any

from scoresweep.aliases import IntoExpr, pl
from scoresweep.backends.kinds import kind_of, native, package_of, reads_once
from scoresweep.backends.limits import Limits
from scoresweep.backends.streams import scan_stream
from scoresweep.errors import InputError
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.alignment import check_row_order
from scoresweep.inputs.arrow_types import frame_from_arrow
from scoresweep.inputs.coercion import as_array
from scoresweep.inputs.groups import key_columns, number_groups, with_keys
from scoresweep.inputs.rows import Groups
from scoresweep.query.expressions import names_a_column
from scoresweep.query.plan import FIELD_PREFIX, Plan
from scoresweep.query.stacking import run_stacked

_SHOWN_COLUMNS = 40


def as_keys(by: Any) -> list[IntoExpr]:
    keys = [] if by is None else list(by) if isinstance(by, list | tuple) else [by]
    for key in keys:
        if not names_a_column(key):
            raise InputError(f"by takes column names or expressions, not {type(key).__name__}.")
    return keys


def as_frame(
    data: Any, needed: Iterable[IntoExpr] | None = None, limits: Limits | None = None
) -> pl.DataFrame | pl.LazyFrame:
    """Lazy for a stream. Of another library's table, only the `needed` columns are taken."""
    kind = kind_of(data := native(data))
    if kind == "polars":
        return data  # type: ignore[no-any-return]
    if kind == "spark":
        raise _unreadable(data)
    names = column_names(data)
    wanted = names_in(needed, names)
    if repeated := [name for name in wanted if names.count(name) > 1]:
        raise InputError(f"The table has several columns named {repeated[0]!r}. Rename them.")
    if kind == "pandas":
        columns = [data.iloc[:, names.index(name)] for name in wanted]
        return pl.DataFrame([*map(_from_pandas, columns, wanted, repeat(needed))])
    if kind == "dict":
        keys = dict(zip(names, data, strict=True))
        return _from_dict({name: data[keys[name]] for name in wanted})
    require_polars_threads()
    if kind == "arrow" and not reads_once(data):
        table = data.select(wanted) if hasattr(data, "select") else data
        is_pyarrow = package_of(type(table)) == "pyarrow"
        return frame_from_arrow(table) if is_pyarrow else pl.DataFrame(table)
    return scan_stream(data, wanted, limits)


def column_names(data: Any) -> list[str]:
    kind = kind_of(data := native(data))
    if kind in (None, "foreign"):
        raise _unreadable(data)
    if kind == "polars":
        return list(data.collect_schema())
    if kind == "dict":
        return [*map(str, data)]
    return [*map(str, data.schema.names if kind in ("arrow", "dataset") else data.columns)]


def _unreadable(data: object) -> InputError:
    name, package = type(data).__name__, package_of(type(data))
    if kind_of(data) == "spark":
        return InputError(
            "This needs its rows in memory, and a Spark frame is never collected for you. Take "
            "the rows that you want with .toPandas()."
        )
    if kind_of(data) == "foreign":
        way_out = {"pyspark": ".to_spark()", "dask": ".compute() if it fits in memory"}
        return InputError(
            f"A {package.partition('_')[0]} {name} cannot be read. Convert it with "
            f"{way_out.get(package.partition('_')[0], 'its own methods')}, or write it to Parquet "
            "and pass pl.scan_parquet(...)."
        )
    return InputError(
        "data must be a Polars, pandas or Spark frame, a dict of arrays, an Arrow table, dataset "
        f"or stream, or a DuckDB relation, not {name}."
    )


def _from_pandas(column: Any, name: str, needed: object) -> pl.Series:
    """Where every column is carried along, one that Polars has no type for is kept as objects."""
    try:
        return key_columns({name: column}, "table").to_series()
    except InputError:
        if needed is not None:
            raise
        return pl.Series(name, column.tolist(), pl.Object)


def _from_dict(columns: dict[str, object]) -> pl.DataFrame:
    check_row_order(columns)
    first, *others = (_dict_column(name, values) for name, values in columns.items())
    for other in others:
        if len(other) != len(first):
            raise InputError(
                f"The column {first.name!r} has {len(first):,} rows, but {other.name!r} has "
                f"{len(other):,}. Pass one value for each row."
            )
    return pl.DataFrame([first, *others])


def _dict_column(name: str, values: Any) -> pl.Series:
    """A matrix, such as a probability for each class, becomes a column of vectors."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], list | tuple):
        return pl.Series(name, values, strict=False)
    if getattr(values, "ndim", 1) > 1 and values.shape[1:] != (1,):
        return pl.Series(name, as_array(values))
    return key_columns({name: values}, f"column {name!r}").to_series()


def names_in(sources: Iterable[IntoExpr] | None, found: list[str]) -> list[str]:
    if sources is None:
        return found
    names = []
    for source in sources:
        if isinstance(source, str):
            names.append(source)
        elif source.meta.has_multiple_outputs() or not source.meta.root_names():
            if not source.meta.is_literal(allow_aliasing=True):
                return found
        else:
            names += source.meta.root_names()
    check_columns(names, found)
    return list(dict.fromkeys(names)) or found[:1]


def check_columns(names: Iterable[str], found: list[str]) -> None:
    for name in names:
        if name not in found:
            shown = ", ".join(map(repr, found[:_SHOWN_COLUMNS])) + ", ..." * (
                len(found) > _SHOWN_COLUMNS
            )
            raise InputError(f"There is no column {name!r}. The columns are: {shown}.")


def resolve(sources: Iterable[IntoExpr], found: list[str]) -> list[pl.Expr]:
    """Names go by position, so that one such as "*" or "^a$" is not read as a pattern."""
    sources = list(sources)
    names_in(sources, found)
    return [
        pl.nth(found.index(source)) if isinstance(source, str) else source for source in sources
    ]


def select_inputs(
    frame: pl.DataFrame | pl.LazyFrame, keys: list[IntoExpr], fields: Mapping[str, IntoExpr]
) -> Any:
    """The key columns under their own names, then the fields; as lazy as `frame`."""
    found = frame.columns if isinstance(frame, pl.DataFrame) else frame.collect_schema().names()
    names: list[Any] = [*keys, *fields.values()]
    try:
        if isinstance(frame, pl.DataFrame) and all(isinstance(name, str) for name in names):
            check_columns(names, found)
            new_names: list[Any] = [*keys, *fields]
            pairs = zip(names, new_names, strict=True)
            return pl.DataFrame([frame.get_column(old).alias(new) for old, new in pairs])
        require_polars_threads()
        named = zip(resolve(fields.values(), found), fields, strict=True)
        selected = frame.select(*resolve(keys, found), *(field.alias(key) for field, key in named))
        selected.collect_schema()
        return selected
    except pl.exceptions.DuplicateError as error:
        raise InputError("Two group keys have the same name. Rename one with .alias().") from error


def split_keys(batch: pl.DataFrame) -> pl.DataFrame:
    """The key columns of a batch from `select_inputs`."""
    return pl.DataFrame(
        [batch[name] for name in batch.columns if not name.startswith(FIELD_PREFIX)]
    )


def run_in_memory(plan: Plan, batch: pl.DataFrame) -> pl.DataFrame:
    if batch.width == len(plan.sources):
        table = run_stacked(plan, batch)
        return with_keys(None, plan.run(batch, Groups()) if table is None else table)
    keys, groups = number_groups(split_keys(batch))
    return with_keys(keys, plan.run(batch, groups))
