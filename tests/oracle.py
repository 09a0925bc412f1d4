"""Slow, obvious answers in exact arithmetic. This file does not import the package.

A rule is a tuple: ("fbeta", beta), ("cost", fp, fn), ("rows", n), ("share", s), ("fixed", t),
("prevalence",), ("max", metric, at_least, at_most) or ("prices", prices, at_least, at_most).
Undefined values are None.
"""

import math
from fractions import Fraction
from itertools import pairwise, product
from typing import NamedTuple


class Row(NamedTuple):
    positive: bool
    score: float
    weight: Fraction
    amount: Fraction = Fraction(0)


class Point(NamedTuple):
    threshold: float | None  # None flags nothing
    tp: Fraction
    fp: Fraction
    fn: Fraction
    tn: Fraction


def as_written(number):
    """0.1 as one tenth, which is what its writer meant."""
    return Fraction(str(number))


def rows_of(y, score, weight=None, amount=None):
    weight = [1] * len(y) if weight is None else weight
    rows = zip(y, score, weight, [0] * len(y) if amount is None else amount, strict=True)
    return [Row(label == 1, s, as_written(w), as_written(a)) for label, s, w, a in rows if w != 0]


def count_at(rows, threshold):
    counts = {(True, True): 0, (False, True): 0, (True, False): 0, (False, False): 0}
    for row in rows:
        counts[row.positive, threshold is not None and row.score >= threshold] += row.weight
    return Point(threshold, *map(Fraction, counts.values()))


def points(rows):
    return [count_at(rows, t) for t in sorted({row.score for row in rows}, reverse=True)]


def ratio(top, bottom):
    return Fraction(top) / bottom if bottom else None


def confusion_metric(name, point):
    _, tp, fp, fn, tn = point
    recall, fpr, total = ratio(tp, tp + fn), ratio(fp, fp + tn), tp + fp + fn + tn
    youden = None if None in (recall, fpr) else recall - fpr
    margins = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
    covariance = tp * tn - fp * fn
    sign = -1 if covariance < 0 else 1
    by_chance = (tp + fp) * (tp + fn) + (tn + fp) * (tn + fn)
    return {
        "accuracy": ratio(tp + tn, total),
        "precision": ratio(tp, tp + fp),
        "recall": recall,
        "fpr": fpr,
        "fnr": ratio(fn, tp + fn),
        "specificity": ratio(tn, fp + tn),
        "npv": ratio(tn, tn + fn),
        "flag_rate": ratio(tp + fp, total),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "balanced_accuracy": None if youden is None else (youden + 1) / 2,
        "youden": youden,
        "mcc": sign * math.sqrt(covariance**2 / margins) if margins else None,
        "kappa": ratio((tp + tn) * total - by_chance, total**2 - by_chance),
        "jaccard": ratio(tp, tp + fp + fn),
        "majority_accuracy": ratio(max(tp + fn, fp + tn), total),
        **{"tp": tp, "fp": fp, "fn": fn, "tn": tn, "flagged": tp + fp},
    }[name]


def measure(name, point, rows):
    """A confusion metric, a count, or the same of the amounts."""
    if "amount" in name:
        money = [row._replace(weight=row.weight * row.amount) for row in rows]
        name, point = name.replace("amount", "").strip("_"), count_at(money, point.threshold)
    return confusion_metric(name, point)


def has_both_classes(rows):
    return len({row.positive for row in rows}) == 2


def wins(positive, negative):
    return Fraction((positive.score > negative.score) + (positive.score >= negative.score), 2)


def ranking_metrics(rows):
    if not has_both_classes(rows):
        return dict.fromkeys(["roc_auc", "average_precision", "pr_auc", "ks", "gini"])
    pairs = [(p, n) for p in rows if p.positive for n in rows if not n.positive]
    auc = sum(p.weight * n.weight * wins(p, n) for p, n in pairs)
    auc /= sum(p.weight * n.weight for p, n in pairs)
    curve = points(rows)
    pr = [(confusion_metric("recall", p), confusion_metric("precision", p)) for p in curve]
    steps = list(pairwise([(0, pr[0][1]), *pr]))
    return {
        "roc_auc": auc,
        "average_precision": sum((r1 - r0) * p1 for (r0, _), (r1, p1) in steps),
        "pr_auc": sum((r1 - r0) * (p0 + p1) / 2 for (r0, p0), (r1, p1) in steps),
        "ks": max(abs(confusion_metric("youden", p)) for p in curve),
        "gini": 2 * auc - 1,
    }


def partial_auc(rows, max_fpr):
    if not has_both_classes(rows):
        return None
    limit, area = as_written(max_fpr), 0
    roc = [(confusion_metric("fpr", p), confusion_metric("recall", p)) for p in points(rows)]
    for (x0, y0), (x1, y1) in pairwise([(0, 0), *roc]):
        if x0 < min(x1, limit):
            x = min(x1, limit)
            area += (x - x0) * (y0 + (y1 - y0) * (x - x0) / (x1 - x0) / 2)
    return (1 + (area - limit**2 / 2) / (limit - limit**2 / 2)) / 2


