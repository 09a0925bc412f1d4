"""The classification report: for each group, a row for each class and then for each average."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep.aliases import Array, Data, pl
from scoresweep.engine.summary import Partial, by_group
from scoresweep.errors import InputError, option
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.classes import check_labels
from scoresweep.metrics.metric import Need
from scoresweep.multiclass import counts as classes
from scoresweep.multiclass.counts import AVERAGES, CLASS_COUNTS, CLASS_RATES, ClassCounts
from scoresweep.multiclass.matrix import class_series
from scoresweep.multiclass.views import PREDICTED
from scoresweep.query.models import Tabular, Tags, class_arguments
from scoresweep.query.plan import Field, Model, Plan, RowOptions
from scoresweep.query.question import Columns, Findings
from scoresweep.query.results import with_nans


@dataclass(frozen=True, eq=False)
class ClassReport(Tabular):
    labels: Array | None

    whole_vectors = True

    def plan(self, label: Any, score: object, options: RowOptions) -> Plan:
        if options.trials is not None:
            raise InputError(
                "A counts table serves binary metrics, not a report by class. Pass the rows, with "
                f"{option('label')} and {option('score')}."
            )
        return super().plan(label, score, options)

    def model(self, y: Field, score: Any, tags: Tags) -> Model:
        arguments, _ = class_arguments(y, score, self.labels, [])
        classes = check_labels(list(arguments[1])) if isinstance(score, Mapping) else self.labels
        return Model(ClassReport(classes), arguments, tags)

    def model_of_data(self, y: Data, score: Any) -> Model:
        named = isinstance(score, Mapping) and self.labels is None
        question = ClassReport(check_labels(list(score))) if named else self
        return Model(question, (y, score, self.labels))

    def with_nans(self, table: pl.DataFrame) -> pl.DataFrame:
        needed = "true and predicted rows of each class"
        return with_nans(table, CLASS_RATES, "Part of the report", needed)

    def needs(self) -> list[Need]:
        return [(PREDICTED, ClassCounts())]

    def parts(self, found: Findings) -> list[Columns]:
        require_polars_threads()
        counts = found.of(ClassCounts(), PREDICTED)
        totals = classes.group_totals(counts)
        support = by_group(totals, "tp", found.groups, 0) + by_group(totals, "fn", found.groups, 0)
        groups = found.present(support)

        def spread(values: Partial) -> Array:
            return by_group(values, "value", found.groups)[groups]

        whole = {
            "support": support[groups],
            "accuracy": spread(classes.averaged_rate("recall", "micro", counts)),
            "majority_accuracy": spread(classes.majority_accuracy(counts)),
            **found.dropped(groups),
        }
        listed = counts if self.labels is None else _with_every_class(counts, groups, self.labels)
        names, size = class_series(listed["class"]), len(listed["group"])
        by_class: Columns = {
            "group": listed["group"],
            "class": names,
            "average": pl.Series(dtype=pl.String).clear(size),
            **{name: classes.class_rate(name, listed) for name in CLASS_RATES},
            **{name: pl.Series(values[:0]).clear(size) for name, values in whole.items()},
            "support": listed["tp"] + listed["fn"],
        }
        averages: list[Columns] = [
            {
                "group": groups,
                "class": names.clear(len(groups)),
                "average": pl.repeat(average, len(groups), dtype=pl.String, eager=True),
                **{n: spread(classes.averaged_rate(n, average, counts)) for n in CLASS_RATES},
                **whole,
            }
            for average in AVERAGES
        ]
        return [by_class, *averages]


def _with_every_class(counts: Partial, groups: Array, labels: Array) -> Partial:
    at = groups.searchsorted(counts["group"]) * len(labels) + counts["class"]
    listed = {"group": np.repeat(groups, len(labels)), "class": np.tile(labels, len(groups))}
    for name in CLASS_COUNTS:
        listed[name] = np.zeros(len(groups) * len(labels))
        listed[name][at] = counts[name]
    return listed
