"""--fail-under and --fail-over."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from scoresweep.errors import InputError

_SHOWN_ROWS = 5


class Gate(NamedTuple):
    column: str
    limit: float
    is_floor: bool


def gates_from(
    floors: Iterable[tuple[str, float]], ceilings: Iterable[tuple[str, float]]
) -> list[Gate]:
    return [*(Gate(*bound, True) for bound in floors), *(Gate(*bound, False) for bound in ceilings)]


def failures(gates: list[Gate], table: pl.DataFrame, keys: list[str]) -> list[str]:
    """What to tell the user. Every row must pass every gate, and an undefined value does not."""
    numbers = [name for name, dtype in table.schema.items() if dtype.is_numeric()]
    lines = []
    for name, limit, is_floor in gates:
        if name not in numbers:
            raise InputError(
                f"There is no {name!r} to gate on. The result has: {', '.join(numbers)}."
            )
        values = table[name].cast(pl.Float64).fill_nan(None)
        passed = values >= _as_float(limit) if is_floor else values <= _as_float(limit)
        failed = table.filter(~passed.fill_null(False))
        for row in failed.head(_SHOWN_ROWS).iter_rows(named=True):
            side = "under" if is_floor else "over"
            fault = "undefined" if row[name] is None else f"{row[name]}, {side} {limit}"
            group = ", ".join(f"{key}={row[key]}" for key in keys)
            lines.append(f"Gate failed: {name} is {fault}{f', for {group}' if group else ''}.")
        if failed.height > _SHOWN_ROWS:
            lines.append(f"Gate failed: {name} in {failed.height - _SHOWN_ROWS:,} more rows.")
        if not table.height:
            lines.append(f"Gate failed: {name} is undefined, as there are no rows.")
    return lines


def _as_float(limit: float) -> float:
    return float(str(limit))  # an integer too long for a float becomes infinite
