"""Numbers and findings in plain words."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from scoresweep.plot.style import shortened
from scoresweep.public import Comparison, Cutoff, MaxFBeta, Rule
from scoresweep.rules import Fixed

UNDEFINED = "n/a"


def _defined(form: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: UNDEFINED if value is None or value != value else form(value)


def count(value: float) -> str:
    if isinstance(value, int) or 1000 <= value < 1e15:
        return f"{value:,.0f}" if isinstance(value, float) else f"{value:,}"
    return f"{value:.4g}"


def percent(value: float) -> str:
    """A share that is neither none nor all is never rounded to one of them."""
    if 0 < value < 0.001:
        return f"{100 * value:.2g}%" if value >= 1e-6 else "<0.0001%"
    if 0.999 < value < 1:
        return f"{value:.3%}" if value < 0.99999 else ">99.999%"
    return f"{value:.1%}"


def rule_name(rule: Rule) -> str:
    if isinstance(rule, MaxFBeta):
        return f"best F{float(rule.beta):g}"
    return "as given" if isinstance(rule, Fixed) else shortened(repr(rule), 120)


def beats_majority(cutoff: Cutoff) -> bool:
    """From the counts, since two accuracies that differ can round to one float."""
    return cutoff.tp > cutoff.fp and cutoff.tn > cutoff.fn


def majority(cutoff: Cutoff) -> str:
    return "positive" if cutoff.tp + cutoff.fn > cutoff.fp + cutoff.tn else "negative"


def verdict(found: Comparison) -> str:
    if found.low != found.low:
        return "too few rows to tell"
    return "better" if found.low > 0 else "worse" if found.high < 0 else "no clear difference"


FILTERS: dict[str, Callable[..., Any]] = {
    "count": _defined(count),
    "percent": _defined(percent),
    "area": _defined(lambda value: f"{value:.3f}" if not 0 < value < 0.01 else f"{value:.2g}"),
    "signed": _defined(lambda value: f"{value:+.4f}"),
    "p_value": _defined(lambda value: f"{value:.2g}" if value >= 1e-4 else "<0.0001"),
    "in_full": _defined(repr),
    "name": lambda text: shortened(str(text), 80),
    "beats_majority": beats_majority,
    "majority": majority,
    "verdict": verdict,
}
