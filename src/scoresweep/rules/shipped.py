"""A policy as a rule, and anything else that stands for one."""

from __future__ import annotations

import math
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from scoresweep.aliases import Array, Number, pl
from scoresweep.engine.runs import Runs
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, by_group
from scoresweep.errors import InputError
from scoresweep.inputs.options import described, shown
from scoresweep.inputs.rows import Block
from scoresweep.inputs.score_type import Direction, ScoreType
from scoresweep.policy.band import TAGS, Band, lacks_key
from scoresweep.policy.policy import Policy, one_threshold
from scoresweep.policy.tables import as_table, direction_of, own_keys
from scoresweep.rules.base import Ask, Chosen, Rule
from scoresweep.rules.given import Fixed, count_cells, held_threshold

_OWN = "threshold", "known", "mixed"


@dataclass(frozen=True, repr=False, kw_only=True)
class Recorded(Fixed):
    """A policy, or a table that becomes one once the keys are known.

    A group with no threshold gets null, and adds nothing to a total.
    """

    threshold: Number = field(default=math.inf, init=False)  # stands in where there is none
    given: Policy | pl.DataFrame = field(compare=False)
    name: str = "thresholds"
    score: str | None = None
    tags: tuple[tuple[str, str], ...] = ()
    # Tables cannot be hashed, and a copy that comes back from a worker must equal this.
    identity: uuid.UUID = field(default_factory=uuid.uuid4)
    # Every block of a batch has the same groups, so the last answer is kept with its keys.
    _last: list[Any] = field(default_factory=lambda: [None], init=False, compare=False)

    def __repr__(self) -> str:
        return self.name

    def for_model(self, tags: Mapping[str, str], score: str | None = None) -> Rule:
        return replace(self, score=score, tags=tuple(tags.items()))

    def policy(self, by: Sequence[str], direction: Direction | None = None) -> Policy:
        """That of its model, in a call with these keys."""
        policy = Policy(self.given, by, direction=direction or self.direction)
        return policy.for_model(self.score, dict(self.tags))

    def keys_among(self, by: Sequence[str]) -> list[str]:
        return self.policy(by).by

    def keys_outside(self, by: Sequence[str], columns: Sequence[str]) -> list[str]:
        """Those of its keys that are among the data's columns, but not in `by`."""
        own = self.given.by if isinstance(self.given, Policy) else own_keys(self.given)
        tags = () if isinstance(self.given, Policy) else TAGS
        return [name for name in own if name in columns and name not in (*by, *tags)]

    def band(self, by: Sequence[str], direction: Direction | None = None) -> Band:
        [band] = self.policy(by, direction).contents.bands
        return band

    def check_counted(self, partial: Partial, by: Sequence[str]) -> None:
        """Refuse a policy that matches no group, in totals that may no longer show its keys."""
        known = partial["known"]
        if len(known) and not known.any() and (band := self.band(by)).needs_a_match:
            raise band.unmatched()

    def _of_groups(
        self, keys: pl.DataFrame | None, kind: ScoreType
    ) -> tuple[Partial, Array, Fixed | None]:
        """The groups' thresholds; which lie past every integer; and the rule, if one serves all."""
        last = self._last[0]
        if last is None or last[0] is not keys or last[1] != kind:
            band = self.band([] if keys is None else keys.columns, kind.direction)
            own, too_strict = _held(band, kind)
            if not band.keys:
                places, rule = (
                    np.zeros(1, int),
                    Fixed(math.inf if band.filled[0] is None else band.filled[0]),
                )
            elif keys is None:
                raise lacks_key(band.by[0])
            else:
                places, rule = band.places_of(keys), None
            found = {name: values[places] for name, values in own.items()}, too_strict[places], rule
            self._last[0] = last = keys, kind, found
        return last[2]  # type: ignore[no-any-return]

    def read_rows(self, block: Block) -> Partial:
        own, too_strict, rule = self._of_groups(block.groups.keys, block.score_type)
        if rule is not None:
            return _with_own(rule.read_rows(block), own)
        codes = block.groups.codes
        codes = np.zeros(len(block.score), np.int32) if codes is None else codes
        flagged = block.score_type.flags(block.score, own["threshold"].take(codes))
        if too_strict.any():
            flagged &= ~too_strict[codes]
        return _with_own(count_cells(block, flagged), own)

    def read_runs(self, runs: Runs) -> Partial:
        own, _, rule = self._of_groups(None, runs.score_type)
        assert rule is not None
        return _with_own(rule.read_runs(runs), own)

    def read_steps(self, steps: Steps) -> Partial:
        own, _, rule = self._of_groups(None, steps.score_type)
        assert rule is not None
        return _with_own(rule.read_steps(steps), own)

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        """The parts of one group, or the groups of a total, whose thresholds may differ."""
        threshold, known, mixed = (partial[name] for name in _OWN)
        starts = offsets[:-1]
        # The last known threshold, or where there is none, the first of the unknown.
        places = np.maximum(np.maximum.reduceat(np.arange(len(known)) * known, starts), starts)
        differs = mixed | (known & (threshold != np.repeat(threshold[places], np.diff(offsets))))
        own = threshold[places], known[places], np.logical_or.reduceat(differs, starts)
        cells = {name: values for name, values in partial.items() if name not in _OWN}
        return super().merge(cells, offsets) | dict(zip(_OWN, own, strict=True))

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        self.check(score_type.direction, has_amounts=False)
        threshold, known, mixed = (by_group(partial, name, groups, 0) for name in _OWN)
        if mixed.any():
            is_float = threshold.dtype.kind == "f"
            threshold = (
                np.where(mixed, np.nan, threshold)
                if is_float
                else np.ma.array(threshold, mask=mixed)
            )
        return Chosen(Chosen.of(partial, threshold).columns, known, np.ones(groups, bool))

    def why_none(self, ask: Ask, score_type: ScoreType) -> str:
        return "The table's threshold is null. Pass one that has a value."


