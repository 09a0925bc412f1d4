"""A sum of runs that is put off, so that adding small batches costs about one sort in all."""

from __future__ import annotations

from typing import Any

import numpy as np

from scoresweep.engine.runs import Runs
from scoresweep.engine.uniting import unite
from scoresweep.errors import InputError

_MAX_EXACT_ROWS = 2**53
# What a part takes beside its keys, and how much may always wait, both counted in keys.
_PART_KEYS, _WAITING_KEYS = 128, 2**24


class RunsSum:
    """Of one group. Its value never changes; it only trades its terms for their union."""

    __slots__ = "_largest", "_size", "_terms", "is_empty", "score_type"

    def __init__(self, terms: Runs | tuple[RunsSum, RunsSum]) -> None:
        self._terms = terms
        if isinstance(terms, Runs):
            self._size = self._largest = len(terms.keys) + _PART_KEYS
            self.is_empty, self.score_type = not len(terms.keys), terms.score_type
        else:
            first, second = terms
            self._size = first._size + second._size
            self._largest = max(first._largest, second._largest)
            self.is_empty, self.score_type = False, first.score_type

    def __add__(self, other: RunsSum) -> RunsSum:
        if self.is_empty or other.is_empty:  # with no scores, it has no say in their type
            return other if self.is_empty else self
        total = RunsSum((self, other))
        # Uniting only when the size has grown fourfold keeps a long chain at n log n. Mixed types
        # are united at once, so that an error comes from the addition that caused it.
        grown = total._size >= _WAITING_KEYS and total._size >= 4 * total._largest
        return RunsSum(total.united()) if grown or self.score_type != other.score_type else total

    def __reduce__(self) -> tuple[Any, ...]:
        return RunsSum, (self.united(),)

    def united(self) -> Runs:
        if isinstance(terms := self._terms, Runs):
            return terms
        parts, waiting = [], [*terms]
        while waiting:
            if isinstance(terms := waiting.pop()._terms, Runs):
                parts.append(terms)
            else:
                waiting += terms
        runs = unite(parts[::-1], [np.zeros(1, np.int64)] * len(parts), 1).without_ties()
        if runs.whole_counts and len(runs.mass) and runs.mass[0].sum() >= _MAX_EXACT_ROWS:
            raise InputError("A sweep counts up to 2**53 rows exactly. Merge fewer.")
        self._terms, self._size = runs, len(runs.keys) + _PART_KEYS
        self._largest = self._size
        return runs
