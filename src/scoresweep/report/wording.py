"""Rules and columns in plain words."""

from __future__ import annotations

import numbers
from typing import Any

from scoresweep.metrics.formulas import MEASURES
from scoresweep.plot.source import Source
from scoresweep.plot.style import shortened
from scoresweep.query.plan import column_name
from scoresweep.rules import AtPrevalence, Budget, MaxFBeta, Maximize, MinCost, Rule, SharedBudget
from scoresweep.rules.bounded import Bound
from scoresweep.uncertainty.intervals import Confidence

MAX_NAME = 80
# Any other measure is called by its name.
_MEASURES = {
    "fpr": "false positive rate",
    "fnr": "miss rate",
    "npv": "negative predictive value",
    "flag_rate": "share flagged",
    "f1": "F1",
    "youden": "Youden's J",
    "mcc": "Matthews correlation",
    "flagged": "{rows} flagged",
    "tp": "{number} of positives found",
    "fp": "{number} of false alarms",
    "fn": "{number} of misses",
    "tn": "{number} of negatives passed",
    "tp_amount": "amount caught",
    "fp_amount": "amount in false alarms",
    "fn_amount": "amount missed",
    "tn_amount": "amount rightly passed",
    "amount_recall": "share of the amount caught",
    "amount_precision": "precision by amount",
}


def _measure(name: str, weighted: bool) -> str:
    words = _MEASURES.get(name, name.replace("_", " "))
    return words.format(**{word: "weight" if weighted else word for word in ("rows", "number")})


def is_share(name: str) -> bool:
    return MEASURES[name].parts is not None


def bound(one: Bound, weighted: bool) -> str:
    side = "at least" if one.side > 0 else "at most"
    limit = f"{100 * one.limit:.12g}%" if is_share(one.metric) else f"{one.limit:,.15g}"
    if one.metric == "flagged":
        return f"a flagged weight of {side} {limit}" if weighted else f"{side} {limit} rows flagged"
    return f"{_measure(one.metric, weighted)} {side} {limit}"


def rule(one: Rule, weighted: bool) -> str:
    if isinstance(one, MaxFBeta):
        return f"the best F{float(one.beta):g}"
    if isinstance(one, Budget | SharedBudget):
        name, limit = ("flag_rate", one.share) if one.rows is None else ("flagged", one.rows)
        return f"a budget, with {bound(Bound(name, -1, limit or 0), weighted)}"
    if not isinstance(one, MinCost | Maximize):
        return "the share of positives" if isinstance(one, AtPrevalence) else "the threshold given"
    if isinstance(one, MinCost):
        aim = "the lowest cost"
    elif isinstance(one.metric, str):
        aim = f"the highest {_measure(one.metric, weighted)}"
    else:
        aim = "the highest value of a custom measure"
    bounds = " and ".join(bound(each, weighted) for each in one.bounds)
    return f"{aim}, with {bounds}" if bounds else aim


def sharing(aim: str, weighted: bool) -> str:
    return f"shared among the segments for the highest {_measure(aim, weighted)}"


def own_rule(one: Rule, weighted: bool) -> str:
    if isinstance(one, SharedBudget):
        return f"{rule(one, weighted)}, {sharing(one.maximize, weighted)}"
    return f"{rule(one, weighted)}, in each segment"


def quoted(column: Any, role: str) -> str:
    return f"“{shortened(column_name(column, role), MAX_NAME)}”"


def computed(source: Source) -> str:
    """A policy names columns, so one that an expression made must be made again for it."""
    names = [
        quoted(one, "an expression")
        for one in (*source.scores, *source.by)
        if not (isinstance(one, str) or one.meta.is_column())
    ]
    said = f"{', '.join(names)} {'is' if len(names) == 1 else 'are'} computed by an expression."
    return f"{said} Compute the same before applying the policy." if names else ""


def columns(source: Source, cluster: Any, confidence: Confidence) -> str:
    if source.table.counts:
        return "From a counts table."
    options, said = source.options, f"Label {quoted(source.label, 'label')}"
    if options.pos_label is not None:
        said += f", where {quoted(str(options.pos_label), '')} is positive"
    if options.trials is not None:
        same = isinstance(options.trials, numbers.Number)
        among = options.trials if same else quoted(options.trials, "trials")
        said += f", the positives among {among} rows"
    kind = "Weights" if confidence.weights_are == "counts" else "Sampling weights"
    for name, column in (
        (kind, options.weight),
        ("Amounts", options.amount),
        ("Clusters", cluster),
    ):
        said += "" if column is None else f". {name} from {quoted(column, 'an expression')}"
    return f"{said}."
