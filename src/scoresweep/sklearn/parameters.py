"""Checks on parameters, and the classes of error and warning that scikit-learn would use.

A program can name one of those classes only after importing it, so `sys.modules` has it whenever
it matters. Warnings open with scikit-learn's words, because programs filter on them.
"""

from __future__ import annotations

import numbers
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from scoresweep.errors import InputError, UndefinedMetricWarning, warn


class InvalidParameterError(InputError, TypeError):
    """A parameter has the wrong type or value."""


def warn_undefined(message: str) -> None:
    theirs = sys.modules.get("sklearn.exceptions")
    warn(message, getattr(theirs, "UndefinedMetricWarning", UndefinedMetricWarning))


def require(valid: object, name: str, value: Any, wanted: str) -> None:
    if not valid:
        theirs = sys.modules.get("sklearn.utils._param_validation")
        error = getattr(theirs, "InvalidParameterError", InvalidParameterError)
        raise error(f"The {name!r} parameter must be {wanted}, not {value!r:.200}.")


def is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def check_arrays(*, sparse: bool = False, optional: bool = False, **values: Any) -> None:
    for name, value in values.items():
        if type(value) is np.ndarray or (optional and value is None):
            continue
        listlike = any(hasattr(value, mark) for mark in ("__len__", "shape", "__array__"))
        valid = sparse if is_sparse(value) else listlike and not np.isscalar(value)
        require(valid, name, value, "array-like" + " or a sparse matrix" * sparse)


def check_option(name: str, value: Any, choices: Collection[str | None]) -> None:
    if not (isinstance(value, str | None) and value in choices):
        require(False, name, value, f"one of {', '.join(map(repr, choices))}")


def check_flag(name: str, value: Any) -> None:
    require(isinstance(value, bool | np.bool_), name, value, "True or False")


def check_pos_label(value: Any, optional: bool = True) -> None:
    valid = isinstance(value, numbers.Real | str | np.bool_) or (optional and value is None)
    require(valid, "pos_label", value, "a number, a string or a boolean")
