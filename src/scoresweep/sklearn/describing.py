"""The parameters that the drop-in's functions share, each described once."""

import inspect
from collections.abc import Callable

from scoresweep.query.options import PublicFunction

_TEXTS = {
    "y_true": "The true labels. For a multilabel target, a matrix of 0 and 1.",
    "y_pred": "The predicted labels, in the form of `y_true`.",
    "y_score": "The scores: higher means more likely positive.",
    "y_proba": "The probabilities of the positive class, or a column of them for each class.",
    "sample_weight": "The weight of each row, which must not be negative.",
    "labels": "The classes to include, in order. By default all of them, sorted.",
    "pos_label": "The label of the positive class, for a binary target.",
    "beta": "How many times more recall matters than precision.",
    "average": """None gives each class's own value. "macro" is their mean, and "weighted" their
    mean by true rows. "micro" pools the classes, and "samples" averages over the rows of a
    multilabel target. For precision, recall and F-scores, "binary" takes `pos_label` alone.""",
    "zero_division": 'The result for 0/0: 0, 1 or NaN. "warn" gives 0 with a warning.',
    "drop_intermediate": "Leave out thresholds that would not show on a plot of the curve.",
}


def with_parameters(**own: str) -> Callable[[PublicFunction], PublicFunction]:
    """Add Parameters to the docstring: the shared texts, or those in `own`."""

    def describe(function: PublicFunction) -> PublicFunction:
        section = "Parameters\n----------\n"
        for name, one in inspect.signature(function).parameters.items():
            default = "optional" if one.default is None else f"default {one.default!r}"
            heading = name if one.default is one.empty else f"{name} : {default}"
            section += f"{heading}\n    {own.get(name) or _TEXTS[name]}\n"
        text = inspect.cleandoc(function.__doc__ or "")
        function.__doc__ = text.replace("\nReturns\n", f"\n{section}\nReturns\n")
        return function

    return describe
