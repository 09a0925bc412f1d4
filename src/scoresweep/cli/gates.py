"""--fail-under, --fail-over and --fail-if-worse."""

import re
from collections.abc import Iterable, Sequence

import click
import polars as pl

from scoresweep.errors import InputError

# KS is as large for scores that rank backwards, so a gate on it needs their AUC, in this column.
SIDE = "__scoresweep_roc_auc"
_END = re.compile(r"_(low|high|std_error)$")
_SHOWN_ROWS = 5
_DRIFT_LEVEL = 0.05


class Gates:
    def __init__(
        self, floors: Iterable[tuple[str, float]], tops: Iterable[tuple[str, float]], if_worse: bool
    ):
        self._if_worse = if_worse
        self._gates = [*((*gate, "under") for gate in floors), *((*gate, "over") for gate in tops)]
        self.metrics = [_END.sub("", name) for name, *_ in self._gates]  # whose columns are gated

    def failures(
        self, table: pl.DataFrame, keys: Sequence[str] = (), ks_columns: Sequence[str] = ()
    ) -> list[str]:
        """What to tell the user. Every row must pass every gate, and no undefined value does."""
        numbers = [n for n, dtype in table.schema.items() if dtype.is_numeric() and SIDE not in n]
        lines = _worse(table, keys) if self._if_worse else []
        for name, limit, side in self._gates:
            if name not in numbers:
                way = (
                    "Add --ci. " if _END.search(name) and not any(map(_END.search, numbers)) else ""
                )
                raise InputError(
                    f"There is no {name!r} to gate on. {way}The result has: {', '.join(numbers)}."
                )
            values = table[name].cast(pl.Float64).fill_nan(None)
            bound = float(str(limit))  # an integer too long for a float becomes infinite
            passed = values >= bound if side == "under" else values <= bound
            if needs_side := name in ks_columns and side == "under":
                passed &= table[SIDE] >= 0.5
            if side == "over" and name in ("psi", "ks") and {"psi", "p_value"} <= {*numbers}:
                # Chance alone takes a small group over any such limit.
                chance = ~passed & (table["p_value"] > _DRIFT_LEVEL)
                passed |= chance
                if chance.any():
                    click.echo(
                        f"Note: {name} is over {limit} in {chance.sum():,} of the rows, but chance "
                        f"could explain that (p_value is over {_DRIFT_LEVEL}).",
                        err=True,
                    )
            failed = table.filter(~passed.fill_null(False))
            for row in failed.head(_SHOWN_ROWS).iter_rows(named=True):
                fault = "undefined" if row[name] is None else f"{row[name]}, {side} {limit}"
                if needs_side and row[name] is not None and row[SIDE] < 0.5:
                    fault = f"{row[name]}, but scores rank backwards (roc_auc {row[SIDE]:.4g})"
                lines.append(_failure(f"{name} is {fault}", row, keys))
            if failed.height > _SHOWN_ROWS:
                lines.append(f"Gate failed: {name} in {failed.height - _SHOWN_ROWS:,} more rows.")
            if not table.height:
                lines.append(f"Gate failed: {name} is undefined, as there are no rows.")
        return lines


def _worse(table: pl.DataFrame, keys: Sequence[str]) -> list[str]:
    worse = table.filter("worse").sort("p_value")
    lines = [
        _failure("{metric} got worse, from {before:.4g} to {now:.4g}".format(**row), row, keys)
        for row in worse.head(_SHOWN_ROWS).iter_rows(named=True)
    ]
    more = worse.height - len(lines)
    return lines + [f"Gate failed: {more:,} more rows got worse."] * (more > 0)


def _failure(fault: str, row: dict[str, object], keys: Sequence[str]) -> str:
    group = ", ".join(f"{key}={row[key]}" for key in keys)
    return f"Gate failed: {fault}{f', for {group}' if group else ''}."
