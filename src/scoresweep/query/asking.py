"""One question of one model: data or runs give a value, and names give an expression."""

from __future__ import annotations

from functools import partial
from typing import Any

from scoresweep.aliases import pl
from scoresweep.cutoff import Cutoff
from scoresweep.engine.answering import answer, answer_one, answer_runs
from scoresweep.engine.runs import Runs
from scoresweep.engine.summary import Partial, Summary
from scoresweep.errors import InputError
from scoresweep.inputs.alignment import check_row_order
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.rows import Groups
from scoresweep.metrics.areas import Areas, RocAreas
from scoresweep.metrics.metric import SCORES, View
from scoresweep.query import shortcuts
from scoresweep.query.expressions import expression, names_a_column
from scoresweep.query.plan import Model, Plan, RowOptions
from scoresweep.query.question import Findings, Outcome, Question
from scoresweep.query.scalars import Choice
from scoresweep.rules import Fixed, Rule


def choose(
    rule: Rule, name: str, y: Any, score: Any, rows: RowOptions, view: View = SCORES
) -> Cutoff | pl.Expr:
    if rule.spans_groups and names_a_column(y):
        raise InputError(f"{rule!r} needs all the groups at once. Pass it to evaluate, with by.")
    choice = Choice(rule, name, view)
    return ask(choice, y, score, rows.following([rule]))  # type: ignore[no-any-return]


def ask(question: Question, y: Any, score: Any, rows: RowOptions) -> Any:
    if names_a_column(y):
        return expression(Plan.of(question, y, score, rows))
    return on_data(question, rows, y, score)


def on_data(question: Question, options: RowOptions, *data: Any) -> Any:
    check_row_order(*data, options.weight, options.trials, options.amount)
    if (value := shortcuts.take(question, options, *data)) is not None:
        return value
    plan, outcomes = Plan([Model(question, data)], options), []
    for rows, lane in zip(plan.read(None, Groups(), Audit()), plan.lanes, strict=True):
        outcomes.append(Outcome.of(rows, answer(rows, lane.summaries)))
    [found] = plan.findings(outcomes)
    return question.value(found, partial(answer_one, rows))


def on_runs(question: Question, runs: Runs, kept: dict[Summary, Partial]) -> Any:
    """`kept` remembers the areas, which several questions share."""

    def read(summary: Any) -> Partial:
        if isinstance(summary, Fixed):
            return summary.read_runs(runs)
        found = kept.get(summary) or answer_runs(runs, [summary])[summary]
        return kept.setdefault(summary, found) if type(summary) in (RocAreas, Areas) else found

    answers: dict[Summary, Partial] = {summary: read(summary) for _, summary in question.needs()}
    outcome = Outcome(answers, 1, False, runs.score_type, runs.whole_counts)
    return question.value(Findings({SCORES: outcome}), read)
