"""A job with totals or windows. It reads the finest groups once, and unites their sorted runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.backends.job import Batch, Job
from scoresweep.backends.limits import Limits
from scoresweep.backends.parts import Part, common_numbers
from scoresweep.engine.answering import divide
from scoresweep.engine.regrouping import Members, spanned
from scoresweep.engine.segments import batches, offsets_of, sizes_of
from scoresweep.errors import InputError, option
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.groups import number_groups
from scoresweep.query.plan import Plan
from scoresweep.query.unions import LEVEL, LEVEL_NUMBER, Unions
from scoresweep.rules.shipped import Recorded

_WINDOW_KEY_BYTES = 48  # of work, for each key in each window that it is in


def job_of(plan: Plan, empty: pl.DataFrame, limits: Limits, key_names: Sequence[str] = ()) -> Job:
    if plan.unions is None:
        return Job(plan, empty, limits, key_names)
    require_polars_threads()
    job = UnionJob(plan, empty, limits, key_names, unions=plan.unions)
    if spanning := [summary for summary in job.step_summaries if summary.spans_groups]:
        raise InputError(
            f"{spanning[0]!r} would be spent again on each total and window. Choose its thresholds "
            f"in a call without {option('totals')} and {option('window')}, and pass that table as "
            "the cutoff."
        )
    return job


@dataclass(frozen=True, kw_only=True)
class UnionJob(Job):
    unions: Unions

    @property
    def finishes_groups(self) -> bool:
        return False

    @property
    def cuts_across_groups(self) -> bool:
        """Windows are made after the exchange, or a day's rows would travel once for each."""
        return self.unions.day is not None

    def outgoing(self, part: Part) -> Iterator[Part]:
        return iter([part]) if self.cuts_across_groups else self._levels(part, sweep=False)

    def run_whole(self, batch: pl.DataFrame) -> pl.DataFrame:
        return self.table(self.sweep([self.read(Batch(batch), Audit())]))

    def sweep(self, parts: Sequence[Part]) -> Part:
        if LEVEL_NUMBER in parts[0].keys.columns:
            return super().sweep(parts)
        finest = parts[0] if len(parts) == 1 else self.unite(parts)
        levels = (self._levels(some, sweep=True) for some in self._windows(finest))
        return super().sweep([*chain.from_iterable(levels)])

    def table(self, swept: Part) -> pl.DataFrame:
        for at, answers in enumerate(swept.answers):
            for rule, found in self._by_summary(at, answers).items():
                if isinstance(rule, Recorded):
                    rule.check_counted(found, self.unions.names)
        return super().table(replace(swept, keys=self.shown_keys(swept)))

    def shown_keys(self, swept: Part) -> pl.DataFrame:
        keys = swept.keys.drop(LEVEL_NUMBER)
        if not self.unions.with_totals:
            return keys
        levels = pl.Series(LEVEL, self.unions.level_names()).gather(swept.keys[LEVEL_NUMBER])
        return pl.DataFrame([*keys, levels])

    def _levels(self, part: Part, sweep: bool) -> Iterator[Part]:
        own, every = part.keys.get_columns(), np.arange(part.groups)
        for number, level in enumerate(self.unions.levels):
            keys = [key if at in level else key.clear(len(key)) for at, key in enumerate(own)]
            numbers = pl.Series(LEVEL_NUMBER, np.full(part.groups, number))
            yield self._united(part, every, [numbers, *keys], sweep)

    def _windows(self, finest: Part) -> Iterator[Part]:
        """A few days' windows at a time, so that memory does not grow with their number."""
        if self.unions.day is None or not finest.groups:
            yield finest
            return
        day = finest.keys.to_series(self.unions.day)
        days, groups = number_groups(day.to_frame())
        assert groups.codes is not None
        order, edges = groups.codes.argsort(kind="stable"), offsets_of(np.bincount(groups.codes))
        starts, stops = edges[self.unions.window_starts(days.to_series())], edges[1:]
        sizes = offsets_of(_group_sizes(finest)[order])
        most = min(self.limits.batch_rows(_WINDOW_KEY_BYTES), 32 * tuning.BLOCK_ROWS)
        for some in batches(sizes[stops] - sizes[starts], most):
            old = order[spanned(starts[some], stops[some])]
            ends = np.arange(some.start, some.stop).repeat(stops[some] - starts[some])
            keys = [key.gather(old) for key in finest.keys]
            keys[self.unions.day] = days.to_series().gather(ends)
            yield self._united(finest, old, keys, sweep=False)

    def _united(self, part: Part, old: Array, keys: list[pl.Series], sweep: bool) -> Part:
        """Each of the `old` groups joins the new one that has its row of `keys`."""
        distinct, [new] = common_numbers([pl.DataFrame(keys)])
        members, united = Members(old, new, distinct.height), Part(distinct, [], [])
        for at, (lane, runs) in enumerate(zip(self.plan.lanes, part.runs, strict=True)):
            found = self._by_summary(at, part.answers[at])
            answers = {summary: members.merged(summary, own) for summary, own in found.items()}
            if runs is not None and sweep:
                summaries = lane.summaries_for(self._named(distinct), runs.score_type)
                answers |= members.answer(runs, divide(summaries)[1])
            united.answers.append(self._by_place(at, answers))
            united.runs.append(None if runs is None or sweep else members.united(runs))
        return united


def _group_sizes(part: Part) -> Array:
    sizes = np.ones(part.groups, np.int64)
    for runs in part.runs:
        if runs is not None:
            sizes += sizes_of(runs.bounds).sum(axis=0)
    return sizes
