"""From a call's arguments to a table, whether they are a table and names or the columns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from scoresweep.aliases import Folder, IntoColumn, IntoColumns, IntoExpr, pl
from scoresweep.backends.counts import as_counts
from scoresweep.backends.kinds import is_table
from scoresweep.backends.opening import open_table
from scoresweep.backends.tables import Table
from scoresweep.errors import InputError, option, warn_undefined
from scoresweep.inputs.alignment import check_row_order
from scoresweep.inputs.groups import key_columns, number_groups, with_keys
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.score_type import Direction
from scoresweep.metrics.metric import BOTH_CLASSES
from scoresweep.query.evaluation import evaluation_plan
from scoresweep.query.expressions import names_a_column
from scoresweep.query.models import Tabular
from scoresweep.query.plan import Model, Plan, RowOptions, column_name
from scoresweep.query.unions import GroupingSets, Unions, Window


@dataclass(frozen=True)
class GroupMean:
    """The mean of a metric over groups, from `mean_group_auc`.

    Attributes
    ----------
    value : float
        The mean.
    groups : int
        How many groups it is taken over.
    left_out : int
        How many more had only one class, and so no value.

    Examples
    --------
    >>> from scoresweep import mean_group_auc
    >>> mean_group_auc({"user": [1, 1, 2], "y": [0, 1, 0], "p": [1, 2, 3]}, "y", "p", "user")
    GroupMean(value=1.0, groups=1, left_out=1)
    """

    value: float
    groups: int
    left_out: int


class TableCall(NamedTuple):
    """The arguments that every table function takes, beside its columns."""

    by: IntoColumns | None
    options: RowOptions
    memory_limit: int | str | None = None
    spill_dir: Folder | None = None
    totals: GroupingSets | None = None
    window: Window | None = None
    given_direction: Direction | None = None  # `options` may hold a default

    @staticmethod
    def of(by: IntoColumns | None, options: Mapping[str, Any]) -> TableCall:
        """From a function's `**options`."""
        rows = dict(options)
        limit, folder = rows.pop("memory_limit", None), rows.pop("spill_dir", None)
        totals, window = rows.pop("totals", None), rows.pop("window", None)
        direction = rows.get("direction")
        return TableCall(by, RowOptions(**rows), limit, folder, totals, window, direction)

    def opened(self, data: object, label: object, score: object) -> Opened:
        """Without a label and a score, it is a counts table."""
        table = open_table(data, self.memory_limit, self.spill_dir)
        if label is None and score is None:
            table, options, label, score = as_counts(table, self.options, self.given_direction)
            return Opened(self._replace(options=options), table, label, score)
        if label is None or score is None:
            raise InputError(
                f"Name both {option('label')} and {option('score')}, or neither for a counts table."
            )
        return Opened(self, table, label, score)

    def on_table(
        self, plan: Callable[..., Plan], data: object, *columns: object, whole_vectors: bool = False
    ) -> Any:
        """`plan` takes the columns and the options, as the table's back end names them."""
        if len(columns) == 2:
            return self.opened(data, *columns).run(plan, whole_vectors)
        table = open_table(data, self.memory_limit, self.spill_dir)
        return self.run(table, plan, *columns, whole_vectors=whole_vectors)

    def unions(self, table: Table) -> Unions | None:
        if self.totals is None and self.window is None:
            return None
        return Unions.of(table.key_names(self.by), self.totals, self.window)

    def run(
        self, table: Table, plan: Callable[..., Plan], *columns: object, whole_vectors: bool = False
    ) -> Any:
        options = table.resolve_options(self.options)
        resolved = [table.resolve(one, whole_vectors=whole_vectors) for one in columns]
        return table.run(replace(plan(*resolved, options), unions=self.unions(table)), self.by)

    def mean_of_groups(
        self,
        metric: str,
        data: object,
        label: IntoColumn | None,
        score: IntoColumn | None,
        average: str,
    ) -> GroupMean:
        check_choice("average", average, ("plain", "rows"))

        def plan(y: IntoExpr, one: IntoExpr, options: RowOptions) -> Plan:
            for source, role in ((y, "label"), (one, "score")):
                column_name(source, role)  # refuses a list of columns
            return evaluation_plan(y, one, options, metrics=metric, cutoff=None)

        if self.by is None:
            raise InputError(f"This is a mean over groups. Pass their key as {option('by')}.")
        opened, weight = self.opened(data, label, score), "rows" if average == "rows" else None
        mean = GroupMean(*opened.table.mean(opened.run(plan), metric, weight))
        if not mean.groups:
            warn_undefined("The mean AUC", f"a group with {BOTH_CLASSES}")
        return mean

    def on_either(self, question: Tabular, *arguments: object) -> Any:
        """Of a table and names, or of the columns themselves, as `by` is then given too."""
        on_table, given = given_columns(arguments, 2)
        if on_table:
            return self.on_table(question.plan, *given, whole_vectors=question.whole_vectors)
        found = self.on_columns(question.model_of_data(*given))
        return found if self.by is not None else question.with_nans(found)

    def on_columns(self, model: Model) -> pl.DataFrame:
        check_row_order(*model.arguments, self.by, *self.options.columns().values())
        by = pl.DataFrame() if self.by is None else key_columns(self.by, "group")
        keys, groups = number_groups(by)
        return with_keys(keys, Plan([model], self.options).run(None, groups))


class Opened(NamedTuple):
    """A call with its table, and the label and score by which a plan reads it."""

    call: TableCall
    table: Table
    label: Any
    score: Any

    def run(self, plan: Callable[..., Plan], whole_vectors: bool = False) -> Any:
        return self.call.run(self.table, plan, self.label, self.score, whole_vectors=whole_vectors)

    def with_direction(self, direction: Direction | None) -> Opened:
        options = self.call.options._replace(direction=direction)
        return self._replace(call=self.call._replace(options=options))


def given_columns(arguments: Sequence[object], columns: int) -> tuple[bool, list[Any]]:
    """Whether the arguments that are not None start with a table, and those arguments."""
    given = [argument for argument in arguments if argument is not None]
    if columns == 2 and len(given) == 1 and is_table(given[0]):
        return True, [*given, None, None]  # a counts table
    if len(given) != columns + 1 and (len(given) != columns or any(map(names_a_column, given))):
        raise InputError(
            f"Pass a table and then the names of {columns} columns, or those columns as data."
        )
    return len(given) > columns, given
