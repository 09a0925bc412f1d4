"""What Spark's tasks and driver do, without Spark: counted rows, and sources that change."""

import pickle
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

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
from scoresweep.backends.spark.tasks import MESSAGE, Tasks, check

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


def delivered(sent):
    received = defaultdict(list)
    for address, message in sent:
        received[address].append(pickle.loads(pickle.dumps(message)))
    return received


def sweep_and_check(tasks, received):
    check(
        [pickle.loads(tasks.sweep(at, messages)[MESSAGE][-1]) for at, messages in received.items()],
        ranges=2,
    )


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


def table_of_counted(plan, lines, copies):
    lines = lines.select(**plan.sources)
    job = Job(plan, lines.clear(), Limits.of(1, None))
    part = job.read_counted(lines, copies)
    assert len(part) <= 8 * lines.height
    return job.table(job.sweep([part]))


@pytest.mark.parametrize(
    ("label", "score", "options", "asked"),
    [
        ("y", "s", {}, {"ci": 0.9}),
        ("y", "s", {"weight": "w"}, {"ci": 0.9, "metrics": ["roc_auc", "brier", "ks"]}),
        ("y", "s", {"trials": 3, "amount": "w"}, {"cutoff": ss.Budget(share=0.2)}),
        ("y", "s", {}, {"metrics": ["ndcg", "log_loss"]}),
        ("w", "s", {}, {"metrics": ["mae", "r2"]}),
        ("gappy", "s", {"missing": "drop"}, {}),
    ],
)
def test_counted_rows_are_the_rows_written_out(every_size, label, score, options, asked):
    rng = np.random.default_rng(0)
    lines = pl.DataFrame({"y": rng.integers(2, size=40), "s": rng.random(40).round(1)})
    lines = lines.with_columns(w=rng.random(40), gappy=pl.when(pl.col("s") != 0.5).then("y"))
    copies = rng.integers(1, 70, size=40)
    level = asked.get("ci")
    others = {name: value for name, value in asked.items() if name != "ci"}
    confidence = level and Confidence(level)
    plan = evaluation_plan(label, score, RowOptions(**options), confidence=confidence, **others)
    rows = lines[np.repeat(np.arange(40), copies)]
    expected = ss.evaluate(rows, label, score, **options, **asked)
    assert_frame_equal(table_of_counted(plan, lines, copies), expected, rel_tol=1e-12)


def test_a_trillion_counted_rows_are_never_written_out():
    lines = pl.DataFrame({"y": [0, 1, 0, 1], "s": [0.1, 0.2, 0.3, 0.4]})
    copies = np.array([10**12 + 1, 7, 10**11 + 3, 10**9])
    found = table_of_counted(evaluation_plan("y", "s", RowOptions()), lines, copies)
    expected = ss.evaluate(
        lines.with_columns(n=copies, y=lines["y"] * copies), "y", "s", trials="n"
    )
    assert_frame_equal(found, expected, rel_tol=1e-14)
    assert found["rows"].item() == copies.sum()
