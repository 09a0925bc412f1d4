"""The cutoff options: rules that choose a threshold, and files of thresholds chosen earlier."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import polars as pl

import scoresweep as ss
from scoresweep.cli.call import Call
from scoresweep.cli.delimited import Dialect
from scoresweep.cli.files import File, temporary
from scoresweep.cli.formats import WHOLE, explained
from scoresweep.cli.output import without_apostrophes
from scoresweep.cli.reading import scan_files
from scoresweep.cli.values import Role
from scoresweep.errors import InputError
from scoresweep.query.evaluation import DEFAULT_CUTOFF
from scoresweep.rules.bounded import PRICES

_TIME = "__scoresweep_time"
_PRINTED = re.compile(rb"^threshold  +\S+\s*$|\A[^\n]*  threshold(  |\r?\n)", re.MULTILINE)


def rules(call: Call) -> list[Any]:
    bounds: dict[str, Any] = {side: dict(call[side]) or None for side in ("at_least", "at_most")}
    prices = {name: call[f"cost_{name}"] for name in PRICES}
    costs = {name: price for name, price in prices.items() if price is not None}
    if any(bounds.values()) and not (call["maximize"] or costs):
        raise InputError("--at-least and --at-most bound a search. Add --maximize or a cost.")
    if any(len(bounds[side] or ()) < len(call[side]) for side in bounds):
        raise InputError("A metric has the same kind of bound twice. Keep one.")
    budgets = [{size: limit} for size in ("rows", "share") for limit in call[f"budget_{size}"]]
    if call["shared"] and not budgets:
        raise InputError("--shared spreads a budget. Add --budget-rows or --budget-share.")
    return [
        *map(ss.MaxFBeta, call["beta"]),
        *call["threshold"],
        *(ss.Maximize(metric, **bounds) for metric in call["maximize"]),
        *([ss.MinCost(**costs, **bounds)] if costs else []),
        *(
            ss.SharedBudget(**size, maximize=call["shared"])
            if call["shared"]
            else ss.Budget(**size)
            for size in budgets
        ),
        *([ss.AtPrevalence()] if call["at_prevalence"] else []),
    ]


def only_one(call: Call, by: list[str]) -> Callable[[pl.LazyFrame], Any]:
    [rule, *more] = [*rules(call), *filter(None, [call["thresholds"]])] or [DEFAULT_CUTOFF]
    if more:
        raise InputError("This command takes one cutoff. Give one cutoff option.")
    return shipped(call, rule, by)


def shipped(call: Call, given: Any, by: list[str] | None = None) -> Callable[[pl.LazyFrame], Any]:
    """A file's thresholds, for the rows whose keys they must match. Other cutoffs pass through."""
    by = call.by if by is None else by
    if not isinstance(given, str):
        return lambda rows: given
    files = [_as_data(file) for file in call.files(given)]
    roles = {"threshold": Role.NUMBER, WHOLE: Role.AS_WRITTEN}
    thresholds, whole = scan_files(files, roles, Dialect(call["decimal"]), True).collect()
    table = whole.struct.unnest().with_columns(thresholds)
    if _is_csv(files[0]):
        table = without_apostrophes(table)
    leading = table.columns[: table.columns.index("rows")] if "rows" in table.columns else []
    for key in (key for key in leading if key not in (*by, "label", "model", "cutoff")):
        way = "Choose one for all groups" if key in call.by else "Add it with --by"
        raise InputError(f"{given} has a threshold for each {key!r}. {way}.")
    if "model" in table.columns and "model" not in by:
        for score in (score for score in call.scores if score not in table["model"]):
            raise InputError(f"{given} has no threshold for the model {score!r}.")
        table = table.filter(pl.col("model").is_in(call.scores))
    if "label" in leading and "label" not in by and len(call.labels) == 1:
        raise InputError(
            f"{given} has thresholds for several labels. Give each --label to evaluate."
        )
    return lambda rows: _matched(table, rows, by)


def _is_csv(file: File) -> bool:
    with file.open() as stream:
        return not stream.read(6).startswith((b"PAR1", b"ARROW1", b"{"))


def _as_data(file: File) -> File:
    """`evaluate` also writes a JSON array and a printed table. These become JSON Lines."""
    with explained(file), file.open() as stream:
        content = stream.read()
    try:
        if content.lstrip().startswith(b"["):
            rows = json.loads(content, parse_float=str)
        elif _PRINTED.search(content) and not content.startswith((b"PAR1", b"ARROW1")):
            cells = [re.split("  +", line.strip()) for line in content.decode().splitlines()]
            names, *lines = cells if "threshold" in cells[0] else zip(*cells, strict=True)
            pairs = (zip(names, line, strict=True) for line in lines)
            rows = [{name: None if c == "null" else c for name, c in row} for row in pairs]
        else:
            return file
    except ValueError as error:
        raise InputError(f"Cannot read {file.name}: {error}. Write it as Parquet.") from None
    return file._replace(path=temporary(f"{json.dumps(row)}\n".encode() for row in rows))


def _matched(table: pl.DataFrame, rows: pl.LazyFrame, by: list[str]) -> pl.DataFrame:
    """A key may be text in one file and a number in the other, but 007 is never 7."""
    types = rows.collect_schema()
    for name in (name for name in by if name in table.columns):
        key = table.get_column(name)
        if types[name] in (pl.String, pl.Categorical, pl.Enum):
            table = _respelled(table, name, rows.select(pl.nth(types.names().index(name))))
        elif key.dtype == pl.String and types[name].is_integer():
            whole = key.cast(types[name], strict=False)
            table = table.with_columns(whole).filter(whole.cast(pl.String).eq_missing(key))
        elif key.dtype == pl.String and types[name] == pl.Boolean:
            truths = key.str.to_lowercase().replace_strict({"true": True, "false": False})
            table = table.with_columns(truths)
    return table


def _respelled(table: pl.DataFrame, name: str, keys: pl.LazyFrame) -> pl.DataFrame:
    """Formats write one time in several ways, so the thresholds take the data's spelling."""
    own = table.get_column(name).cast(pl.String)
    with suppress(pl.exceptions.PolarsError):  # some of the keys are not times
        if own.str.contains(r"^\d{4}-\d\d-\d\d[T ]\d").any() and _times(own).is_unique().all():
            theirs = keys.cast(pl.String).unique().collect(engine="streaming").to_series()
            found = pl.DataFrame({_TIME: _times(theirs), name: theirs})
            timed = table.drop(name).with_columns(_times(own).alias(_TIME))
            return timed.join(found, _TIME, nulls_equal=True).select(table.columns)
    return table.with_columns(own)


def _times(text: pl.Series) -> pl.Series:
    return text.str.replace(" ", "T").str.to_datetime(time_unit="ns")
