"""New groups made of old ones, of which each may be a member of several."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_parts, answer_runs
from scoresweep.engine.runs import Runs
from scoresweep.engine.sampling import sample_positions
from scoresweep.engine.segments import batches, offsets_of, run_offsets, segment_sums, sizes_of
from scoresweep.engine.sorting import sort_segments
from scoresweep.engine.summary import Answers, Partial, StepSummary, Summary, take
from scoresweep.engine.uniting import unite
from scoresweep.kernels.regrouping import add_runs
from scoresweep.threads import thread_map

_SAMPLE, _MOST_SHARED_KEYS = 2048, 2**16


class Members(NamedTuple):
    """Pairs of an old group and a new one."""

    old: Array
    new: Array
    groups: int  # new ones

    def merged(self, summary: Summary, partial: Partial) -> Partial:
        starts, ends = (partial["group"].searchsorted(self.old + past) for past in (0, 1))
        rows, groups = spanned(starts, ends), self.new.repeat(ends - starts)
        order = groups.argsort(kind="stable")
        found = {**take(partial, rows[order]), "group": groups[order]}
        return summary.merge(found, run_offsets(found["group"])) if len(rows) else found

    def united(self, runs: Runs) -> Runs:
        if (found := self._without_a_sort(runs)) is not None:
            return found
        return unite([self._paired(runs)], [self.new], self.groups).without_ties()

    def answer(self, runs: Runs, summaries: list[StepSummary]) -> Answers:
        if (found := self._without_a_sort(runs)) is not None:
            return answer_runs(found, summaries)
        return answer_parts([self._paired(runs)], [self.new], self.groups, summaries)

    def _paired(self, runs: Runs) -> Runs:
        """A group for each pair."""
        if np.array_equal(self.old, np.arange(runs.groups)):
            return runs
        spans = runs.bounds[:, self.old], runs.bounds[:, self.old + 1]
        return spans_of(runs, *spans, runs.above[:, self.old], runs.below[:, self.old])

    def _without_a_sort(self, runs: Runs) -> Runs | None:
        if np.array_equal(self.new, np.arange(self.groups)):
            return self._paired(runs)
        return self._added_up(runs)

    def _added_up(self, runs: Runs) -> Runs | None:
        """Where a few scores have counts in many groups, as in counts tables."""
        if not (runs.depth and len(runs) and (slots := _table_size(runs.keys))):
            return None
        mass = np.ascontiguousarray(runs.deepened(2) if runs.weighted else runs.mass)
        order = self.new.argsort(kind="stable")
        old, firsts = self.old[order], self.new[order].searchsorted(np.arange(self.groups + 1))
        spans = np.stack([runs.bounds[:, old].ravel(), runs.bounds[:, old + 1].ravel()], axis=1)
        segments = np.concatenate([firsts[:-1], len(old) + firsts])
        sizes = segment_sums(spans[:, 1] - spans[:, 0], segments)

        def add(some: slice) -> tuple[Array, Array, Array] | None:
            room, table = np.minimum(sizes[some], slots // 2).sum(), np.full(slots, -1, np.int32)
            keys, sums = np.empty(room, runs.keys.dtype), np.zeros((len(mass), room))
            ends = np.zeros(some.stop - some.start + 1, np.int64)
            own = segments[some.start : some.stop + 1]
            if not add_runs(runs.keys, mass, spans, own, table, keys, sums, ends[1:]):
                return None
            return keys[: ends[-1]], sums[:, : ends[-1]], sizes_of(ends)

        added = thread_map(add, batches(sizes, tuning.BLOCK_ROWS), int(sizes.sum()))
        if not all(added):
            return None
        keys, sums, counts = (np.concatenate(own, axis=-1) for own in zip(*added, strict=True))
        offsets = offsets_of(counts)
        sort_segments(keys, sums, offsets[:-1], offsets[1:])
        above, below = (segment_sums(side[:, old], firsts) for side in (runs.above, runs.below))
        bounds = _by_class(offsets)
        return replace(runs, keys=keys, mass=sums, bounds=bounds, above=above, below=below)


def _table_size(keys: Array) -> int:
    """Slots for the distinct keys that a sample suggests; 0 if they are too many."""
    sample = np.sort(keys[sample_positions(len(keys), min(len(keys), _SAMPLE))])
    copies = sizes_of(run_offsets(sample))
    distinct = max(len(sample) ** 2 // int((copies * (copies - 1)).sum() + 1), len(copies))
    return 8 << distinct.bit_length() if distinct <= _MOST_SHARED_KEYS else 0


def spans_of(runs: Runs, starts: Array, ends: Array, above: Array, below: Array) -> Runs:
    """A copy with a group for each column of `starts` and `ends`, whose rows are the classes."""
    places, offsets = spanned(starts.ravel(), ends.ravel()), offsets_of((ends - starts).ravel())
    keys, mass = runs.keys[places], runs.mass.take(places, axis=1)
    above, below = np.ascontiguousarray(above), np.ascontiguousarray(below)
    return replace(runs, keys=keys, mass=mass, bounds=_by_class(offsets), above=above, below=below)


def spanned(starts: Array, ends: Array) -> Array:
    """Every position from each start up to its end."""
    offsets = offsets_of(ends - starts)
    return np.asarray(np.repeat(starts - offsets[:-1], ends - starts) + np.arange(offsets[-1]))


def _by_class(offsets: Array) -> Array:
    groups = len(offsets) // 2
    return np.stack([offsets[: groups + 1], offsets[groups:]])