def _with_own(cells: Partial, own: Partial) -> Partial:
    groups = cells["group"]
    own = {name: np.broadcast_to(values, len(groups)) for name, values in own.items()}
    if not own["known"].all():
        cells = {name: values * own["known"] for name, values in cells.items()}
    return {**cells, **own, "group": groups}


def _held(band: Band, score_type: ScoreType) -> tuple[Partial, Array]:
    """Each as it is handed out for these scores; and which lie past every integer."""
    given, floats = band.filled, band.floats
    known, too_strict = floats == floats, np.zeros(len(given), bool)
    if score_type.dtype.kind == "f":
        held = score_type.thresholds(score_type.narrowed(floats))
        held[floats == score_type.strictest] = score_type.strictest
    else:
        held = np.zeros(len(given), score_type.threshold_dtype)
        for at, one in enumerate(given):
            if one is not None:
                held[at] = within = held_threshold(one, score_type)
                too_strict[at] = within > one if score_type.flip else within < one
    return {"threshold": held, "known": known, "mixed": np.zeros_like(known)}, too_strict


def as_rule(rule: Any) -> Rule:
    """From a rule, a number, a `Cutoff`, a `Policy` or a table of keys and thresholds."""
    if isinstance(rule, Rule):
        return rule
    if found := one_threshold(rule, "The threshold"):
        return Fixed(*found)
    if isinstance(rule, Policy):
        band, *more = rule.contents.bands
        if more:
            raise InputError(
                f"This takes one threshold for each row, and the policy has the bands "
                f"{shown(rule.bands)}. Pass one of them, as policy[{band.name!r}]."
            )
        if not band.keys and band.name is None and band.filled[0] is not None:
            return Fixed(band.filled[0], rule.direction)
        return Recorded(rule.direction, given=rule, name=band.name or "thresholds")
    if (table := as_table(rule)) is not None:
        return Recorded(direction_of(table), given=table)
    raise InputError(
        "A cutoff must be a number, a rule such as MaxFBeta(1), a Cutoff, a Policy or a table of "
        f"thresholds, not {described(rule)}."
    )


def as_fixed(threshold: Any) -> Fixed:
    """As `as_rule`, where no rule may choose."""
    if not isinstance(rule := as_rule(threshold), Fixed):
        raise InputError(
            f"threshold must be a number, a Cutoff or a Policy, not the rule {rule!r}. Pass a rule "
            "to best_cutoff."
        )
    return rule
