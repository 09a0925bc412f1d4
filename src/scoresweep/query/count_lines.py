"""Counts tables: their columns, and their lines as rows with trials."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.errors import InputError, option
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.reader import numeric
from scoresweep.inputs.rows import Groups
from scoresweep.inputs.score_type import Direction
from scoresweep.metrics.masses import CLASS_AMOUNTS, CLASS_SQUARES, MASSES

COLUMNS = "score", *MASSES, *CLASS_SQUARES, *CLASS_AMOUNTS, "direction"


def count_columns(names: Sequence[str]) -> dict[str, str]:
    """The table's own name for each of `COLUMNS` that it has. Warehouses change their case."""
    folded = {name.lower(): name for name in names} | {name: name for name in names}
    return {name: folded[name] for name in COLUMNS if name in folded}


def is_counts_table(names: Sequence[str], label: object, score: object) -> bool:
    """Whether a reference with these columns is one, in a call with this label and score."""
    # A column called "score" is no sign of rows, as a counts table has one too.
    own = {one for one in (label, score) if isinstance(one, str) and one.lower() != "score"}
    has_counts = {"score", *MASSES} <= count_columns(names).keys()
    return score is None or (has_counts and own.isdisjoint(names))


def check_count_columns(names: Sequence[str]) -> dict[str, str]:
    found = count_columns(names)
    if lacking := [name for name in ("score", *MASSES) if name not in found]:
        raise InputError(
            f"Without {option('label')} and {option('score')}, the data must be a counts table "
            f"such as score_counts gives, but it has no column {lacking[0]!r}. Name the label and "
            f"the score among: {', '.join(map(repr, names[:40]))}."
        )
    for pair in (CLASS_SQUARES, CLASS_AMOUNTS):
        for has, lacks in (pair, pair[::-1]):
            if has in found and lacks not in found:
                raise InputError(
                    f"The counts table has the column {has!r} but not {lacks!r}. Keep both."
                )
    return found


def direction_among(values: Sequence[object]) -> Direction | None:
    """From the distinct values of a `direction` column."""
    if list(values) not in ([], ["higher"], ["lower"]):
        raise InputError(
            'The direction of a counts table must be "higher" in every line or "lower" in every '
            f"line, but it holds {', '.join(sorted(map(repr, values[:4])))}. Count all the rows "
            "with one direction."
        )
    return cast("Direction", str(values[0])) if values else None


def rows_of_lines(
    lines: Mapping[str, pl.Series], groups: Groups, audit: Audit
) -> tuple[dict[str, pl.Series | Array], Groups]:
    """The label, score, trials and any weight and amount that stand for the lines' rows."""
    scores = lines["score"]
    if (absent := numeric(scores, "score").missing()) is not None:
        raise InputError(
            f"The counts table has no score at {audit.first_row(absent)}. Filter such lines out."
        )
    sums = {name: _sums(lines[name], audit) for name in lines if name != "score"}
    negatives, positives = (sums[name] for name in MASSES)
    if len(sums) == 2 and negatives.dtype == positives.dtype == np.int64:
        return {"label": positives, "score": scores, "trials": negatives + positives}, groups

    # The classes have their own weights and amounts, so each gets a row of its own.
    mass = np.concatenate([negatives, positives])
    for pair in (CLASS_SQUARES, CLASS_AMOUNTS):
        for name, count in zip(pair, MASSES, strict=True) if pair[0] in sums else ():
            if (stray := (sums[name] > 0) & (sums[count] == 0)).any():
                raise InputError(
                    f"The counts table has {name} but no {count} at {audit.first_row(stray)}. "
                    "Merge counts tables by summing every column."
                )
    kept = mass.nonzero()[0]
    mass, places = mass[kept], kept % max(len(scores), 1)
    rows: dict[str, pl.Series | Array] = {"score": scores.gather(places)}
    trials = mass
    if CLASS_SQUARES[0] in sums:
        squares = np.concatenate([sums[name] for name in CLASS_SQUARES])[kept]
        # The squares of extreme weights leave the range of floats, as they do in rows.
        rows["weight"] = weight = np.where((squares > 0) & (squares < np.inf), squares / mass, mass)
        trials = mass / weight
    if CLASS_AMOUNTS[0] in sums:
        rows["amount"] = np.concatenate([sums[name] for name in CLASS_AMOUNTS])[kept] / mass
    return rows | {"label": trials * (kept >= len(scores)), "trials": trials}, groups.take(places)


def _sums(column: pl.Series, audit: Audit) -> Array:
    """Engines widen whole counts to decimals or to 128 bits when they add them."""
    dtype = column.dtype
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and not dtype.scale):
        column = column.cast(pl.Int64, strict=False)
    checked = numeric(column, "counts")
    values = checked.cast(np.int64 if column.dtype == pl.Int64 else np.float64)
    wrong = checked.missing()
    if wrong is None:
        low, high = values.extent()
        may_overflow = column.name in CLASS_SQUARES
        if low >= 0 and (high < np.inf or may_overflow):
            return values.block()
        wrong = values.mask(lambda block: (block < 0) | (np.isinf(block) & (not may_overflow)))
    raise InputError(
        f"The column {column.name!r} of a counts table must be finite and not negative, but it is "
        f"{column[int(wrong.argmax())]} at {audit.first_row(wrong)}. Count the rows again, and "
        "merge only tables that have the same columns."
    )
