"""What a metric is: the rows that it reads, their summary, and a formula of that summary."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial, Summary, by_group
from scoresweep.inputs.decisions import read_decisions
from scoresweep.inputs.reader import Reader
from scoresweep.inputs.regression import read_regression
from scoresweep.inputs.rows import Rows
from scoresweep.printing import PublicOnly

TaskName: TypeAlias = Literal["binary", "multiclass", "regression"]

ANY_ROW = "at least one row"
BOTH_CLASSES = "both a positive and a negative row"


class View(NamedTuple):
    """A way from a model's columns to rows. Views with the same `read` share one reading."""

    read: Callable[..., Any]  # takes a `Reader`, then the model's columns
    draw: Callable[..., Rows] | None = None  # takes what was read, then `arguments`
    arguments: tuple[Any, ...] = ()
    copies: int = 1  # the rows that it draws from each row
    # If `read` gives so many models' rows, `draw` also takes each one's DeLong placements.
    places: int = 0


SCORES, DECISIONS, TARGETS = View(Reader.binary), View(read_decisions), View(read_regression)

Need: TypeAlias = tuple[View, Summary]


@dataclass(frozen=True, repr=False)
class Metric(PublicOnly):
    """A metric with its options, for `metrics=` and the bootstrap. Make one with `ss.metric`.

    Attributes
    ----------
    name : str
        Such as "roc_auc".
    options : dict
        Those that it was given, such as `max_fpr`.
    column : str
        The name of its column in a table: its alias, or else its name.
    higher_is_better : bool or None
        None if neither end is the better one, as for "flag_rate".

    Examples
    --------
    >>> from scoresweep import metric
    >>> partial_auc = metric("roc_auc", max_fpr=0.01, alias="pauc")
    >>> partial_auc.column, partial_auc.higher_is_better
    ('pauc', True)
    """

    _public = "name", "options", "column", "higher_is_better"

    summary: Summary
    # From the summary to a value for each of its rows, or to the columns "group" and "value".
    formula: Callable[..., Array | Partial]
    view: View = SCORES
    low: float = 0.0
    high: float = 1.0
    higher_is_better: bool | None = True  # None where neither end is the better one
    defined_by: str = ANY_ROW
    at_cutoff: bool = False  # in a table it is taken at that table's cutoffs
    # The catalogue fills these in.
    name: str = ""
    task: TaskName = "binary"
    alias: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def column(self) -> str:
        return self.name if self.alias is None else self.alias

    def needs(self, classes: int) -> list[Need]:
        return [(self.view, self.summary)]

    def measure(self, partials: list[Partial], groups: int) -> Array:
        """From the answer to each need; NaN where undefined."""
        return self.values(partials[0], groups)

    def values(self, partial: Partial, groups: int) -> Array:
        with np.errstate(all="ignore"):
            found = self.formula(partial)
        if not isinstance(found, dict):
            found = {"group": partial["group"], "value": found}
        return by_group(found, "value", groups)

    def __repr__(self) -> str:
        options = {**self.options, **({} if self.alias is None else {"alias": self.alias})}
        shown = "".join(f", {name}={value!r}" for name, value in options.items())
        return f"metric({self.name!r}{shown})"


@dataclass(frozen=True, repr=False, kw_only=True)
class Combined(Metric):
    """Of one summary of several views. Its formula takes their list and the number of groups."""

    views: Callable[[int], list[View]]  # from the number of classes

    def needs(self, classes: int) -> list[Need]:
        return [(view, self.summary) for view in self.views(classes)]

    def measure(self, partials: list[Partial], groups: int) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.formula(partials, groups))
