"""Type aliases shared by every layer, and Polars imported on first use."""

from __future__ import annotations

import importlib
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypeVar

import numpy as np

__all__ = [
    "Array",
    "ClassScoreSource",
    "Data",
    "DataOrExpr",
    "Floats",
    "Folder",
    "IntoColumn",
    "IntoColumns",
    "IntoExpr",
    "IntoExprs",
    "Missing",
    "Number",
    "Value",
    "pl",
]


class _PolarsOnFirstUse:
    """A metric on NumPy arrays never needs Polars, and its import would slow start-up."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        value = getattr(importlib.import_module("polars"), name)
        setattr(self, name, value)
        return value


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _PolarsOnFirstUse()


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


class SparkColumn(Protocol):
    def isNull(self) -> Any: ...


Array: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]
Floats: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.float64]]
Data: TypeAlias = SupportsArray | list[Any] | tuple[Any, ...] | range
IntoExpr: TypeAlias = "str | pl.Expr"
IntoColumn: TypeAlias = "IntoExpr | SparkColumn"
IntoColumns: TypeAlias = "IntoColumn | Sequence[IntoColumn]"
IntoExprs: TypeAlias = "IntoExpr | Sequence[IntoExpr]"
DataOrExpr: TypeAlias = "Data | IntoExpr"
ClassScoreSource: TypeAlias = "DataOrExpr | Mapping[Any, DataOrExpr]"
Folder: TypeAlias = str | os.PathLike[str]
Missing: TypeAlias = Literal["raise", "drop"]
Number: TypeAlias = int | float
Value = TypeVar("Value", float, Floats)
