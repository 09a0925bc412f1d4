"""Checks on the options that calls take."""

import math
import numbers
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from scoresweep.aliases import Array, Number
from scoresweep.errors import InputError, option

SHOWN_VALUES = 10


def is_data(value: Any) -> bool:
    """Whether it is an array, a column or a table, of any library."""
    marks = "__array__", "__arrow_c_stream__"
    return not isinstance(value, np.generic) and any(hasattr(type(value), mark) for mark in marks)


def described(value: Any) -> str:
    """An option's value for a message: data goes by its type, and nothing is long."""
    if is_data(value):
        return f"a value of type {type(value).__name__}"
    if isinstance(value, list | tuple):
        return f"[{shown(value)}]"
    if isinstance(value, Mapping):
        return f"a dict with the keys {shown(list(value))}"
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def shown(values: Sequence[Any] | Array) -> str:
    """The first few, for a message."""
    first = values[:SHOWN_VALUES]
    texts = map(described, first.tolist() if isinstance(first, np.ndarray) else first)
    return ", ".join(texts) + ", ..." * (len(values) > SHOWN_VALUES)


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
    raise InputError(f"{option(name)} must be a number{interval}, not {described(value)}.")


def check_count(name: str, value: Any, low: int, high: int = 2**53) -> int:
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if whole and low <= int(value) <= high:
        return int(value)
    span = f"of at least {low}" if high == 2**53 else f"from {low} to {high:,}"
    raise InputError(f"{option(name)} must be a whole number {span}, not {described(value)}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{option(name)} must be one of {listed}, not {described(value)}.")
