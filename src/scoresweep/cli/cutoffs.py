"""The cutoff options: rules that choose a threshold, and files of thresholds chosen earlier."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import polars as pl

import scoresweep as ss
from scoresweep.cli.call import Invocation
from scoresweep.cli.delimited import TextFormat, places
from scoresweep.cli.formats import WHOLE, explained, scan_file
from scoresweep.cli.reading import scan_files
from scoresweep.cli.values import Role
from scoresweep.errors import InputError
from scoresweep.policy import saving
from scoresweep.policy.band import Band
from scoresweep.policy.keys import has_repeats, is_text
from scoresweep.query.evaluation import DEFAULT_CUTOFF
from scoresweep.rules.bounded import PRICES


def rules(call: Invocation) -> list[Any]:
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


def only_one(call: Invocation) -> Any:
    """A rule, a number or the name of a file."""
    [rule, *more] = [*rules(call), *filter(None, [call["thresholds"]])] or [DEFAULT_CUTOFF]
    if more:
        raise InputError("This command takes one cutoff. Give one cutoff option.")
    return rule


def shipped(call: Invocation, given: Any) -> Callable[[pl.LazyFrame], Any]:
    """A file's policy for some rows; its keys are added to the call's. Others pass through."""
    if not isinstance(given, str):
        return lambda rows: given
    policy = ss.Policy(in_file(call, given), call.by, direction=call["direction"])
    call.by += [key for key in policy.by if key not in call.by]
    return lambda rows: as_written(call, policy, rows)


def in_file(call: Invocation, name: str) -> ss.Policy | pl.DataFrame:
    """A policy file, or a table of thresholds in any format of data or as `evaluate` writes it."""
    files, content = call.files(name), b"PAR1"
    if files[0].rows is None:
        with explained(files[0]), files[0].open() as stream:
            content = stream.read()
    if (found := saving.read(content, files[0].name, any_table=False)) is not None:
        if len(files) > 1:
            raise InputError(f"{name} names several files of thresholds. Give one.")
        return ss.Policy.of(found) if isinstance(found, saving.Contents) else found
    roles = {"threshold": Role.NUMBER, WHOLE: Role.AS_WRITTEN}
    thresholds, whole = scan_files(files, roles, TextFormat(call["decimal"]), True).collect()
    table = _named_alike(whole.struct.unnest(), call.by).with_columns(thresholds)
    return table if content.startswith((b"PAR1", b"ARROW1", b"{")) else saving.as_written(table)


def _named_alike(table: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """A warehouse or a spreadsheet may have changed the case of all its names, or padded them."""
    names = table.columns
    if "threshold" not in names and len({name.strip().lower() for name in names}) == len(names):
        names = [name.strip().lower() for name in names]
    for key in by:
        if len(found := places(key, names)) == 1 and names[found[0]] not in by:
            names[found[0]] = key
    return table.rename(dict(zip(table.columns, names, strict=True)))


def as_written(call: Invocation, policy: ss.Policy, rows: pl.LazyFrame) -> ss.Policy:
    """Our reading keeps 007 as text, so here it is never the 7 that the library fears it to be."""
    types = rows.collect_schema()

    def exact(band: Band, at: int) -> Band:
        key = band.keys[at]
        theirs = types.get(key.name, pl.Null())
        if key.dtype.is_integer() and is_text(theirs):
            return replace(band, keys=(*band.keys[:at], key.cast(pl.String), *band.keys[at + 1 :]))
        if key.dtype == pl.String and theirs.is_integer():
            whole = key.str.contains(r"^\s*(0|-?[1-9]\d*)(\.0+)?\s*$").fill_null(True)
            return band.rows(whole.arg_true().to_numpy())
        return band

    def blanks(band: Band, at: int) -> Band:
        key = band.keys[at]
        if key.dtype != pl.String or not (blank := key.str.strip_chars() == "").any():
            return band
        scans = (scan_file(file, [WHOLE], call.dialect, False) for file in call.data)
        return _also_null(band, at, blank) if any(scan.separator for scan in scans) else band

    bands = policy.contents.bands
    for step in (blanks, exact):
        bands = [reduce(step, range(len(band.keys)), band) for band in bands]
    return ss.Policy.of(policy.contents._replace(bands=bands))


def _also_null(band: Band, at: int, blank: pl.Series) -> Band:
    """A blank cell is read as null, so null takes the threshold of empty text."""
    twins = band.rows(blank.arg_true().to_numpy())
    keys = tuple(
        pl.concat([key, twin.clear(len(twin)) if place == at else twin])
        for place, (key, twin) in enumerate(zip(band.keys, twins.keys, strict=True))
    )
    if has_repeats(keys):
        raise InputError(
            f"The thresholds tell an empty {keys[at].name!r} from a missing one, and a CSV file "
            "does not. Pass the rows as Parquet, or choose thresholds with the two as one group."
        )
    return replace(band, keys=keys, thresholds=[*band.thresholds, *twins.thresholds])
