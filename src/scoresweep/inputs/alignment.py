"""Rows are matched by position, so pandas columns must not say otherwise."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from scoresweep.errors import InputError
from scoresweep.inputs.coercion import is_pandas
from scoresweep.inputs.column import Column


def check_row_order(*data: Any) -> None:
    """Refuse one pandas index in two orders. Takes data of any kind, dicts of it, and `Column`s."""
    distinct: list[Any] = []
    for index in _indexes(data):
        if index is None or any(index.equals(other) for other in distinct):
            continue
        if any(_same_entries(index, other) for other in distinct):
            raise InputError(
                "Two pandas columns have the same index in different orders, so it is not clear "
                "which rows go together. To match them by index, pass score.reindex(y.index); to "
                "match them by position, pass score.to_numpy()."
            )
        distinct.append(index)


def _indexes(data: Iterable[Any]) -> Iterator[Any]:
    for each in data:
        if isinstance(each, Mapping):
            yield from _indexes(each.values())
        elif isinstance(each, Column) or is_pandas(each):
            yield getattr(each, "index", None)


def _same_entries(one: Any, other: Any) -> bool:
    if len(one) != len(other) or one.nlevels != other.nlevels:
        return False
    with suppress(TypeError):  # the ends tell most indexes apart, and need no hashing
        if (one.min(), one.max()) != (other.min(), other.max()):
            return False
    return bool(one.isin(other).all() and other.isin(one).all())
