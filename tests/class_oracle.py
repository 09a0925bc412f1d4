"""Multiclass metrics the slow, obvious way. A row is (true, predicted, {class: score}, weight)."""

from fractions import Fraction
from itertools import permutations


def mean(pairs):
    """Of (value, weight); None if nothing has weight, or if a value that has weight is None."""
    pairs = [(value, Fraction(weight)) for value, weight in pairs if weight]
    if not pairs or any(value is None for value, _ in pairs):
        return None
    return sum(value * weight for value, weight in pairs) / sum(weight for _, weight in pairs)


def auc(rows):
    """Of (positive, score, weight)."""
    return mean(
        (Fraction(2 * (high > low) + (high == low), 2), one * other)
        for positive, high, one in rows
        for also, low, other in rows
        if positive and not also
    )


def average_precision(rows):
    if all(positive for positive, _, _ in rows):
        return None
    return mean(
        (mean((p, w) for p, s, w in rows if s >= score), weight)
        for positive, score, weight in rows
        if positive
    )


def rates(rows, label):
    precision = mean((y == label, w) for y, p, _, w in rows if p == label)
    recall = mean((p == label, w) for y, p, _, w in rows if y == label)
    f1 = mean((y == p, w * (1 + (y == p))) for y, p, _, w in rows if label in (y, p))
    return {"precision": precision, "recall": recall, "f1": f1}


def top_k(row, k):
    """Over every order of the classes that their scores allow."""
    y, _, scores, _ = row
    orders = [sorted(order, key=scores.get, reverse=True) for order in permutations(scores)]
    return mean((y in order[:k], 1) for order in orders)


def metrics(rows, labels):
    rows = [row for row in rows if row[3]]
    support = {c: sum(w for y, _, _, w in rows if y == c) for c in labels}
    found = {"accuracy": mean((y == p, w) for y, p, _, w in rows)}
    most = max(labels, key=support.get)
    found["majority_accuracy"] = mean((y == most, w) for y, _, _, w in rows)
    for rate in ("precision", "recall", "f1"):
        own = {c: rates(rows, c)[rate] for c in labels if rates(rows, c)[rate] is not None}
        own = {c: 0 for c in labels if support[c]} | own
        found[f"macro_{rate}"] = mean((value, 1) for value in own.values())
        found[f"weighted_{rate}"] = mean((value, support[c]) for c, value in own.items())
        found[f"micro_{rate}"] = found["accuracy"]
    found["balanced_accuracy"] = found["macro_recall"]

    rest = {c: [(y == c, s[c], w) for y, _, s, w in rows] for c in labels}
    for name, area in (("roc_auc", auc), ("average_precision", average_precision)):
        found[name] = mean((area(rest[c]), 1) for c in labels)
        found[f"weighted_{name}"] = mean((area(rest[c]), support[c]) for c in labels)
        found[f"micro_{name}"] = area([row for c in labels for row in rest[c]])
    pairs = {
        (a, b): auc([(y == a, s[a], w) for y, _, s, w in rows if y in (a, b)])
        for a, b in permutations(labels, 2)
        if support[a] and support[b]
    }
    found["ovo_roc_auc"] = mean((area, 1) for area in pairs.values())
    found["weighted_ovo_roc_auc"] = mean(
        (area, support[a] + support[b]) for (a, b), area in pairs.items()
    )
    for k in (1, 2, 3, 5, 10):
        found[f"top_{k}_accuracy"] = mean((top_k(row, k), row[3]) for row in rows)
    return found
