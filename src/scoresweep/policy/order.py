"""The order of a policy's bands, which is the same for all groups."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cmp_to_key

import numpy as np

from scoresweep.aliases import Floats, pl
from scoresweep.errors import InputError, option
from scoresweep.inputs.score_type import Direction, ScoreType
from scoresweep.policy.band import Band


def strictest_first(bands: Sequence[Band], direction: Direction) -> list[Band]:
    """By their thresholds, with equal ones as written.

    Where the thresholds of two bands cross from group to group, the order in which they are written
    holds, provided that their mean and most groups agree with it.
    """

    def compare(a: int, b: int) -> int:
        if a > b:
            return -compare(b, a)
        least, usual, most = _gaps(bands[a], bands[b], direction)
        if not (least < 0).any():
            return -1
        if not (most > 0).any():
            return 1
        if usual.sum() > 1e-9 * np.abs(usual).sum() and np.sign(usual).sum() >= 0:
            return -1
        raise InputError(
            f"Is the band {bands[a].name!r} stricter than {bands[b].name!r}? Its threshold is in "
            "some groups, and not in others. Write the bands from the strictest down, and pass "
            f"{option('ordered', True) if option('ordered') == 'ordered' else option('ordered')}."
        )

    return [bands[at] for at in sorted(range(len(bands)), key=cmp_to_key(compare))]


def _gaps(a: Band, b: Band, direction: Direction) -> list[Floats]:
    """How much stricter `a` is, at least, on average and at most, where both have thresholds."""
    shared = [key.name for key in a.keys if key.name in [other.name for other in b.keys]]
    first, second = (_strictness(band, direction) for band in (a, b))
    if len(a.keys) == len(b.keys) and all(map(pl.Series.equals, a.keys, b.keys) if a.keys else ()):
        ranges = [np.array([values] * 3) for values in (first, second)]
    elif not (a.keys and b.keys):
        ranges = [
            np.array([v if band.keys else v[:1]] * 3) for band, v in ((a, first), (b, second))
        ]
    else:
        ours, theirs = _by_keys(a, first, shared), _by_keys(b, second, shared)
        both = ours.join(theirs, "key", "full", suffix="_b").select(pl.exclude("key", "key_b"))
        sides = np.split(np.c_[both.to_numpy().T, np.full(6, np.nan)], 2)
        ranges = [np.where(s == s, s, v[-1]) for s, v in zip(sides, (first, second), strict=True)]
    gaps = ranges[0] - ranges[1][::-1]
    if np.isnan(gaps[1]).all():  # no group has both, so the bands are compared as wholes
        known = [values[values == values] for values in (first, second)]
        if not all(map(len, known)):  # one flags nothing
            known = [np.array([0.0 if len(values) else 1.0]) for values in known]
        ends = [np.array([[v.min()], [v.mean()], [v.max()]]) for v in known]
        gaps = ends[0] - ends[1][::-1]
    return list(gaps[:, gaps[1] == gaps[1]])


def _strictness(band: Band, direction: Direction) -> Floats:
    """Flagging nothing switches a band off for a group, and says nothing of its rank."""
    values = band.floats.copy()
    values[np.isin(values, _flagging_nothing(direction))] = np.nan
    return np.asarray(values.clip(-1e300, 1e300) * (-1 if direction == "lower" else 1))


@cache
def _flagging_nothing(direction: Direction) -> list[float]:
    names = (
        "bfloat16",
        "float16",
        "float32",
        "float64",
        "int64",
        *["uint64"] * (direction != "lower"),
    )
    kinds = [ScoreType(name, direction) for name in names]
    return [-kinds[0].loosest, *(float(kind.strictest) for kind in kinds)]


def _by_keys(band: Band, values: Floats, names: list[str]) -> pl.DataFrame:
    keys = {key.name: key for key in band.keys}
    # As text, since the two tables may have come through different formats.
    texts = zip(*(map(str, keys[name]) for name in names), range(len(values) - 1), strict=True)
    key = pl.Series("key", ["\0".join(row[:-1]) for row in texts], pl.String)
    value = pl.col("value")
    rows = pl.DataFrame([key, pl.Series("value", values[:-1], nan_to_null=True)])
    return rows.group_by("key").agg(least=value.min(), usual=value.mean(), most=value.max())
