"""What a session may refuse: its settings, its plans and its checkpoints.

Serverless and shared clusters each refuse some, with errors of many classes. None affects a result.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from pyspark.sql import DataFrame, SparkSession

BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"
BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
_MOST_UNMEASURED_ROWS = 100_000


def _setting(session: SparkSession, name: str, default: str) -> str:
    try:
        return str(session.conf.get(name, default))
    except Exception:
        return default


def is_on(session: SparkSession, name: str) -> bool:
    """For a setting that is off by default."""
    return _setting(session, name, "false").lower() == "true"


def time_zone(session: SparkSession) -> str:
    with suppress(Exception):  # a default would hide the JVM's own zone
        return str(session.conf.get("spark.sql.session.timeZone"))
    return "UTC"


def batch_rows(session: SparkSession) -> int | None:
    """The most rows in an Arrow batch, if there is a limit."""
    rows = int(_setting(session, BATCH_ROWS, "10000"))
    return rows if rows > 0 else None


def may_be_observed(data: DataFrame) -> bool:
    """Whether it may hold an `Observation`, which keeps the figures of the first action alone."""
    private: Any = data
    try:
        if type(data).__module__.startswith("pyspark.sql.connect"):
            return bool(private._plan.observations)
        return "CollectMetrics" in private._jdf.queryExecution().analyzed().toString()
    except Exception:
        return True


@contextmanager
def unmeasured_batches(data: DataFrame) -> Iterator[None]:
    """In this thread's jobs, limit Arrow batches by their rows alone, as Spark 3.5 does.

    Spark 4 measures a batch after each row, which takes longer than writing the row. It still does
    where a batch might be large, where the session sets the limit, and on Spark Connect.
    """
    with ExitStack() as stack:
        with suppress(Exception):
            context = data.sparkSession.sparkContext
            if _has_small_batches(data):
                before: Any = context.getLocalProperty(BATCH_BYTES)
                context.setLocalProperty(BATCH_BYTES, before or str(2**31 - 1))
                stack.callback(context.setLocalProperty, BATCH_BYTES, before)
        yield


def _has_small_batches(data: DataFrame) -> bool:
    rows = batch_rows(data.sparkSession)
    return not (
        rows is None
        or rows > _MOST_UNMEASURED_ROWS
        or re.search("array<|binary", data.schema.simpleString())
        # The user's own Python functions may take wide rows.
        or re.search("Arrow|Pandas|Python", data._jdf.queryExecution().executedPlan().toString())
    )


def checkpointed(data: DataFrame, otherwise: Callable[[DataFrame], DataFrame]) -> DataFrame:
    """The rows, computed now and kept on the executors; `otherwise` where none can be kept."""
    try:
        return data.localCheckpoint()
    except Exception:
        if _allows_checkpoints(data.sparkSession):  # so the job itself has failed
            raise
    return otherwise(data)


def _allows_checkpoints(session: SparkSession) -> bool:
    try:
        session.range(1).localCheckpoint(eager=False)
    except Exception:
        return False
    return True
