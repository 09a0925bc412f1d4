"""The commands that ship a policy and apply it."""

from typing import Any

import click
import polars as pl

import scoresweep as ss
from scoresweep.cli import cutoffs
from scoresweep.cli.call import Invocation
from scoresweep.cli.formats import WHOLE
from scoresweep.cli.reading import scan_files
from scoresweep.cli.values import Role
from scoresweep.errors import InputError

_NO_BAND = "\0"  # until the rows with no threshold, whose band is null too, are counted


def _policy(call: Invocation, by: list[str] | None) -> ss.Policy:
    def read(given: Any) -> Any:
        return cutoffs.in_file(call, given) if isinstance(given, str) else given

    bands = {name: read(given) for name, given in call["band"]}
    single = [read(given) for given in (call["threshold"], call["thresholds"]) if given is not None]
    if len(single) + bool(bands) != 1 or len(bands) < len(call["band"]):
        raise InputError("Give one of --threshold and --thresholds, or --band once for each band.")
    if call["otherwise"] is not None and not (bands or getattr(single[0], "bands", None)):
        raise InputError("--otherwise names the rows that reach no band. Add --band.")
    options = {name: call[name] for name in ("otherwise", "fallback", "direction", "ordered")}
    has_files = not bands or any(isinstance(given, str) for _, given in call["band"])
    return ss.Policy(bands or single[0], by if has_files else None, **options)


def policy(call: Invocation) -> None:
    made = _policy(call, call.by or None)
    if call["dialect"] and call["sql"] is None:
        raise InputError("--dialect is for SQL. Name the score column with --sql.")
    is_sql = call["sql"] is not None
    text = made.sql(call["sql"], call["dialect"] or "duckdb") + "\n" if is_sql else made.to_json()
    with call.destination.open() as file:
        file.write(text.encode())


def apply(call: Invocation) -> None:
    given = _policy(call, call.by)
    name = call["name"] or ("band" if given.bands else "flag")
    if given.bands and given.otherwise is None:
        given = ss.Policy(given, otherwise=_NO_BAND)
    given = given.for_model(call["score"], by=call.by)

    def work(rows: pl.LazyFrame) -> None:
        if name in (field.name for field in rows.collect_schema()[WHOLE].fields):  # type: ignore[attr-defined]
            raise InputError(f"The data already has a column {name!r}. Pass another with --name.")
        own, options = cutoffs.as_written(call, given, rows), call.row_options(rows)
        flagged = ss.apply_thresholds(rows, own, call["score"], name=name, **options)
        nulls = []

        def counted(flags: pl.Series) -> pl.Series:
            nulls.append(flags.null_count())
            return flags.replace(_NO_BAND, None) if given.bands else flags

        new = pl.last().map_batches(counted, pl.self_dtype(), is_elementwise=True)
        call.destination.write_rows(flagged.select(WHOLE, new).unnest(WHOLE))
        if sum(nulls):
            lack = "threshold or no score" if call["missing"] == "null" else "threshold"
            click.echo(f"Note: {sum(nulls):,} of the rows have no {lack}, so no {name}.", err=True)

    roles = dict.fromkeys(given.by, Role.KEY) | call.roles() | {WHOLE: Role.AS_WRITTEN}
    if call.destination.is_replaced:
        call.read(work, roles)
    else:  # what went down a pipe cannot be taken back
        work(scan_files(call.data, roles, call.dialect, thorough=True))
