"""scikit-learn's classification report, as text or as a dict."""

from __future__ import annotations

import numbers
from typing import Any

from scoresweep.errors import InputError, warn
from scoresweep.sklearn import parameters
from scoresweep.sklearn.counts import Indicators, read_labels, read_pair
from scoresweep.sklearn.describing import with_parameters
from scoresweep.sklearn.rates import RateOptions, support_of

_COLUMNS = "precision", "recall", "f1-score", "support"


@with_parameters(
    target_names="The name to show for each class.",
    digits="How many decimals to print.",
    output_dict="Return a dict of unrounded values, not text.",
)
def classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    target_names: Any = None,
    sample_weight: Any = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: Any = "warn",
) -> Any:
    """Precision, recall, F1 and support of each label, and their averages.

    Returns
    -------
    str or dict

    Examples
    --------
    >>> classification_report([0, 1, 1], [0, 1, 0], output_dict=True)["1"]["recall"]
    0.5
    """
    parameters.check_arrays(labels=labels, target_names=target_names, optional=True)
    parameters.check_flag("output_dict", output_dict)
    valid = isinstance(digits, numbers.Integral) and digits >= 0
    parameters.require(valid, "digits", digits, "a whole number of at least 0")
    each = RateOptions(None, zero_division)
    pair = read_pair(y_true, y_pred, sample_weight)
    listed = read_labels(labels, pair.classes)
    names = [str(label) for label in (pair.classes if listed is None else listed)]
    if target_names is not None:
        if len(target_names) != len(names):
            mismatch = f"{len(names)}, does not match size of target_names, {len(target_names)}"
            if listed is None:
                raise InputError(f"Number of classes, {mismatch}. Pass labels too.")
            warn(f"labels size, {mismatch}", UserWarning)
        names = target_names

    counts = pair.by_label(listed)
    support = support_of(pair, counts)
    rows = list(zip(names, *each.rates(counts), support, strict=False))
    averages = {
        f"{average} avg": RateOptions(average, zero_division).rates(counts)
        for average in ("micro", "macro", "weighted")
    }
    if isinstance(pair, Indicators):
        by_sample = pair.by_sample(listed)
        averages["samples avg"] = RateOptions("samples", zero_division).rates(
            by_sample, pair.weights
        )
    elif listed is None or set(listed.tolist()) >= set(pair.classes.tolist()):
        averages = {"accuracy": averages.pop("micro avg"), **averages}
    totals = [(name, *rates, support.sum()) for name, rates in averages.items()]
    if not output_dict:
        return _text(rows, totals, int(digits))
    found: dict[Any, Any] = {
        name: dict(zip(_COLUMNS, map(float, values), strict=True))
        for name, *values in [*rows, *totals]
    }
    if "accuracy" in averages:
        found["accuracy"] = found["accuracy"]["precision"]
    return found


def _text(rows: list[Any], totals: list[Any], digits: int) -> str:
    width = max(digits, *(len(row[0]) for row in [*rows, *totals]))

    def line(name: str, *cells: Any) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def block(rows: list[Any], accuracy_alone: bool) -> str:
        lines = []
        for name, *rates, support in rows:
            cells = [f"{rate:.{digits}f}" for rate in rates]
            if accuracy_alone and name == "accuracy":
                cells[:2] = "", ""
            lines.append(line(name, *cells, support))
        return "".join(lines)

    return "\n".join([line("", *_COLUMNS), block(rows, False), block(totals, True)])
