"""The options that many functions share, each declared and described once.

A function takes a family of them as `**options: Unpack[Family]`, which type checkers and editors
read. `with_options` then shows each one in `help()` and refuses any other. To add an option, add
it to a class here and to `RowOptions`.
"""

from __future__ import annotations

import functools
import inspect
import linecache
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypedDict, TypeVar, cast

from scoresweep.aliases import Data, Folder, IntoColumn, Missing
from scoresweep.inputs.score_type import Direction
from scoresweep.query.plan import RowOptions

PublicFunction = TypeVar("PublicFunction", bound=Callable[..., Any])


class Weights(TypedDict, total=False):
    weight: Data | IntoColumn | None
    """A column with the weight of each row, as scikit-learn's `sample_weight`. A row of weight 2
    counts as two rows, and a row of weight 0 is left out."""
    missing: Missing
    """What to do about a null or NaN in any column: "raise" an error, or "drop" the row."""


class Trials(TypedDict, total=False):
    trials: Data | IntoColumn | float | None
    """A column, or one number. Each row then stands for this many, and any label is the number of
    positives among them, such as clicks among impressions. `trials=1` takes soft labels."""


class Amounts(TypedDict, total=False):
    amount: Data | IntoColumn | None
    """A column with the money at stake in each row. It changes no count, and adds sums such as
    `tp_amount` to the result."""


class Directed(TypedDict, total=False):
    direction: Direction
    """Which scores mean positive: "higher", or "lower" as on a credit scorecard."""


class Following(TypedDict, total=False):
    direction: Direction | None
    """Which scores mean positive: "higher", or "lower" as on a credit scorecard. By default it is
    that of the threshold or sweep that you pass, or else "higher"."""


class MemoryOptions(TypedDict, total=False):
    memory_limit: int | str | None
    """The memory for the rows of a LazyFrame, a stream or a Spark task: bytes, or text such as
    "4GiB". What does not fit goes to temporary files."""
    spill_dir: Folder | None
    """The folder for those files. By default it is the system's temporary folder."""


class _Ignoring(TypedDict, total=False):
    ignore: Any
    """Rows with this label are left out, as 255 in a mask or -100 in a padded batch."""


class _Positive(TypedDict, total=False):
    pos_label: Any
    """The label of the positive class. Booleans, {0, 1} and {-1, 1} need none."""


class Axes(TypedDict, total=False):
    axis: int | Sequence[int] | None
    """For arrays of any shape: the axes to pool, as in NumPy. The result is an array over the other
    axes, with NaN where it is undefined. Labels and weights broadcast to the scores, and labels may
    be a sparse matrix."""


class GradedOptions(_Ignoring, Directed, Axes, total=False):
    weight: Data | IntoColumn | None
    missing: Missing | Literal["unranked"]
    """What to do about a null or NaN: "raise" an error, or "drop" the row. With "unranked", a row
    without a score was not retrieved: it counts among the relevant rows, and has no place."""


class ListOptions(GradedOptions, Trials, _Positive): ...


class LabelOptions(Weights, _Ignoring): ...


class ProbabilityOptions(LabelOptions, Trials, _Positive): ...


class BinaryOptions(ProbabilityOptions, Directed): ...


class LabelMetricOptions(LabelOptions, Axes): ...


class ProbabilityMetricOptions(ProbabilityOptions, Axes): ...


class BinaryMetricOptions(BinaryOptions, Axes): ...


class AmountOptions(BinaryOptions, Amounts): ...


class CutoffOptions(ProbabilityOptions, Following, Amounts): ...


class BinaryTableOptions(BinaryOptions, MemoryOptions): ...


class AmountTableOptions(AmountOptions, MemoryOptions): ...


class CutoffTableOptions(CutoffOptions, MemoryOptions): ...


class _Intervals(TypedDict):
    """Only described here: a function that takes one of these names it in its own signature."""

    level: float
    """The confidence level of the intervals."""
    weights_are: Literal["sampling", "counts"]
    """What `weight` means for an interval. With "sampling", each row is one observation, whatever
    its weight. With "counts", a row of weight 3 is three observations."""
    resamples: int
    """How many bootstrap samples to draw."""
    seed: int | None
    """A seed makes the result repeatable, with any number of threads."""


# An editor shows the text under a field, but Python does not keep it, so it is read from the file.
_TEXTS = {
    (name, kind): text.strip()
    for name, kind, text in re.findall(
        r'^    (\w+): (.+)\n    """([\s\S]*?)"""$',
        "".join(linecache.getlines(__file__, globals())),
        re.MULTILINE,
    )
}
_USUAL = {name: text for (name, _), text in reversed(_TEXTS.items())}
_PARAMETERS = re.compile(r"^Parameters\n-+\n((?:.+\n?|\n(?= ))*)", re.MULTILINE)


def with_options(function: PublicFunction) -> PublicFunction:
    """Spell out `**options` as keywords, and describe the shared ones under Parameters."""
    signature = inspect.signature(function)
    *own, last = signature.parameters.values()
    if last.kind is not last.VAR_KEYWORD:
        function.__doc__ = _described(function.__doc__, [*own, last])
        return function
    shared = _keywords(function.__globals__[last.annotation.removeprefix("Unpack[")[:-1]])
    known = {parameter.name: parameter for parameter in (*own, *shared)}
    follows = any(one.name == "direction" and one.default is None for one in shared)

    @functools.wraps(function)
    def checked(*arguments: object, **keywords: object) -> object:
        if keywords and not keywords.keys() <= known.keys():
            name = next(name for name in keywords if name not in known)
            raise TypeError(
                f"{function.__name__}() got an unexpected keyword argument {name!r}. It takes "
                f"{', '.join(known)}."
            )
        if follows:
            keywords.setdefault("direction", None)
        return function(*arguments, **keywords)

    checked.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
    checked.__doc__ = _described(function.__doc__, [*own, *shared])
    return cast(PublicFunction, checked)


@functools.cache
def _keywords(family: type) -> list[inspect.Parameter]:
    found = []
    for name, annotation in family.__annotations__.items():
        kind = annotation.__forward_arg__
        default = None if kind.endswith("None") else RowOptions._field_defaults[name]
        found.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind
            )
        )
    return found


def _described(doc: str | None, parameters: Iterable[inspect.Parameter]) -> str | None:
    """The docstring, with each shared option that it does not describe itself."""
    if doc is None or not (section := _PARAMETERS.search(doc := inspect.cleandoc(doc))):
        return doc
    added = ""
    for one in parameters:
        if one.name in _USUAL and f"\n{one.name} :" not in section[0]:
            text = _TEXTS.get((one.name, str(one.annotation).replace("'", '"')), _USUAL[one.name])
            default = "optional" if one.default is None else f"default {one.default!r}"
            added += f"\n{one.name} : {default}\n    {text}"
    end = section.start() + len(section[0].rstrip("\n"))
    return doc[:end] + added + doc[end:]
