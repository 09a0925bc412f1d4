"""The forms of a call: data gives a value, and column names or expressions give an expression.

Each `on_` decorator tells type checkers so, and applies `with_options`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from scoresweep.aliases import ClassScoreSource as ClassScoreSource
from scoresweep.aliases import Data, Floats, IntoExpr, pl
from scoresweep.aliases import Folder as Folder
from scoresweep.aliases import IntoColumn as IntoColumn
from scoresweep.aliases import IntoColumns as IntoColumns
from scoresweep.cutoff import Cutoff
from scoresweep.metrics.metric import Metric
from scoresweep.query.options import PublicFunction, with_options
from scoresweep.rules import Rule
from scoresweep.uncertainty.intervals import Comparison


class SparkFrame(Protocol):
    def mapInArrow(self, func: Any, schema: Any) -> Any: ...


Metrics: TypeAlias = str | Metric | Sequence[str | Metric]
_OneRule: TypeAlias = "Rule | Cutoff | float | pl.DataFrame"
Rules: TypeAlias = "_OneRule | Sequence[_OneRule]"

Parameters = ParamSpec("Parameters")
Measured = TypeVar("Measured")
Measured_co = TypeVar("Measured_co", covariant=True)


class OnScores(Protocol[Parameters, Measured_co]):
    @overload
    def __call__(
        self, y: Any, score: Data, *args: Any, axis: int | Sequence[int], **options: Any
    ) -> Floats: ...
    @overload
    def __call__(
        self, y: IntoExpr, score: Any, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> pl.Expr: ...
    @overload
    def __call__(
        self, y: Data, score: Data, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Measured_co: ...


class OnLists(Protocol[Parameters]):
    @overload
    def __call__(
        self, y: Any, score: Data, *args: Any, axis: int | Sequence[int], **options: Any
    ) -> Floats: ...
    @overload
    def __call__(
        self, y: IntoExpr, score: Any, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> pl.Expr: ...
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, y: Data, score: Data, k: Sequence[int], **options: Any
    ) -> Floats: ...
    @overload
    def __call__(
        self, y: Data, score: Data, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> float: ...


class OnClassScores(Protocol[Parameters]):
    @overload
    def __call__(
        self, y: Any, score: Data, *args: Any, axis: int | Sequence[int], **options: Any
    ) -> Floats: ...
    @overload
    def __call__(
        self, y: Data, score: ClassScoreSource, *, average: None, **options: Any
    ) -> Floats: ...
    @overload
    def __call__(
        self, y: IntoExpr, score: Any, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> pl.Expr: ...
    @overload
    def __call__(
        self, y: Data, score: ClassScoreSource, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> float: ...


class OnPredictions(Protocol[Parameters, Measured_co]):
    @overload
    def __call__(
        self, y: Any, predicted: Data, *args: Any, axis: int | Sequence[int], **options: Any
    ) -> Floats: ...
    @overload
    def __call__(
        self, y: IntoExpr, predicted: IntoExpr, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> pl.Expr: ...
    @overload
    def __call__(
        self, y: Data, predicted: Data, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Measured_co: ...


class OnTables(Protocol[Parameters]):
    @overload
    def __call__(
        self, data: SparkFrame, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Any: ...
    @overload
    def __call__(
        self, data: object = ..., *args: Parameters.args, **kwargs: Parameters.kwargs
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
    function: Callable[Concatenate[Any, Any, Parameters], Measured | pl.Expr],
) -> OnScores[Parameters, Measured]:
    return cast("OnScores[Parameters, Measured]", with_options(function))


def on_lists(function: Callable[Concatenate[Any, Any, Parameters], object]) -> OnLists[Parameters]:
    return cast("OnLists[Parameters]", with_options(function))


def on_class_scores(
    function: Callable[Concatenate[Any, Any, Parameters], object],
) -> OnClassScores[Parameters]:
    return cast("OnClassScores[Parameters]", with_options(function))


def on_predictions(
    function: Callable[Concatenate[Any, Any, Parameters], Measured | pl.Expr],
) -> OnPredictions[Parameters, Measured]:
    return cast("OnPredictions[Parameters, Measured]", with_options(function))


def on_tables(function: Callable[Concatenate[Any, Parameters], object]) -> OnTables[Parameters]:
    return cast("OnTables[Parameters]", with_options(function))


def on_two_models(function: Callable[..., object]) -> OnTwoModels:
    return cast(OnTwoModels, table_or_data("score_a", "score_b")(with_options(function)))


def table_or_data(*scores: str) -> Callable[[PublicFunction], PublicFunction]:
    """For a function of `(data, label, *scores)` that also takes `(y, *scores)` as data.

    Such a function reads its columns in order, skipping those left out. So it is a TypeError if
    one that is passed by name would be read as another. `predicted` is a name for the first score.
    """
    places = {"data": -1, "y": 0, "label": 0, "predicted": 1}
    places |= {name: place for place, name in enumerate(scores, 1)}

    def decorate(function: PublicFunction) -> PublicFunction:
        @functools.wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            named = [name for name in keywords if name in places and keywords[name] is not None]
            unnamed = sum(one is not None for one in arguments[: len(scores) + 2])
            on_data = "y" in named or unnamed + len(named) == len(scores) + 1
            first = 0 if on_data and "data" not in named else -1
            taken = set(range(first, first + unnamed))
            for name in named:
                if places[name] in taken:
                    raise TypeError(
                        f"{function.__name__}() got multiple values for argument {name!r}. The "
                        "true labels come first: pass the columns in order, or name them all."
                    )
                taken.add(places[name])
            if on_data and "data" in named and 0 in taken:
                raise TypeError(f"{function.__name__}() takes a table as data. Pass labels as y.")
            return function(*arguments, **keywords)

        return cast(PublicFunction, checked)

    return decorate


def changed(function: Any, **options: Any) -> dict[str, Any]:
    """The options that differ from the function's defaults, as each task takes only some."""
    defaults = function.__wrapped__.__kwdefaults__
    return {
        name: value
        for name, value in options.items()
        if type(value) is not type(defaults[name]) or value != defaults[name]
    }
