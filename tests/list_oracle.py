"""Slow, obvious answers for lists and for the launch metrics. It does not import the package."""

import math
from fractions import Fraction
from itertools import groupby, pairwise, permutations, product

import oracle

AT_K = ["ndcg", "reciprocal_rank", "hit_rate"]
AT_K += ["precision_at_k", "recall_at_k", "average_precision_at_k"]


def orders(values, scores):
    """The values from the highest score down, in every order of the ties."""
    ranked = sorted(zip(scores, values, strict=True), key=lambda pair: -pair[0])
    ties = [[value for _, value in tie] for _, tie in groupby(ranked, key=lambda pair: pair[0])]
    return [[v for tie in order for v in tie] for order in product(*map(permutations, ties))]


def mean_over_orders(metric, values, scores):
    found = [metric(order) for order in orders(values, scores)]
    return None if None in found else sum(found) / len(found)


def dcg(gains, k=None):
    return sum(gain / math.log2(place + 2) for place, gain in enumerate(gains[:k]))


def ndcg(gains, k=None):
    return dcg(gains, k) / dcg(sorted(gains, reverse=True), k) if any(gains) else None


def reciprocal_rank(labels):
    return Fraction(1, labels.index(1) + 1) if 1 in labels else None


def at_k(grades, k, unranked=()):
    """As trec_eval defines them, but for the average precision, which divides by at most k."""
    hits = [int(grade > 0) for grade in grades[:k]]
    relevant = sum(grade > 0 for grade in [*grades, *unranked])
    precisions = sum(Fraction(hit * sum(hits[:at]), at) for at, hit in enumerate(hits, 1))
    found = dict.fromkeys(AT_K) | {"precision_at_k": Fraction(sum(hits), k)}
    if relevant:
        found |= {
            "ndcg": dcg(grades, k) / dcg(sorted([*grades, *unranked], reverse=True), k),
            "reciprocal_rank": reciprocal_rank(hits) or 0,
            "recall_at_k": Fraction(sum(hits), relevant),
            "average_precision_at_k": precisions / min(k, relevant),
            "hit_rate": int(any(hits)),
        }
    return found


def equal_error_rate(rows):
    points = [oracle.count_at(rows, None), *oracle.points(rows)]
    errors = [[oracle.confusion_metric(name, p) for name in ("fpr", "fnr")] for p in points]
    for (fpr, fnr), (next_fpr, next_fnr) in pairwise(errors if None not in errors[0] else []):
        if next_fpr >= next_fnr:
            return fpr + (next_fpr - fpr) * (fnr - fpr) / ((fnr - fpr) + (next_fpr - next_fnr))
    return None


def _of_copies(rows):
    """NDCG and the reciprocal rank, where ties are too large to list their orders."""
    places, rank = [], None
    for score in sorted({row.score for row in rows}, reverse=True):
        size = int(sum(row.weight for row in rows if row.score == score))
        found = int(sum(row.weight for row in rows if row.score == score and row.positive))
        if found and rank is None:
            ways = [math.comb(size - 1 - at, found - 1) for at in range(size)]
            rank = sum(Fraction(n, len(places) + at + 1) for at, n in enumerate(ways)) / sum(ways)
        places += [Fraction(found, size)] * size
    ideal = dcg([1] * int(sum(places)))
    return {"ndcg": dcg(places) / ideal if ideal else None, "reciprocal_rank": rank}


def launch_metrics(rows):
    rate = oracle.mean(rows, lambda row: row.positive)
    mean = oracle.mean(rows, lambda row: Fraction(row.score))
    found = {"mean_score": mean, "calibration_ratio": mean / rate if rate else None}
    found["normalized_entropy"] = None
    if rate and rate < 1:
        entropy = -rate * math.log(rate) - (1 - rate) * math.log(1 - rate)
        found["normalized_entropy"] = oracle.probability_metrics(rows)["log_loss"] / entropy
    return found | {"equal_error_rate": equal_error_rate(rows)} | _of_copies(rows)


def mean_losses(rows):
    """With their default options, of errors that are at most 1."""
    losses = {
        "mape": lambda y, p: abs(y - p) / max(y, 2**-52),
        "msle": lambda y, p: (math.log1p(y) - math.log1p(p)) ** 2,
        "pinball": lambda y, p: abs(y - p) / 2,
        "huber": lambda y, p: (y - p) ** 2 / 2,
        "tweedie": lambda y, p: (y - p) ** 2,
    }
    return {
        name: oracle.mean(rows, lambda row, loss=loss: Fraction(loss(row.positive, row.score)))
        for name, loss in losses.items()
    }
