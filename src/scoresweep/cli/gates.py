"""--fail-under and --fail-over."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from scoresweep.errors import InputError

_SHOWN_ROWS = 5


class Gate(NamedTuple):
    column: str
    limit: float
    is_floor: bool

    def needs(self) -> list[str]:
        """The metrics that bring its column into the result, and what it is judged beside."""
        name = re.sub(r"_(low|high|std_error)$", "", self.column)
        return [name, "roc_auc"] if name == "ks" and self.is_floor else [name]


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
            way = "Add --ci. " if name.endswith(("_low", "_high", "_std_error")) else ""
            raise InputError(
                f"There is no {name!r} to gate on. {way}The result has: {', '.join(numbers)}."
            )
        values = table[name].cast(pl.Float64).fill_nan(None)
        passed = values >= _as_float(limit) if is_floor else values <= _as_float(limit)
        # KS is as large for scores that rank backwards.
        both_ways = name == "ks" and is_floor and "roc_auc" in numbers
        if both_ways:
            passed &= table["roc_auc"] >= 0.5
        failed = table.filter(~passed.fill_null(False))
        for row in failed.head(_SHOWN_ROWS).iter_rows(named=True):
            side = "under" if is_floor else "over"
            fault = "undefined" if row[name] is None else f"{row[name]}, {side} {limit}"
            if both_ways and row[name] is not None and row["roc_auc"] < 0.5:
                fault = f"{row[name]}, but the scores rank backwards (roc_auc is {row['roc_auc']})"
            group = ", ".join(f"{key}={row[key]}" for key in keys)
            lines.append(f"Gate failed: {name} is {fault}{f', for {group}' if group else ''}.")
        if failed.height > _SHOWN_ROWS:
            lines.append(f"Gate failed: {name} in {failed.height - _SHOWN_ROWS:,} more rows.")
        if not table.height:
            lines.append(f"Gate failed: {name} is undefined, as there are no rows.")
    return lines


def _as_float(limit: float) -> float:
    return float(str(limit))  # an integer too long for a float becomes infinite
