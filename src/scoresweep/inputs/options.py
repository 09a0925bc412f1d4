"""Checks on the options that calls take."""

import math
import numbers
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from scoresweep.aliases import Number
from scoresweep.errors import InputError


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, ends: str = "[]"
) -> Number:
    """A Python number in the interval; `ends` says which of its ends belong to it."""
    if isinstance(value, numbers.Real | Decimal):
        number = int(value) if isinstance(value, numbers.Integral) else float(value)
        above = low < number or (ends[0] == "[" and low == number)
        if above and (number < high or (ends[1] == "]" and number == high)):
            return number
    interval = (
        "" if (low, high) == (-math.inf, math.inf) else f" in {ends[0]}{low}, {high}{ends[1]}"
    )
    raise InputError(f"{name} must be a number{interval}, not {value!r}.")


def check_count(name: str, value: Any, low: int, high: int = 2**53) -> int:
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if whole and low <= int(value) <= high:
        return int(value)
    span = f"of at least {low}" if high == 2**53 else f"from {low} to {high:,}"
    raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
