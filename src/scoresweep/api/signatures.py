"""For type checkers: data in gives a value, and column names or expressions give an expression."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from scoresweep.aliases import Data, Floats, IntoExpr, pl
from scoresweep.cutoff import Cutoff
from scoresweep.metrics.metric import Metric
from scoresweep.rules import Rule
from scoresweep.uncertainty.intervals import Comparison

ClassScoreSource: TypeAlias = "Data | IntoExpr | Mapping[Any, Data | IntoExpr]"

Folder: TypeAlias = str | os.PathLike[str]


class SparkColumn(Protocol):
    def isNull(self) -> Any: ...


class SparkFrame(Protocol):
    def mapInArrow(self, func: Any, schema: Any) -> Any: ...


IntoColumn: TypeAlias = "IntoExpr | SparkColumn"
IntoColumns: TypeAlias = "IntoColumn | Sequence[IntoColumn]"
Metrics: TypeAlias = str | Metric | Sequence[str | Metric]
_OneRule: TypeAlias = "Rule | Cutoff | float | pl.DataFrame"
Rules: TypeAlias = "_OneRule | Sequence[_OneRule]"

Options = ParamSpec("Options")
Value = TypeVar("Value")
Value_co = TypeVar("Value_co", covariant=True)


class OnScores(Protocol[Options, Value_co]):
    @overload
    def __call__(
        self, y: IntoExpr, score: Any, *args: Options.args, **kwargs: Options.kwargs
    ) -> pl.Expr: ...
    @overload
    def __call__(
        self, y: Data, score: Data, *args: Options.args, **kwargs: Options.kwargs
    ) -> Value_co: ...


class OnClassScores(Protocol[Options]):
    @overload
    def __call__(
        self, y: Data, score: ClassScoreSource, *, average: None, **options: Any
    ) -> Floats: ...
    @overload
    def __call__(
        self, y: IntoExpr, score: Any, *args: Options.args, **kwargs: Options.kwargs
    ) -> pl.Expr: ...
    @overload
    def __call__(
        self, y: Data, score: ClassScoreSource, *args: Options.args, **kwargs: Options.kwargs
    ) -> float: ...


class OnPredictions(Protocol[Options, Value_co]):
    @overload
    def __call__(
        self, y: IntoExpr, predicted: IntoExpr, *args: Options.args, **kwargs: Options.kwargs
    ) -> pl.Expr: ...
    @overload
    def __call__(
        self, y: Data, predicted: Data, *args: Options.args, **kwargs: Options.kwargs
    ) -> Value_co: ...


class OnTables(Protocol[Options]):
    @overload
    def __call__(self, data: SparkFrame, *args: Options.args, **kwargs: Options.kwargs) -> Any: ...
    @overload
    def __call__(
        self, data: object = ..., *args: Options.args, **kwargs: Options.kwargs
    ) -> pl.DataFrame: ...


class OnTwoModels(Protocol):
    @overload
    def __call__(self, data: SparkFrame, *columns: IntoColumn, **options: Any) -> Any: ...
    @overload
    def __call__(
        self, data: object, label: IntoExpr, score_a: IntoExpr, score_b: IntoExpr, **options: Any
    ) -> pl.DataFrame: ...
    @overload
    def __call__(self, y: Data, score_a: Data, score_b: Data, **options: Any) -> Comparison: ...


def on_scores(
    function: Callable[Concatenate[Any, Any, Options], Value | pl.Expr],
) -> OnScores[Options, Value]:
    """Changes only the declared type: the function itself is returned."""
    return cast("OnScores[Options, Value]", function)


def on_class_scores(
    function: Callable[Concatenate[Any, Any, Options], object],
) -> OnClassScores[Options]:
    return cast("OnClassScores[Options]", function)


def on_predictions(
    function: Callable[Concatenate[Any, Any, Options], Value | pl.Expr],
) -> OnPredictions[Options, Value]:
    return cast("OnPredictions[Options, Value]", function)


def on_tables(function: Callable[Concatenate[Any, Options], object]) -> OnTables[Options]:
    return cast("OnTables[Options]", function)


def on_two_models(function: Callable[..., object]) -> OnTwoModels:
    return cast(OnTwoModels, function)


def changed(function: Any, **options: Any) -> dict[str, Any]:
    """The options that differ from the function's defaults, as each task takes only some."""
    defaults = function.__kwdefaults__
    return {
        name: value
        for name, value in options.items()
        if type(value) is not type(defaults[name]) or value != defaults[name]
    }
