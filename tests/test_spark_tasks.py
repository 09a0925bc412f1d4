"""The checks that catch a source which gave other rows after an executor was lost."""

import pickle
from collections import defaultdict

import numpy as np
import polars as pl
import pytest

import scoresweep as ss
from scoresweep.backends import Limits
from scoresweep.backends.job import Job
from scoresweep.backends.parts import Cuts
from scoresweep.inputs.score_type import ScoreType
from scoresweep.query.comparing import PairedTest
from scoresweep.query.evaluation import evaluation_plan
from scoresweep.query.plan import RowOptions
from scoresweep.uncertainty.intervals import Confidence

pytest.importorskip("pyspark")

from scoresweep.backends.spark.placing import Placing
from scoresweep.backends.spark.tasks import NOTE, Tasks, check

ROWS = [(0, 0.1, 0.3), (1, 0.9, 0.2), (0, 0.7, 0.8), (1, 0.3, 0.6)]
OTHER_ROWS = ROWS[:3], [*ROWS[:3], (0, 0.3, 0.6)]


def cut_at_a_half(lanes):
    return Cuts(pl.DataFrame(), [ScoreType("float64").keys(np.array([0.5]))] * lanes)


def batch_of(plan, rows):
    return pl.DataFrame(
        [row[: len(plan.sources)] for row in rows], list(plan.sources), orient="row"
    )


def tasks_of(plan):
    job = Job(plan, batch_of(plan, ROWS).clear(), Limits.of(1, None))
    return Tasks(job, cut_at_a_half(len(plan.lanes)), cut_at_a_half(2))


def delivered(letters):
    mail = defaultdict(list)
    for address, note in letters:
        mail[address].append(pickle.loads(pickle.dumps(note)))
    return mail


def sweep_and_check(tasks, mail):
    check([pickle.loads(tasks.sweep(at, notes)[NOTE][-1]) for at, notes in mail.items()], ranges=2)


def test_ranges_swept_from_other_rows_are_refused():
    plan = evaluation_plan("y", "s", RowOptions(), cutoff=0.5)
    tasks = tasks_of(plan)

    def run(again):
        first, second = (
            delivered(tasks.split(0, [batch_of(plan, rows)])) for rows in (ROWS, again)
        )
        sweep_and_check(tasks, {0: first[0], 1: second[1]})

    run(ROWS[::-1])
    for other in OTHER_ROWS:
        with pytest.raises(ss.InputError, match="other rows the second time"):
            run(other)


@pytest.mark.parametrize("address", [-1, 1], ids=["the kept rows", "a range"])
def test_placements_from_other_rows_are_refused(address):
    plan = PairedTest(Confidence(0.95)).plan("y", "a", "b", RowOptions())
    placing = Placing(tasks_of(plan))

    def run(again):
        first, second = (
            delivered(placing.ask(0, [batch_of(plan, rows)])) for rows in (ROWS, again)
        )
        replies = delivered(placing.reply((first | {address: second[address]}).items()))
        sweep_and_check(placing.tasks, delivered(placing.split(replies.items())))

    run(ROWS[::-1])
    for other in OTHER_ROWS:
        with pytest.raises(ss.InputError, match="other rows the second time"):
            run(other)
