"""Reading the columns of a table once, for plots and the report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl

from scoresweep.aliases import Missing
from scoresweep.backends.sources import as_frame, as_keys, select_inputs, split_keys
from scoresweep.errors import InputError
from scoresweep.public import confusion
from scoresweep.query.models import listed
from scoresweep.query.plan import FIELD_PREFIX, Field


@dataclass(frozen=True)
class Table:
    """Columns in memory, under the names that the user knows them by."""

    label: pl.Series
    scores: list[pl.Series]
    keys: pl.DataFrame
    weight: pl.Series | None
    pos_label: Any
    missing: Missing

    @property
    def options(self) -> dict[str, Any]:
        return {"weight": self.weight, "pos_label": self.pos_label, "missing": self.missing}

    def options_with(self, weight: pl.Series | str | None) -> dict[str, Any]:
        """With a stand-in for the weights, if there are any."""
        return self.options | {"weight": None if self.weight is None else weight}


def read_table(
    data: Any, label: Any, score: Any, by: Any, weight: Any, pos_label: Any, missing: Missing
) -> Table:
    """A LazyFrame is collected once: a second reading might give other rows."""
    label_field, keys = Field(label, "label"), as_keys(by)
    score_fields = [Field(source, "score") for source in listed(score, "score")]
    weight_field = None if weight is None else Field(weight, "weight")
    names = [field.name for field in score_fields]
    if len(set(names)) < len(names):
        raise InputError(f"The score columns need different names, but they are {names}.")
    fields = [
        one for one in (label_field, *score_fields, weight_field) if one and one.name is not None
    ]
    sources = {f"{FIELD_PREFIX}{at}": one.source for at, one in enumerate(fields)}
    batch = (
        select_inputs(as_frame(data, [*keys, *sources.values()]), keys, sources).lazy().collect()
    )
    found = {one: batch[key].alias(one.name) for one, key in zip(fields, sources, strict=True)}
    if batch.is_empty():
        raise InputError("The table has no rows, so there is nothing to show.")
    table = Table(
        found[label_field],
        [found[field] for field in score_fields],
        split_keys(batch),
        None if weight_field is None else found[weight_field],
        pos_label,
        missing,
    )
    # Checked whole: a part could hide a third label, and would number its rows differently.
    for column in table.scores:
        confusion(table.label, column, threshold=0, **table.options)
    return table
