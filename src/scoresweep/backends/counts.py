"""Opening a counts table in place of its rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from scoresweep.backends.kinds import reads_once
from scoresweep.backends.tables import Table
from scoresweep.errors import InputError, option
from scoresweep.inputs.score_type import Direction
from scoresweep.metrics.masses import CLASS_AMOUNTS, CLASS_SQUARES
from scoresweep.query.count_lines import (
    check_count_columns,
    direction_among,
)
from scoresweep.query.plan import RowOptions


def as_counts(
    table: Table, options: RowOptions, direction: Direction | None
) -> tuple[Table, RowOptions, str, str]:
    """The table, and the options, label and score with which any plan reads it.

    `direction` is the one that the user gave, if any.
    """
    names = check_count_columns(table.column_names())
    usual: dict[str, Any] = RowOptions()._asdict()
    for name, value in options._asdict().items():
        if usual[name] is None and value is not None:
            raise InputError(
                f"{option(name)} is part of a counts table already. Pass it to score_counts, and "
                "leave it out here."
            )
    if column := names.pop("direction", None):
        table = table.kept() if reads_once(table.data) else table
        if own := direction_among(table.distinct(column)):
            if direction not in (None, own):
                raise InputError(
                    f"The counts table was counted with {option('direction', own)}, not "
                    f"{option('direction', direction)}. Leave {option('direction')} out."
                )
            options = options._replace(direction=own)
    weight, amount = names.get(CLASS_SQUARES[0]), names.get(CLASS_AMOUNTS[0])
    options = options._replace(trials=names["negatives"], weight=weight, amount=amount)
    return replace(table, counts=names), options, names["positives"], names["score"]
