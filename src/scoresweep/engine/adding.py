"""A sum of runs that is put off, so that adding small batches costs about one sort in all."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.answering import runs_of
from scoresweep.engine.runs import MASS, Runs
from scoresweep.engine.segments import batches, offsets_of
from scoresweep.engine.tally import tallied_runs
from scoresweep.engine.uniting import unite
from scoresweep.errors import InputError
from scoresweep.inputs.column import Column
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.inputs.seen_labels import NO_LABELS, SeenLabels
from scoresweep.threads import thread_map

_MAX_EXACT_ROWS = 2**53
# What a part takes beside its keys, and how much may always wait, both counted in keys.
_PART_KEYS, _WAITING_KEYS = 128, 2**24


class RunsSum:
    """Of one group. Its value never changes; it only trades its terms for their union."""

    __slots__ = (
        "_amounts",
        "_largest",
        "_masses",
        "_size",
        "_terms",
        "_unsorted",
        "labels",
        "score_type",
    )

    def __init__(
        self, terms: Runs | Rows | tuple[RunsSum, ...], labels: SeenLabels = NO_LABELS
    ) -> None:
        self._terms, self.labels = terms, labels
        if isinstance(terms, tuple):
            self._size: int = sum(term._size for term in terms)
            self._largest: int = max(term._largest for term in terms)
            self._unsorted: int = sum(term._unsorted for term in terms)
            self._masses: list[int | Fraction] = [
                sum(term._masses[side] for term in terms) for side in (0, 1)
            ]
            self.score_type: ScoreType = terms[0].score_type
            self._amounts: bool = terms[0]._amounts
        else:
            self._size = self._largest = len(terms) + _PART_KEYS
            self._unsorted = len(terms) if isinstance(terms, Rows) else 0
            self._masses, self.score_type = _class_masses(terms), terms.score_type
            self._amounts = terms.has_amounts

    @staticmethod
    def of(rows: Rows, labels: SeenLabels) -> RunsSum:
        """A small batch waits unsorted, since a sum would sort it again."""
        if not rows.plain or len(rows) > tuning.LONGEST_RANGE_ROWS:
            return RunsSum(runs_of(rows), labels)
        runs = tallied_runs(rows)
        return RunsSum(_copied([rows]) if runs is None else runs, labels)

    def mass(self, label: int) -> int | float:
        """The rows of one class, or their weight."""
        mass = self._masses[label]
        return mass if isinstance(mass, int) else float(mass)

    def __add__(self, other: RunsSum) -> RunsSum:
        if not any(self._masses):  # with no scores, it has no say in their type
            return other
        if not any(other._masses):
            return self
        total = RunsSum((self, other), self.labels | other.labels)
        if isinstance(rows := sum(total._masses), int) and rows >= _MAX_EXACT_ROWS:
            raise InputError("A sweep counts up to 2**53 rows exactly. Merge fewer.")
        # Uniting only when the size has grown fourfold keeps a long chain at n log n. Mixed types
        # are united at once, so that an error comes from the addition that caused it.
        grown = total._size >= _WAITING_KEYS and total._size >= 4 * total._largest
        if grown or self.score_type != other.score_type or self._amounts != other._amounts:
            total.united()
        elif total._unsorted >= _WAITING_KEYS:  # rows take more room than keys
            return RunsSum(tuple(total._sorted_terms()), total.labels)
        return total

    def __reduce__(self) -> tuple[Any, ...]:
        return RunsSum, (self.united(), self.labels)

    def united(self) -> Runs:
        if isinstance(terms := self._terms, Runs):
            return terms
        parts = [term.united() for term in self._sorted_terms()]
        runs = parts[0]
        if len(parts) > 1:
            runs = unite(parts, [np.zeros(1, np.int64)] * len(parts), 1)
        if isinstance(terms, tuple):
            runs = runs.without_ties()
        self._terms, self._unsorted, self.score_type = runs, 0, runs.score_type
        self._size = self._largest = len(runs) + _PART_KEYS
        return runs

    def _sorted_terms(self) -> list[RunsSum]:
        """The terms that are runs, and one more for all the rows of each type."""
        found, waiting = [], [self]
        unsorted: dict[ScoreType, list[Rows]] = {}
        while waiting:
            terms = (term := waiting.pop())._terms
            if isinstance(terms, tuple):
                waiting += reversed(terms)
            elif isinstance(terms, Rows):
                unsorted.setdefault(terms.score_type, []).append(terms)
            else:
                found.append(term)
        for own in unsorted.values():
            found.append(RunsSum(runs_of(_copied(own) if len(own) > 1 else own[0])))
        return found


def _class_masses(term: Runs | Rows) -> list[int | Fraction]:
    """Exact numbers, which gather no error along a chain of additions."""
    if isinstance(term, Rows):
        positives = int(np.count_nonzero(term.target.block()))
        return [len(term) - positives, positives]
    if not term.depth:
        return [*term.class_sizes()]
    tp, fp = term.cells_at(np.iinfo(term.keys.dtype).max)[MASS][:2, 0].tolist()
    return [int(mass) if term.whole_counts else Fraction(mass) for mass in (fp, tp)]


def _copied(parts: Sequence[Rows]) -> Rows:
    """Plain rows of one type, end to end in memory of their own."""

    def column(role: str) -> Column:
        values = _joined([getattr(part, role).block() for part in parts])
        return Column(role, values, values.dtype)

    return Rows(column("target"), column("score"), None, Groups(), None, parts[0].direction)


def _joined(arrays: list[Array]) -> Array:
    if len(arrays) == 1:
        return arrays[0].copy()
    sizes = np.array([len(array) for array in arrays])
    offsets = offsets_of(sizes)
    joined = np.empty(offsets[-1], arrays[0].dtype)

    def copy(own: slice) -> None:
        np.concatenate(arrays[own], out=joined[offsets[own.start] : offsets[own.stop]])

    thread_map(copy, batches(sizes, 8 * tuning.BLOCK_ROWS), len(joined))
    return joined
