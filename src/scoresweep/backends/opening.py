"""Choosing the back end for a table."""

from __future__ import annotations

import os

from scoresweep.backends.kinds import kind_of, native
from scoresweep.backends.limits import DEFAULT_MEMORY_LIMIT, TASK_MEMORY_LIMIT, Limits
from scoresweep.backends.tables import Table


def open_table(
    data: object,
    memory_limit: int | str | None = None,
    spill_dir: str | os.PathLike[str] | None = None,
) -> Table:
    """Without `memory_limit`, the back end's own default holds."""
    data = native(data)
    on_spark = kind_of(data) == "spark"
    if memory_limit is None:
        memory_limit = TASK_MEMORY_LIMIT if on_spark else DEFAULT_MEMORY_LIMIT
    limits = Limits.of(memory_limit, spill_dir)
    if on_spark:
        from scoresweep.backends.spark.table import SparkTable

        return SparkTable(data, limits)
    return Table(data, limits)
