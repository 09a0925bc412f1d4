"""The passes of `disparity`: one to choose a threshold, if need be, and one to count the groups."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from scoresweep.backends.calls import Opened
from scoresweep.errors import InputError, option
from scoresweep.forking import require_polars_threads
from scoresweep.metrics.formulas import COUNTS
from scoresweep.query.disparity import ChoiceOrDecisions, Disparity
from scoresweep.query.evaluation import DEFAULT_CUTOFF
from scoresweep.query.plan import Plan, column_name
from scoresweep.rules import Fixed, Recorded, Rule
from scoresweep.uncertainty.intervals import Confidence


def disparity_of(opened: Opened, rule: Rule, reference: Any, confidence: Confidence) -> Any:
    call, table, label, score = opened
    if not (keys := table.keys(call.by)):
        raise InputError(f"disparity compares groups. Pass their key as {option('by')}.")
    require_polars_threads()
    opened = opened.with_direction(call.options.following([rule]).direction)
    question = partial(Disparity, reference, confidence)
    if isinstance(rule, Recorded):
        name, by = column_name(table.resolve(score), "score"), table.key_names(call.by)
        rule = replace(rule, score=None if table.counts else name)
        if others := rule.keys_outside(by, table.column_names()):
            flagged = _flagged(opened, rule, [*by, *others], name)
            return flagged.run(partial(Plan.of, question(Fixed(1), shows_threshold=False)))
    if isinstance(rule, Fixed):
        return opened.run(partial(Plan.of, question(rule)))

    kept = table.kept([label, score, *keys, *call.options.columns().values()])
    opened = opened._replace(table=kept)
    whole = opened._replace(call=opened.call._replace(by=None))
    chosen = kept.collect(whole.run(partial(Plan.of, ChoiceOrDecisions(rule)))).row(0, named=True)
    if rule is DEFAULT_CUTOFF and chosen["are_decisions"]:
        asked = question(Fixed(int(opened.call.options.direction != "lower")))
    elif chosen["threshold"] is None:
        asked = question(None)
    else:
        asked = question(Fixed(chosen["threshold"]), tuple(chosen[name] for name in COUNTS))
    return opened.run(partial(Plan.of, asked))


def _flagged(opened: Opened, rule: Recorded, keys: list[str], name: str) -> Opened:
    """With each row's flag as its score, since the thresholds differ within the groups."""
    call, table, _, score = opened
    if table.counts:
        raise InputError(f"The thresholds are by {keys[-1]!r}. Add it to {option('by')}.")
    policy, flag = rule.policy(keys, call.options.direction), f"{name} against its threshold"
    missing = "null" if call.options.missing == "drop" else "raise"
    rows = table.flag(policy, score, call.by, flag, missing)
    return opened._replace(table=replace(table, data=rows), score=flag).with_direction("higher")
