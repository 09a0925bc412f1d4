"""What scoresweep raises and warns. Each takes one string, because Polars rebuilds them."""

import sys
import warnings


class InputError(ValueError):
    """The data or an option cannot be used. The message gives the cause and the way out."""


class NoCutoffError(ValueError):
    """No threshold satisfies the rule. The message says what can be reached."""


class SpillError(OSError):
    """Temporary files for a larger-than-memory input could not be written."""


class UndefinedMetricWarning(UserWarning):
    """A value is undefined (one class, no rows, 0/0) and was returned as NaN."""


def warn(message: str, category: type[Warning] = UndefinedMetricWarning) -> None:
    """Warn at the line of the user's code that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "scoresweep":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
