"""The forms of a call: data gives a value, and column names or expressions give an expression.

Each `on_` decorator tells type checkers so, and applies `with_options`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from scoresweep.aliases import Data, Floats, IntoExpr, pl
from scoresweep.aliases import Folder as Folder
from scoresweep.aliases import IntoColumn as IntoColumn
from scoresweep.cutoff import Cutoff
from scoresweep.metrics.metric import Metric
from scoresweep.query.options import Function, with_options
from scoresweep.rules import Rule
from scoresweep.uncertainty.intervals import Comparison

ClassScoreSource: TypeAlias = "Data | IntoExpr | Mapping[Any, Data | IntoExpr]"


class SparkFrame(Protocol):
    def mapInArrow(self, func: Any, schema: Any) -> Any: ...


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
        self, y: Any, score: Data, *args: Any, axis: int | Sequence[int], **options: Any
    ) -> Floats: ...
    @overload
    def __call__(
        self, y: IntoExpr, score: Any, *args: Options.args, **kwargs: Options.kwargs
    ) -> pl.Expr: ...
    @overload
    def __call__(
        self, y: Data, score: Data, *args: Options.args, **kwargs: Options.kwargs
    ) -> Value_co: ...


class OnLists(Protocol[Options]):
    @overload
    def __call__(
        self, y: Any, score: Data, *args: Any, axis: int | Sequence[int], **options: Any
    ) -> Floats: ...
    @overload
    def __call__(
        self, y: IntoExpr, score: Any, *args: Options.args, **kwargs: Options.kwargs
    ) -> pl.Expr: ...
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, y: Data, score: Data, k: Sequence[int], **options: Any
    ) -> Floats: ...
    @overload
    def __call__(
        self, y: Data, score: Data, *args: Options.args, **kwargs: Options.kwargs
    ) -> float: ...


class OnClassScores(Protocol[Options]):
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
        self, y: IntoExpr, score: Any, *args: Options.args, **kwargs: Options.kwargs
    ) -> pl.Expr: ...
    @overload
    def __call__(
        self, y: Data, score: ClassScoreSource, *args: Options.args, **kwargs: Options.kwargs
    ) -> float: ...


class OnPredictions(Protocol[Options, Value_co]):
    @overload
    def __call__(
        self, y: Any, predicted: Data, *args: Any, axis: int | Sequence[int], **options: Any
    ) -> Floats: ...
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
    return cast("OnScores[Options, Value]", with_options(function))


def on_lists(function: Callable[Concatenate[Any, Any, Options], object]) -> OnLists[Options]:
    return cast("OnLists[Options]", with_options(function))


def on_class_scores(
    function: Callable[Concatenate[Any, Any, Options], object],
) -> OnClassScores[Options]:
    return cast("OnClassScores[Options]", with_options(function))


def on_predictions(
    function: Callable[Concatenate[Any, Any, Options], Value | pl.Expr],
) -> OnPredictions[Options, Value]:
    return cast("OnPredictions[Options, Value]", with_options(function))


def on_tables(function: Callable[Concatenate[Any, Options], object]) -> OnTables[Options]:
    return cast("OnTables[Options]", with_options(function))


def on_two_models(function: Callable[..., object]) -> OnTwoModels:
    return cast(OnTwoModels, table_or_data("score_a", "score_b")(with_options(function)))


def table_or_data(*scores: str) -> Callable[[Function], Function]:
    """For a function of `(data, label, *scores)` that also takes `(y, *scores)` as data.

    Such a function reads its columns in order, skipping those left out. So it is a TypeError if
    one that is passed by name would be read as another. `predicted` is a name for the first score.
    """
    places = {"data": -1, "y": 0, "label": 0, "predicted": 1}
    places |= {name: place for place, name in enumerate(scores, 1)}

    def decorate(function: Function) -> Function:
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

        return cast(Function, checked)

    return decorate


def changed(function: Any, **options: Any) -> dict[str, Any]:
    """The options that differ from the function's defaults, as each task takes only some."""
    defaults = function.__wrapped__.__kwdefaults__
    return {
        name: value
        for name, value in options.items()
        if type(value) is not type(defaults[name]) or value != defaults[name]
    }
