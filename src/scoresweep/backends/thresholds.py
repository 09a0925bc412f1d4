"""The forms in which `apply_thresholds` takes thresholds."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from scoresweep.aliases import pl
from scoresweep.backends.kinds import is_table
from scoresweep.backends.opening import open_table
from scoresweep.backends.policy import Policy
from scoresweep.cutoff import Cutoff
from scoresweep.errors import InputError, option
from scoresweep.inputs.options import check_choice, check_number
from scoresweep.inputs.score_type import DIRECTIONS
from scoresweep.inputs.thresholds import direction_of


def policy_of(thresholds: Any, direction: str | None, otherwise: str | None) -> Policy:
    check_choice("direction", direction, (None, *DIRECTIONS))
    given: Mapping[Any, Any] = {None: thresholds}
    if isinstance(thresholds, Mapping):
        given = thresholds
        if not given or not all(isinstance(band, str) for band in [*given, otherwise or ""]):
            raise InputError(
                f"Give at least one band, and name each band and {option('otherwise')} with text."
            )
    elif otherwise is not None:
        raise InputError(
            f"{option('otherwise')} names the rows that reach no band. Pass a dict of bands as the "
            "thresholds, or leave it out."
        )
    bands, directions = zip(*map(_band, given.values()), strict=True)
    known = {own or direction or "higher" for own in directions}
    if len(known | {direction} - {None}) > 1:
        raise InputError(
            'Some of these thresholds flag "higher" scores and some "lower" ones. Leave '
            f"{option('direction')} out for thresholds that carry their own, and pass "
            f"{option('direction', 'lower')} for bare numbers beside such thresholds."
        )
    return Policy(dict(zip(given, bands, strict=True)), known.pop(), otherwise)


def _band(given: Any) -> tuple[pl.DataFrame | int | float, str | None]:
    """The thresholds, and their direction if they carry one."""
    if is_table(given):
        table = open_table(given).collect(given)
        return table, direction_of(table)
    if isinstance(given, Cutoff):
        return given.threshold, given.direction
    if isinstance(given, numbers.Real | Decimal):
        return check_number("thresholds", given), None
    raise InputError(
        "thresholds must be a number, a Cutoff, a table such as evaluate returns, or a dict from "
        f"each band's name to one of those, not {type(given).__name__}."
    )
