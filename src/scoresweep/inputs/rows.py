"""Checked rows: complete, of one length, and each with a weight above zero."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from scoresweep.aliases import Array
from scoresweep.inputs.column import Column
from scoresweep.inputs.score_type import ScoreType

MAX_WEIGHT = 1e280  # leaves room to sum any number of rows


class Groups(NamedTuple):
    codes: Array | None = None  # int32 from 0; None when all rows are one group
    size: int = 1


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
        codes, size = self.groups
        return Block(
            self.target.block(rows),
            self.score.block(rows),
            None if self.weight is None else self.weight.block(rows),
            self.groups if codes is None else Groups(codes[rows], size),
        )
