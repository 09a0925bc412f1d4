"""A job with totals or windows. It reads the finest groups once, and unites their sorted runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.backends.job import Batch, Job
from scoresweep.backends.limits import Limits
from scoresweep.backends.parts import Part
from scoresweep.engine.answering import answer_runs, divide
from scoresweep.engine.segments import batches, offsets_of, sizes_of
from scoresweep.errors import InputError, option
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.groups import number_groups
from scoresweep.query.plan import Plan
from scoresweep.query.unions import LEVEL, Unions

# The first key of a part whose groups are those of the result: the number of its level.
_LEVEL = "__scoresweep_level"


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
        return iter([part]) if self.cuts_across_groups else self._levels(part)

    def run_whole(self, batch: pl.DataFrame) -> pl.DataFrame:
        return self.table(self.sweep([self.read(Batch(batch), Audit())]))

    def sweep(self, parts: Sequence[Part]) -> Part:
        if _LEVEL in parts[0].keys.columns:
            return super().sweep(parts)
        finest = parts[0] if len(parts) == 1 else self.unite(parts)
        united = (level for some in self._windows(finest) for level in self._levels(some))
        return super().sweep([*map(self._answered, united)])

    def table(self, swept: Part) -> pl.DataFrame:
        keys = swept.keys.drop(_LEVEL)
        if self.unions.with_totals:
            levels = pl.Series(LEVEL, self.unions.level_names()).gather(swept.keys[_LEVEL])
            keys = pl.DataFrame([*keys, levels])
        return super().table(replace(swept, keys=keys))

    def _levels(self, part: Part) -> Iterator[Part]:
        own = part.keys.get_columns()
        for number, level in enumerate(self.unions.levels):
            keys = [key if at in level else key.clear(len(key)) for at, key in enumerate(own)]
            numbers = pl.Series(_LEVEL, np.full(part.groups, number))
            renamed = replace(part, keys=pl.DataFrame([numbers, *keys]))
            yield renamed if len(level) == len(own) else self._regrouped([renamed])

    def _windows(self, finest: Part) -> Iterator[Part]:
        """A few days' windows at a time, so that memory does not grow with their length."""
        if self.unions.day is None:
            yield finest
            return
        names, day = finest.keys.columns, finest.keys.columns[self.unions.day]
        if self.unions.day:  # so that each day's groups stand together
            keys = [finest.keys[name] for name in dict.fromkeys([day, *names])]
            finest = self.unite([replace(finest, keys=pl.DataFrame(keys))])
        days, groups = number_groups(finest.keys[day].to_frame())
        assert groups.codes is not None
        edges = offsets_of(np.bincount(groups.codes, minlength=days.height))
        starts, stops = edges[self.unions.window_starts(days[day])], edges[1:]

        def window(at: int) -> Part:
            rows = finest.between(starts[at], stops[at])
            end = days[day].new_from_index(at, rows.groups)
            keys = [end if name == day else rows.keys[name] for name in names]
            return replace(rows, keys=pl.DataFrame(keys))

        sizes = offsets_of(_group_sizes(finest))
        for some in batches(sizes[stops] - sizes[starts], 16 * tuning.BLOCK_ROWS):
            yield self._regrouped([window(at) for at in range(some.start, some.stop)])
        if not days.height:
            yield replace(finest, keys=pl.DataFrame([finest.keys[name] for name in names]))

    def _regrouped(self, parts: Sequence[Part]) -> Part:
        """Of parts whose keys repeat. A lone part's answers would be taken as merged already."""
        return self.unite([*parts, parts[0].between(0, 0)])

    def _answered(self, part: Part) -> Part:
        answers = []
        for at, (lane, runs) in enumerate(zip(self.plan.lanes, part.runs, strict=True)):
            found = {}
            if runs is not None:
                summaries = lane.summaries_for(self._named(part.keys), runs.score_type)
                found = answer_runs(runs, divide(summaries)[1])
            answers.append(part.answers[at] | self._by_place(at, found))
        return Part(part.keys, answers, [None] * len(answers))


def _group_sizes(part: Part) -> Array:
    sizes = np.ones(part.groups, np.int64)
    for runs in part.runs:
        if runs is not None:
            sizes += sizes_of(runs.bounds).sum(axis=0)
    return sizes