def delong_variance(rows, other_scores=None, counts=False):
    """Of the AUC, or of its difference from the AUC of `other_scores`."""

    def placements(rows):
        found = []
        for row in rows:
            rivals = [rival for rival in rows if rival.positive != row.positive]
            won = sum(r.weight * (wins(row, r) if row.positive else wins(r, row)) for r in rivals)
            found.append(won / sum(rival.weight for rival in rivals))
        return found

    values = placements(rows)
    if other_scores is not None:
        others = placements([r._replace(score=s) for r, s in zip(rows, other_scores, strict=True)])
        values = [a - b for a, b in zip(values, others, strict=True)]
    variance = 0
    for side in (True, False):
        own = [(r.weight, v) for r, v in zip(rows, values, strict=True) if r.positive == side]
        total, power = sum(w for w, _ in own), 1 if counts else 2
        mean, squares = sum(w * v for w, v in own) / total, sum(w**power for w, _ in own)
        if total**2 <= Fraction(3, 2) * squares:
            return None
        variance += sum(w**power * (v - mean) ** 2 for w, v in own) / (total**2 - squares)
    return variance


def merit(rule, point, rows=()):
    kind, *options = rule
    _, tp, fp, fn, _ = point
    if kind == "fbeta":
        square = as_written(options[0]) ** 2
        return ratio((1 + square) * tp, (1 + square) * tp + square * fn + fp)
    if kind == "cost":
        return -as_written(options[0]) * fp - as_written(options[1]) * fn
    if kind in ("rows", "share"):
        spent = tp + fp if kind == "rows" else confusion_metric("flag_rate", point)
        return spent if spent <= as_written(options[0]) else None
    metric, at_least, at_most = options
    for bounds, sign in ((at_least, 1), (at_most, -1)):
        for name, limit in bounds.items():
            value = measure(name, point, rows)
            bound = limit if isinstance(value, float) else as_written(limit)
            if value is None or sign * value < sign * bound:
                return None
    if kind == "prices":
        return -sum(as_written(price) * measure(n, point, rows) for n, price in metric.items())
    return measure(metric, point, rows)


def candidates(rows):
    found = points(rows)
    if found[0].threshold not in (math.inf, 2**63 - 1, 2**64 - 1):
        found.insert(0, count_at(rows, None))
    return found


def best(rows, rule):
    """The chosen point and the rule's value; None if there is none."""
    not_a_rate = ("accuracy", "tp", "fp", "fn", "tn", "flagged")
    rate = rule[0] == "max" and rule[1] not in not_a_rate and "amount" not in rule[1]
    if not rows or ((rate or rule[0] == "fbeta") and not has_both_classes(rows)):
        return None
    rated = [(p, value) for p in candidates(rows) if (value := merit(rule, p, rows)) is not None]
    if not rated:
        return None
    point, value = max(rated, key=lambda pair: pair[1])  # the first of equals is the highest
    return point, -value if rule[0] in ("cost", "prices") else value


def most_within_budget(groups, budget, name):
    """The most of a measure that any thresholds for the groups give; None if all flag too many."""
    choices = [[(p.tp + p.fp, measure(name, p, rows)) for p in candidates(rows)] for rows in groups]
    totals = ((sum(c for c, _ in each), sum(g for _, g in each)) for each in product(*choices))
    return max((gain for spent, gain in totals if spent <= budget), default=None)


def mean(rows, loss):
    return ratio(sum(row.weight * Fraction(loss(row)) for row in rows), sum(r.weight for r in rows))


def probability_metrics(rows):
    def surprise(row):
        chance = row.score if row.positive else 1 - row.score
        return -math.log(min(max(chance, 2**-52), 1 - 2**-52))

    gaps = {}
    for row in rows:
        place = sum(row.score > edge / 10 for edge in range(1, 10))
        gaps[place] = gaps.get(place, 0) + row.weight * (Fraction(row.score) - row.positive)
    return {
        "log_loss": mean(rows, surprise),
        "brier": mean(rows, lambda row: (Fraction(row.score) - row.positive) ** 2),
        "calibration_error": ratio(sum(map(abs, gaps.values())), sum(r.weight for r in rows)),
    }


def regression_metrics(y, predicted, weight=None):
    weight = [1] * len(y) if weight is None else weight
    rows = zip(y, predicted, weight, strict=True)
    rows = [(Fraction(a), Fraction(b), as_written(w)) for a, b, w in rows]
    total = sum(w for _, _, w in rows)
    if not total:
        return dict.fromkeys(["mae", "mse", "rmse", "r2"])
    centre = sum(w * a for a, _, w in rows) / total
    squared = sum(w * (a - b) ** 2 for a, b, w in rows)
    scatter = sum(w * (a - centre) ** 2 for a, _, w in rows)
    return {
        "mae": sum(w * abs(a - b) for a, b, w in rows) / total,
        "mse": squared / total,
        "rmse": math.sqrt(squared / total),
        "r2": 1 - squared / scatter if scatter else None,
    }


def equal_mass_bins(rows, bins):
    """(bin from 1, the point at its end, its weight) for each bin with rows, from the top."""
    found, earlier, total = {}, 0, sum(row.weight for row in rows)
    for point in points(rows):
        mass = point.tp + point.fp - earlier
        slot = math.floor(earlier * bins / total) + 1, mass * bins > total
        found[slot] = point, found.get(slot, (None, 0))[1] + mass
        earlier += mass
    numbered, number = [], 0
    for later, ((place, _), rest) in zip(reversed(range(len(found))), found.items(), strict=True):
        number = max(number + 1, min(place, bins - later))
        numbered.append((number, *rest))
    return numbered
