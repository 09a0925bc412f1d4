"""The layout of a classification report."""

from __future__ import annotations

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.engine.summary import Partial, by_group
from scoresweep.inputs.groups import GROUP
from scoresweep.multiclass import counts as classes
from scoresweep.multiclass.counts import AVERAGES, CLASS_COUNTS, CLASS_RATES
from scoresweep.query import columns
from scoresweep.query.plan import Outcome


def report_table(
    counts: Partial, outcome: Outcome, labels: Array | None, with_dropped: bool
) -> pl.DataFrame:
    """For each group, a row for each class and then for each average."""
    totals = classes.group_totals(counts)
    support = by_group(totals, "tp", outcome.groups, 0) + by_group(totals, "fn", outcome.groups, 0)
    dropped = columns.dropped_rows(outcome)
    # A group whose rows all have zero weight is as absent as they are.
    groups = ((support > 0) | (dropped > 0) | (not outcome.grouped)).nonzero()[0]

    def spread(found: Partial) -> Array:
        return by_group(found, "value", outcome.groups)[groups]

    listed = counts if labels is None else _with_every_class(counts, groups, labels)
    by_class = {
        "group": listed["group"],
        **{name: classes.class_rate(name, listed) for name in CLASS_RATES},
        "support": listed["tp"] + listed["fn"],
    }
    tables = [
        columns.table_of(by_class, outcome.weighted).with_columns(
            columns.class_series(listed["class"]).alias("class")
        )
    ]
    with np.errstate(all="ignore"):
        whole = {
            "support": support[groups],
            "accuracy": spread(classes.averaged_rate("recall", "micro", counts)),
            "majority_accuracy": spread(classes.majority_accuracy(counts)),
            **({"dropped": dropped[groups]} if with_dropped else {}),
        }
        for average in AVERAGES:
            rates = {n: spread(classes.averaged_rate(n, average, counts)) for n in CLASS_RATES}
            table = columns.table_of({"group": groups, **rates, **whole}, outcome.weighted)
            tables.append(columns.labelled(table, average=average))
    table = pl.concat(tables, how="diagonal").sort(GROUP, maintain_order=True)
    return table.select(GROUP, "class", "average", *CLASS_RATES, *whole)


def _with_every_class(counts: Partial, groups: Array, labels: Array) -> Partial:
    at = groups.searchsorted(counts["group"]) * len(labels) + counts["class"]
    listed = {"group": np.repeat(groups, len(labels)), "class": np.tile(labels, len(groups))}
    for name in CLASS_COUNTS:
        listed[name] = np.zeros(len(groups) * len(labels))
        listed[name][at] = counts[name]
    return listed
