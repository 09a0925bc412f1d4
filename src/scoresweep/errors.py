"""What scoresweep raises and warns. Each takes one string, because Polars rebuilds them.

A message names an option with `option` and a row with `row`, which spell them as the caller would.
"""

import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# The command line's flag for each argument, while a command runs. Every thread sees it.
_flags: dict[str, str] = {}


class InputError(ValueError):
    """The data or an option cannot be used. The message gives the cause and the way out."""


class NoCutoffError(ValueError):
    """No threshold satisfies the rule. The message says what can be reached."""


class SpillError(OSError):
    """Temporary files for a larger-than-memory input could not be written."""


class UndefinedMetricWarning(UserWarning):
    """A value is undefined (one class, no rows, 0/0) and was returned as NaN."""


def option(name: str, value: object = ...) -> str:
    """An argument, with its value if one is given; on the command line, `--missing drop`.

    >>> option("pos_label"), option("missing", "drop")
    ('pos_label', 'missing="drop"')
    """
    if value is ...:
        return _flags.get(name, name)
    is_word = isinstance(value, str) and value.isidentifier()
    if name in _flags:
        return f"{_flags[name]} {value if is_word else repr(value)}"
    return f'{name}="{value}"' if is_word else f"{name}={value!r}"


def row(index: int) -> str:
    """Python counts rows from 0, and the command line from 1."""
    return f"data row {index + 1}" if _flags else f"row {index}"


@contextmanager
def spelling(flags: Mapping[str, str]) -> Iterator[None]:
    """Messages made within the block name these flags in place of Python's arguments."""
    _flags.update(flags)
    try:
        yield
    finally:
        _flags.clear()


def warn(message: str, category: type[Warning] = UndefinedMetricWarning) -> None:
    """Warn at the line of the user's code that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "scoresweep":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_undefined(what: str, needs: str) -> None:
    warn(f"{what} is undefined, so it is NaN: it needs {needs}.")
