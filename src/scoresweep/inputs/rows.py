"""Checked rows: complete, of one length, and each with a weight above zero."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.inputs.column import Column
from scoresweep.inputs.score_type import Direction, ScoreType
from scoresweep.kernels.partition import list_classes

MIN_WEIGHT = 1e-300  # below it, products with a weight lose their digits
MAX_WEIGHT = 1e280  # leaves room to sum any number of rows


@dataclass(frozen=True, slots=True)
class Groups:
    codes: Array | None = None  # int32 from 0; None when all rows are one group
    size: int = 1
    keys: pl.DataFrame | None = None  # the distinct keys, a row for each group

    @property
    def rows(self) -> int | None:
        """How many rows have a code."""
        return None if self.codes is None else len(self.codes)

    def take(self, rows: Array | slice) -> Groups:
        return self if self.codes is None else Groups(self.codes[rows], self.size, self.keys)


class EqualGroups(Groups):
    """Groups of one `length` that lie in order, so that their codes may never be needed."""

    length: int

    def __init__(self, size: int, length: int) -> None:
        for name, value in {"size": size, "keys": None, "length": length}.items():
            object.__setattr__(self, name, value)

    @cached_property
    def codes(self) -> Array:
        codes = np.empty((self.size, self.length), np.int32)
        codes[:] = np.arange(self.size, dtype=np.int32)[:, np.newaxis]
        return codes.reshape(-1)

    @property
    def rows(self) -> int:
        return self.size * self.length

    def take(self, rows: Array | slice) -> Groups:
        if isinstance(rows, slice) or rows.dtype == bool:
            return Groups.take(self, rows)
        return Groups((rows // self.length).astype(np.int32), self.size)


class Split(NamedTuple):
    """Lines of (positives, trials) as a row for each class that they hold, negatives first."""

    lines: Array
    counts: Array
    negatives: int

    @staticmethod
    def of(positives: Array, trials: Array) -> Split:
        lines, counts = np.empty(2 * len(trials), np.intp), np.empty(2 * len(trials))
        negatives, size = list_classes(positives, trials, lines, counts)
        return Split(lines[:size], counts[:size], negatives)


def product(first: Array | None, second: Array | None) -> Array | None:
    """None stands for ones."""
    if first is None or second is None:
        return second if first is None else first
    with np.errstate(over="ignore", under="ignore"):
        return np.multiply(first, second)


@dataclass(slots=True)
class Block:
    target: Array
    score: Array
    weight: Array | None  # the sampling weight, times the rows that each stands for
    groups: Groups
    direction: Direction = "higher"
    sampling_weight: Array | None = None
    amounts: Array | None = None  # times `weight`
    lines: Array | None = None  # with trials, the line that each row came from

    @property
    def score_type(self) -> ScoreType:
        return ScoreType.of(self.score.dtype, self.direction)

    def squares(self) -> Array | None:
        """For each row, the summed squares of the weights of the rows that it stands for."""
        return product(self.weight, self.sampling_weight)


@dataclass(slots=True)
class Rows:
    """With `trials`, each is a line that stands for so many rows, `target` of them positive."""

    target: Column
    score: Column
    weight: Column | None
    groups: Groups
    dropped: Array | None = None  # for each group
    direction: Direction = "higher"
    trials: Column | None = None
    amount: Column | None = None
    fractional: bool = False  # whether the types of `target` and `trials` allow parts of a row

    def __len__(self) -> int:
        return len(self.target.values)

    @property
    def score_type(self) -> ScoreType:
        return ScoreType.of(self.score.dtype, self.direction)

    @property
    def plain(self) -> bool:
        """Whether a row is a label and a score, and no more."""
        return self.weight is None and self.trials is None and self.amount is None

    @property
    def weighted(self) -> bool:
        return self.weight is not None

    @property
    def whole_counts(self) -> bool:
        return self.weight is None and not self.fractional

    @property
    def has_amounts(self) -> bool:
        return self.amount is not None

    def block(self, rows: slice = slice(None)) -> Block:
        """With trials, it has a row for each class of each line."""
        target, score = self.target.block(rows), self.score.block(rows)
        groups, counts, lines = self.groups.take(rows), None, None
        if self.plain:
            return Block(target, score, None, groups, self.direction)
        weight, amount = (None if c is None else c.block(rows) for c in (self.weight, self.amount))
        if self.trials is not None:
            lines, counts, negatives = Split.of(target, self.trials.block(rows))
            target, score, groups = np.ones(len(lines), np.uint8), score[lines], groups.take(lines)
            target[:negatives] = 0
            weight, amount = (None if c is None else c[lines] for c in (weight, amount))
        mass = product(counts, weight)
        amounts = None if amount is None else product(amount, mass)
        for values in (target, score, mass):
            if values is not None:
                values.setflags(write=False)
        return Block(target, score, mass, groups, self.direction, weight, amounts, lines)
