"""What the engine computes: summaries, which reduce a part of the input and merge the parts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias, final

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.segments import run_offsets, segment_sums
from scoresweep.engine.steps import Steps
from scoresweep.inputs.rows import Block
from scoresweep.kernels.labelled import CORNERS, EVERY_SCORE
from scoresweep.printing import PublicOnly

# Columns of one length, sorted by the column "group". A group without rows may be absent.
Partial: TypeAlias = dict[str, Array]
Call: TypeAlias = Callable[..., object]  # of a kernel and its arguments


class Summary(PublicOnly):
    """Subclasses are frozen dataclasses, so that metrics that need the same summary share it."""

    needs_probabilities: ClassVar[bool] = False
    # Whether its groups must be finished together, as when they share a budget.
    spans_groups: ClassVar[bool] = False

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        """Combine each group's rows, which stand from the highest scores down. Default: add."""
        sums = {name: segment_sums(values, offsets) for name, values in partial.items()}
        return {**sums, "group": partial["group"][offsets[:-1]]}


class RowSummary(Summary):
    """Needs the rows in no order."""

    # Whether it makes no temporaries without groups or weights, so that larger blocks are faster.
    one_pass: ClassVar[bool] = False

    def read_rows(self, block: Block) -> Partial:
        raise NotImplementedError


class StepSummary(Summary):
    """Needs the counts at each threshold. It defines `read_steps`, `read_by_kernels` or both."""

    needs_squares: ClassVar[bool] = False
    kernel_columns: ClassVar[tuple[str, ...]] = ()

    @property
    def keeps_every_step(self) -> bool:
        """Whether the result is as long as the steps, and so worth building in place."""
        return False

    @property
    def reads_few_steps(self) -> bool:
        """Whether it needs only `telling_steps` one by one, and the sums of those between."""
        return False

    def telling_steps(self, steps: Steps) -> Array:
        """Of steps that each join many scores, those that may hold a score that it needs."""
        raise NotImplementedError

    @property
    def detail(self) -> int:
        """The coarsest steps that it can read."""
        return EVERY_SCORE

    @property
    def depth(self) -> float | None:
        """How many places it reads from the top of each group, if corners without keys suffice."""
        return None

    @property
    @final
    def corners_suffice(self) -> bool:
        """Whether the negatives between two positive scores may be taken as one step."""
        return self.detail >= CORNERS

    def columns_in(self, other: StepSummary) -> tuple[str, ...]:
        """Its columns, if a larger summary has them all; otherwise none."""
        return ()

    def read_steps(self, steps: Steps) -> Partial:
        found = np.empty((len(self.kernel_columns), len(steps.offsets) - 1))
        self.read_by_kernels(steps, found, call_now)
        return self.partial_of(found, steps.groups)

    def read_by_kernels(self, steps: Steps, found: Array, call: Call) -> None:
        """Have kernels write a row of `found` for each of `kernel_columns`, a column to a group.

        `call` may note a call and repeat it for many pieces, in arrays longer than their steps.
        So only the kernels may read the steps, and they take only arrays and integers.
        """
        raise NotImplementedError

    @property
    @final
    def needs_no_python(self) -> bool:
        """Whether `read_by_kernels` serves plain rows: no subclass has replaced `read_steps`."""
        nearest = next(
            c for c in type(self).__mro__ if {"read_by_kernels", "read_steps"} & vars(c).keys()
        )
        return "read_by_kernels" in vars(nearest)

    @final
    def partial_of(self, found: Array, groups: Array) -> Partial:
        """A column named "key" holds the bits of integers."""
        partial = dict(zip(self.kernel_columns, found, strict=True), group=groups)
        return partial | {"key": partial["key"].view(np.int64)} if "key" in partial else partial


def call_now(kernel: Callable[..., object], *arguments: Array | int) -> object:
    return kernel(*arguments)


@dataclass(frozen=True)
class Dropped(Summary):
    """The rows left out for a missing value; part of the answers wherever there were any."""


Answers: TypeAlias = dict[Summary, Partial]


def take(partial: Partial, rows: Array | slice) -> Partial:
    return {name: values[rows] for name, values in partial.items()}


def concatenate(parts: Sequence[Partial]) -> Partial:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def combine(summary: Summary, parts: Sequence[Partial]) -> Partial:
    """Merge parts that come in order of falling score."""
    if len(parts) == 1:
        return parts[0]
    partial = concatenate(parts)
    groups = partial["group"]
    if (groups[1:] < groups[:-1]).any():
        partial = take(partial, groups.argsort(kind="stable"))
    return merged(summary, partial)


def merged(summary: Summary, partial: Partial) -> Partial:
    """From rows in the order of their groups."""
    offsets = run_offsets(partial["group"])
    return partial if len(offsets) > len(partial["group"]) else summary.merge(partial, offsets)


def combine_answers(parts: Iterable[Answers]) -> Answers:
    found: dict[Summary, list[Partial]] = {}
    for answers in parts:
        for summary, partial in answers.items():
            found.setdefault(summary, []).append(partial)
    return {summary: combine(summary, partials) for summary, partials in found.items()}


def renumber(answers: Answers, numbers: Array) -> Answers:
    """With group `g` as `numbers[g]`, or left out where that is negative."""
    renumbered = {}
    for summary, partial in answers.items():
        groups = numbers[partial["group"]]
        order = groups.argsort(kind="stable")
        renumbered[summary] = take({**partial, "group": groups}, order[groups[order] >= 0])
    return renumbered


def by_group(partial: Partial, name: str, groups: int, fill: float = np.nan) -> Array:
    """A column of a summary that has one row to a group, with `fill` for absent groups."""
    values = partial[name]
    if len(values) == groups:
        return values
    spread = np.full(groups, fill, values.dtype)
    spread[partial["group"]] = values
    return spread
