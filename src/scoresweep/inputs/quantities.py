"""Checks on the columns that say how much a row counts for: its weight, trials and amount."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.column import Column
from scoresweep.inputs.options import check_number
from scoresweep.inputs.rows import MAX_WEIGHT, MIN_WEIGHT
from scoresweep.threads import slices, thread_map

MAX_TRIALS = 1e15
# The least value above zero, and the greatest.
LIMITS = {
    "weight": (MIN_WEIGHT, MAX_WEIGHT),
    "trials": (MIN_WEIGHT, MAX_TRIALS),
    "amount": (0.0, MAX_WEIGHT),
}


def same_trials(trials: Any, rows: int) -> Column:
    """One number for every row, in no memory."""
    number = check_number("trials", trials, *LIMITS["trials"])
    values = np.broadcast_to(number, rows)
    extent = (number, number) if rows else None
    return Column("trials", values, values.dtype, _extent=extent)


def comparable(column: Column) -> Column:
    """Integers compare faster as they are, but only floats can stand for their nulls."""
    whole = column.dtype.kind in "iu" and column.nulls is None
    return column if whole else column.cast(np.float64)


def check_quantity(role: str, column: Column, absent: Array | None, audit: Audit) -> Array | None:
    """Returns the rows that it makes absent, if any: those with no weight or no trials."""
    (least, most), (low, high) = LIMITS[role], column.extent()
    if low >= least and high <= most:
        return None
    wrong = column.mask(lambda block: ((block < least) & (block != 0)) | (block > most))
    if (at := _first(wrong, absent)) is not None:
        span = f"0 or from {least} to {most:g}" if least else f"at most {most:g}"
        raise InputError(
            f"{role.capitalize().removesuffix('s')}s must be finite, not negative and {span}, but "
            f"the {column.name} has {column.item(at)} at {audit.first_row(wrong)}. Correct or "
            "rescale it, or filter such rows out."
        )
    return column.mask(lambda block: block == 0) if least else None


def check_positives(label: Column, trials: Column, absent: Array | None, audit: Audit) -> None:
    wrong, size = np.empty(len(label), bool), len(label)

    def test(part: slice) -> None:
        positives = label.block(part)
        np.logical_or(positives < 0, positives > trials.block(part), out=wrong[part])

    thread_map(test, slices(0, size, tuning.BLOCK_ROWS), size)
    if (at := _first(wrong, absent)) is not None:
        raise InputError(
            f"With trials, the label counts the positives among them, but at "
            f"{audit.first_row(wrong)} the {label.name} is {label.item(at)} and the {trials.name} "
            f"{trials.item(at)}. Correct it to lie from 0 to the trials, or filter such rows out."
        )


def _first(wrong: Array, absent: Array | None) -> int | None:
    if absent is not None:
        wrong &= ~absent
    return int(wrong.argmax()) if wrong.any() else None


def check_products(columns: dict[str, Column], fractional: bool) -> None:
    """Each is within its own limits, and what they multiply to must be as well."""
    trials = columns.get("trials")
    if len(columns) > 1 and all(map(len, columns.values())):
        low = math.prod(column.extent()[0] for role, column in columns.items() if role != "amount")
        high = math.prod(max(column.extent()[1], 1) for column in columns.values())
        if low < MIN_WEIGHT or high > MAX_WEIGHT or _vanishes(columns.get("amount"), low):
            raise InputError(
                f"The {' times the '.join(column.name for column in columns.values())} could leave "
                f"the range from {MIN_WEIGHT} to {MAX_WEIGHT}. Rescale one of them."
            )
    if trials is None or fractional or "weight" in columns:
        return
    if trials.extent()[1] * len(trials) > 2**53 and trials.block().sum(dtype=np.float64) > 2**53:
        raise InputError(
            f"The {trials.name} adds up to over 2**53, which whole counts cannot hold. "
            "Cast it to a float type."
        )


def _vanishes(amount: Column | None, weight: float) -> bool:
    """Whether an amount above zero would lose its digits when multiplied by this weight."""
    least = MIN_WEIGHT / weight
    if amount is None or weight >= 1 or amount.extent()[0] >= least:
        return False
    return bool(amount.mask(lambda block: (block > 0) & (block < np.float64(least))).any())
