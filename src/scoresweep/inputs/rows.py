"""Checked rows: complete, of one length, and each with a weight above zero."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from scoresweep.aliases import Array, pl
from scoresweep.inputs.column import Column
from scoresweep.inputs.score_type import ScoreType

MAX_WEIGHT = 1e280  # leaves room to sum any number of rows


@dataclass(frozen=True, slots=True)
class Groups:
    codes: Array | None = None  # int32 from 0; None when all rows are one group
    size: int = 1
    keys: pl.DataFrame | None = None  # the distinct keys, a row for each group

    def __iter__(self) -> Iterator[Any]:
        return iter((self.codes, self.size))

    def take(self, rows: Array | slice) -> Groups:
        return self if self.codes is None else Groups(self.codes[rows], self.size, self.keys)


class Block(NamedTuple):
    target: Array
    score: Array
    weight: Array | None
    groups: Groups


@dataclass(slots=True)
class Rows:
    target: Column
    score: Column
    weight: Column | None
    groups: Groups
    dropped: Array | None = None  # for each group

    def __len__(self) -> int:
        return len(self.target.values)

    @property
    def score_type(self) -> ScoreType:
        return ScoreType.of(self.score.dtype)

    def block(self, rows: slice = slice(None)) -> Block:
        return Block(
            self.target.block(rows),
            self.score.block(rows),
            None if self.weight is None else self.weight.block(rows),
            self.groups.take(rows),
        )
