"""A table of earlier rows or counts, opened and grouped to match the data."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.backends.calls import Opened
from scoresweep.backends.kinds import kind_of
from scoresweep.backends.opening import open_table
from scoresweep.backends.tables import Table
from scoresweep.errors import InputError, option
from scoresweep.inputs.score_type import Direction
from scoresweep.policy.band import Band
from scoresweep.query.count_lines import is_counts_table
from scoresweep.query.plan import RowOptions


class Earlier(NamedTuple):
    opened: Opened  # with the direction that either table knows
    levels: list[str] | None  # with totals, its own level for each of the data's

    @staticmethod
    def of(now: Opened, reference: Any, *, all_keys: bool) -> Earlier:
        """Its days are pooled. Without `all_keys`, so is any key that it lacks."""
        call, data, label, score = now
        with in_the_reference():
            table = open_table(reference, call.memory_limit, call.spill_dir)
            columns = table.column_names()
        unions = call.unions(data)
        if data.counts and not is_counts_table(columns, None, "score"):
            raise InputError(
                "The data is a counts table, so the reference must be one too. Count its rows with "
                "score_counts first."
            )
        # Where the data has the same columns and is read as rows, so is the reference.
        counted = bool(data.counts) or (
            is_counts_table(columns, label, score)
            and not is_counts_table(data.column_names(), label, score)
        )
        keys = {
            at: _among_counts(key, name, data, columns) if counted else key
            for at, (key, name) in enumerate(_named_keys(data, call.by))
            if not (unions and at == unions.day)
        }
        keys = {at: key for at, key in keys.items() if all_keys or _is_in(key, columns, reference)}
        levels = unions.among([*keys]) if unions and unions.with_totals else None
        totals = None if levels is None else levels.named_levels()
        call = call._replace(by=[*keys.values()], totals=totals, window=None)
        if counted:  # it holds its own weights and trials
            options = RowOptions(missing=call.options.missing, direction=call.given_direction)
            with in_the_reference():
                opened = call._replace(options=options).opened(reference, None, None)
        else:
            opened = Opened(call, table, label, score)
        opened = opened.with_direction(_common_direction(now, opened))
        return Earlier(opened, None if levels is None else levels.level_names())


@contextmanager
def in_the_reference() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the reference: {error}") from None


def _common_direction(now: Opened, before: Opened) -> Direction | None:
    new, old = now.call.options.direction, before.call.options.direction
    if now.table.counts and (new == "lower") != (old == "lower"):
        raise InputError(
            f"Only the {'data' if new == 'lower' else 'reference'} was counted with "
            f"{option('direction', 'lower')}. Count both sides with one direction."
        )
    return new or old


def _named_keys(data: Table, by: Any) -> list[tuple[Any, str]]:
    """Each key in a form that another table can take."""
    keys = data.resolve(data.keys(by))
    if keys and kind_of(data.data) == "spark":  # resolved, they would belong to the data
        keys = by if isinstance(by, list | tuple) else [by]
    return [*zip(keys, data.key_names(by), strict=True)]


def _among_counts(key: Any, name: str, data: Table, columns: list[str]) -> Any:
    """A counts table may hold a computed key already, or the columns that it is computed from."""
    if name not in columns:
        return key
    if not isinstance(key, pl.Expr) or key.meta.is_column() or name not in key.meta.root_names():
        return name
    if data.counts:
        return key
    raise InputError(
        f"The key {name!r} is computed from a column of the same name, so it is unclear which of "
        "the two the reference holds. Give the key a name of its own with .alias()."
    )


def places_among(keys: pl.DataFrame, earlier: pl.DataFrame) -> Array:
    """The row of `earlier` for each row of keys, or -1. They match as a policy's keys do."""
    try:
        places = Band(None, tuple(earlier), [None] * earlier.height).places_of(keys)
    except InputError:
        raise InputError(
            f"The keys are {dict(keys[earlier.columns].schema)} in the data, but "
            f"{dict(earlier.schema)} in the reference. Cast them to the same types."
        ) from None
    return np.where(places < earlier.height, places, -1)


def _is_in(key: Any, columns: list[str], reference: Any) -> bool:
    """A name in another letter case counts, so that the key is not pooled unasked."""
    if not isinstance(key, str | pl.Expr):
        return kind_of(reference) == "spark"
    needed = [key] if isinstance(key, str) else key.meta.root_names()
    return {*map(str.lower, needed)} <= {*map(str.lower, columns)}
