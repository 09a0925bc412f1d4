"""The `drift` command."""

from typing import Any

import click
import polars as pl

import scoresweep as ss
from scoresweep.cli import cutoffs
from scoresweep.cli.call import Invocation, one_or_list
from scoresweep.errors import InputError
from scoresweep.monitoring.drift import NoPastError
from scoresweep.query.count_lines import is_counts_table


def drift(call: Invocation) -> None:
    if call["threshold"] is not None and call["thresholds"]:
        raise InputError("Give one of --threshold and --thresholds.")
    is_plain = call.scores == ["score"] and call["weight"] is call["trials"] is None
    if is_plain and is_counts_table(call.column_names(call.data), None, "score"):
        call.scores = [None]  # its lines are not rows
    threshold = cutoffs.shipped(call, call["thresholds"] or call["threshold"])

    def against(rows: pl.LazyFrame, reference: Any) -> pl.DataFrame:
        options = call.table_options(rows) | {"bins": call["bins"], "threshold": threshold(rows)}
        return ss.drift(rows, one_or_list(call.scores), reference, **options)

    def against_table(rows: pl.LazyFrame, before: pl.LazyFrame) -> pl.DataFrame:
        try:
            return against(rows, before)
        except NoPastError:
            keys = [key for key in call.by if key in before.collect_schema()]
            if not (new := [key for key in keys if not _shares_a_value(rows, before, key)]):
                raise
        click.echo(
            f"Note: the reference has other values of {', '.join(new)}, so it is pooled over them.",
            err=True,
        )
        return against(rows, before.drop(pl.selectors.by_name(new)))

    if (sweep := saved_sweep(call)) is not None:
        return call.finish(call.read(lambda rows: against(rows, sweep)))
    return call.finish(call.read_with_reference(against_table))


def saved_sweep(call: Invocation) -> ss.Sweep | None:
    """The reference, if it is one."""
    first, *others = call.files(call["reference"])
    if not first.is_saved_sweep():
        return None
    if others or len(call.scores) > 1:
        raise InputError("A saved sweep is a reference on its own, for one --score.")
    return ss.Sweep.load(first.path)


def _shares_a_value(rows: pl.LazyFrame, before: pl.LazyFrame, key: str) -> bool:
    values = pl.selectors.by_name(key).unique().cast(pl.String)
    new, old = (side.select(values).collect(engine="streaming") for side in (rows, before))
    return not {*new.to_series()}.isdisjoint(old.to_series())
