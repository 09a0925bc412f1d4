"""A table of earlier rows or counts, opened and grouped to match the data."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.backends.calls import Opened, TableCall
from scoresweep.backends.kinds import kind_of
from scoresweep.backends.opening import open_table
from scoresweep.backends.tables import Table
from scoresweep.errors import InputError
from scoresweep.policy.band import Band
from scoresweep.query.count_lines import is_counts_table
from scoresweep.query.plan import RowOptions


class Earlier(NamedTuple):
    opened: Opened
    levels: list[str] | None  # with totals, its own level for each of the data's

    @staticmethod
    def of(
        call: TableCall, data: Table, reference: Any, label: Any, score: Any, *, all_keys: bool
    ) -> Earlier:
        """Its days are pooled. Without `all_keys`, so is any key that it lacks."""
        table = open_table(reference, call.memory_limit, call.spill_dir)
        columns, names, unions = table.column_names(), data.key_names(call.by), call.unions(data)
        keys: list[Any] = list(call.by) if isinstance(call.by, list | tuple) else [call.by]
        counted = is_counts_table(columns, label, score)
        if counted or call.by is None or len(keys) != len(names):
            keys = names
        kept = [
            at
            for at, key in enumerate(keys)
            if (all_keys or _is_in(key, columns, reference)) and not (unions and at == unions.day)
        ]
        levels = unions.among(kept) if unions and unions.with_totals else None
        totals = None if levels is None else levels.named_levels()
        call = call._replace(by=[keys[at] for at in kept], totals=totals, window=None)
        if score is None and not is_counts_table(columns, None, "score"):
            raise InputError(
                "The data is a counts table, so the reference must be one too. Count its rows with "
                "score_counts first."
            )
        if counted:  # it holds its own weights and trials
            options = RowOptions(missing=call.options.missing, direction=call.options.direction)
            opened = call._replace(options=options).opened(reference, None, None)
        else:
            opened = Opened(call, table, label, score)
        return Earlier(opened, None if levels is None else levels.level_names())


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
    if isinstance(key, str):
        return key in columns
    if isinstance(key, pl.Expr):
        return {*key.meta.root_names()} <= {*columns}
    return kind_of(reference) == "spark"
