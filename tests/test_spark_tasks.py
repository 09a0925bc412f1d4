"""The check that catches a source which gave other rows after an executor was lost."""

import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import scoresweep as ss
from scoresweep.engine.ranges import Cuts
from scoresweep.inputs.score_type import ScoreType
from scoresweep.query.evaluation import evaluation_plan
from scoresweep.query.plan import RowOptions

pytest.importorskip("pyspark")

from scoresweep.backends.spark import driver, tasks
from scoresweep.backends.spark.shards import Job

SCHEMA = pa.schema([(tasks.NOTE, pa.binary())])


def reports(*readings):
    """Range 0 is swept from the first reading of one partition, and range 1 from the second."""
    plan = evaluation_plan("y", "s", RowOptions(), cutoff=0.5)
    frames = [pl.DataFrame(rows, list(plan.sources), orient="row") for rows in readings]
    cuts = Cuts(np.zeros(1, np.int64), ScoreType.FLOAT64.keys(np.array([0.5])))
    job = Job(plan, frames[0].clear(), [cuts])
    notes = []
    for at, frame in enumerate(frames):
        sent = pa.Table.from_batches(
            tasks.split_partition(job, 2, 0, frame.to_arrow().to_batches())
        )
        swept = tasks.sweep_range(job, SCHEMA, sent.filter(sent["range"].to_numpy() == at))
        notes.append(pickle.loads(swept[tasks.NOTE][0].as_py()))
    return notes


def test_only_other_rows_are_refused():
    rows = [(0, 0.1), (1, 0.9), (0, 0.7), (1, 0.3)]
    driver._check(reports(rows, rows[1:] + rows[:1]), ranges=2)
    for other in (rows[:3], [*rows[:3], (0, 0.3)]):
        with pytest.raises(ss.InputError, match="other rows the second time"):
            driver._check(reports(rows, other), ranges=2)
