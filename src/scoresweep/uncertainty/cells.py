"""Cells of like rows, whose counts can be redrawn without touching the rows."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.uncertainty.intervals import Confidence, effective_rows

_TABLE_ROWS, _TABLE_BITS = 32, 14


class Cells:
    """Each cell stands for some rows of one weight, with its true sums of weights and squares."""

    def __init__(self, mass: Array, squares: Array, confidence: Confidence) -> None:
        self.mass = mass
        self.squares = confidence.squares(mass, squares)
        effective_rows(mass.sum(keepdims=True), self.squares.sum(keepdims=True))  # checks the scale
        with np.errstate(all="ignore"):
            rows = np.where(self.squares > 0, mass * (mass / self.squares), mass > 0)
            whole = np.rint(rows)
            self.rows = np.where(np.abs(rows - whole) <= 1e-9 * whole, whole, rows)
            self._row_weight = np.where(mass > 0, mass / self.rows, 0)
        tabled = (self.rows == whole) & (whole <= _TABLE_ROWS)
        self._table_starts = (np.where(tabled, whole, 0).astype(np.intp)) << _TABLE_BITS
        self._others = (~tabled).nonzero()

    @property
    def class_rows(self) -> Array:
        """Each class's effective rows, where the class is the first axis."""
        return effective_rows(self.mass.sum(axis=1), self.squares.sum(axis=1))

    @property
    def class_weights(self) -> Array:
        """What one of those rows weighs."""
        return np.asarray(self.squares.sum(axis=1) / self.mass.sum(axis=1))

    def redraw(self, generator: np.random.Generator, resamples: int) -> Array:
        """The cells' masses in each resample, when each row is drawn Poisson(1) times."""
        size = resamples * self.mass.size
        bits = generator.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size]
        places = self._table_starts + (bits >> (16 - _TABLE_BITS)).reshape(
            resamples, *self.mass.shape
        )
        masses = _poisson_quantiles().take(places, mode="wrap") * self._row_weight
        if len(self._others[0]):
            means = self.rows[self._others]
            drawn = generator.poisson(means, (resamples, len(means)))
            masses[(slice(None), *self._others)] = drawn * self._row_weight[self._others]
        return masses

    def deal(self, generator: np.random.Generator, folds: int) -> Array:
        """The cells' masses in each fold, when each row goes to a fold at random."""
        rows = np.where(self.mass > 0, np.maximum(np.rint(self.rows), 1), 0).astype(np.int64)
        shares: Any = np.zeros((folds, *rows.shape))
        single, several = (rows == 1).nonzero(), (rows > 1).nonzero()
        shares[(generator.integers(folds, size=len(single[0])), *single)] = 1
        dealt = generator.multinomial(rows[several], np.full(folds, 1 / folds))
        shares[(slice(None), *several)] = dealt.T / rows[several]
        return np.asarray(shares * self.mass)


@cache
def _poisson_quantiles() -> Array:
    """Evenly spaced quantiles for each small whole mean: a lookup is far faster than a draw."""
    levels = (np.arange(1 << _TABLE_BITS) + 0.5) / (1 << _TABLE_BITS)
    table = []
    for mean in range(_TABLE_ROWS + 1):
        chances = np.exp(-mean) * np.append(1, mean / np.arange(1, 128)).cumprod()
        table.append(chances.cumsum().searchsorted(levels).astype(np.uint8))
    return np.concatenate(table)
