"""On 40M cached rows with 1% positives, in local[2]."""

import os
import sys

import pytest
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import scoresweep as ss

pytestmark = pytest.mark.spark
SETTINGS = {
    "spark.driver.memory": "8g",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


@pytest.fixture(scope="module")
def cached(size):
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")

    def make(score=lambda exact: exact, rows=40_000_000, **keys):
        spark.catalog.clearCache()
        label = (sql.rand(1) < 0.01).cast("double")
        data = spark.range(size(rows), numPartitions=8).select(label.alias("label"))
        exact = 1 / (1 + sql.exp(2 - 1.2 * sql.col("label") - sql.randn(2)))
        data = data.withColumns({"score": score(exact), **keys}).cache()
        data.count()
        return [data]

    with SparkSession.builder.master("local[2]").config(map=SETTINGS).getOrCreate() as spark:
        yield make


def five_rounds(*rivals):
    """The JVM goes on compiling for several calls."""
    return dict.fromkeys(["scoresweep", *rivals], 5)


def ours(data):
    return ss.evaluate(data, "label", "score").first()["roc_auc"]


def test_tied_scores_on_spark(race, cached):
    mllib = BinaryClassificationEvaluator(rawPredictionCol="score").evaluate
    data = cached(lambda exact: sql.round(exact, 4))
    # MLlib's default is binned.
    race(ours, {"MLlib": mllib}, data, rounds=five_rounds("MLlib"), tolerance=1e-3, target=3)


def test_distinct_scores_on_spark(race, cached):
    def drain(batches):
        yield from (batch for batch in batches if batch is None)

    rivals = {"an empty pass": lambda data: data.mapInArrow(drain, "nothing int").count()}
    race(ours, rivals, cached(), rounds=five_rounds(*rivals), answer=None, time_at_most=1.4)


def test_score_counts_on_spark(race, cached):
    """On 10M rows in 120 groups."""

    def grouped(data):
        scale = sql.pow(10.0, 2 - sql.floor(sql.log10("score")))
        groups = data.groupBy("g", (sql.floor(sql.col("score") * scale) / scale).alias("score"))
        return groups.agg(sql.sum("label").alias("positives"), sql.count("*")).toArrow()

    race(
        lambda data: ss.score_counts(data, "label", "score", by="g", digits=3).toArrow(),
        {"groupBy": grouped},
        cached(rows=10_000_000, g=sql.format_string("shop-%d", sql.floor(sql.rand(3) * 120))),
        rounds=five_rounds("groupBy"),
        answer=lambda found: [sum(found["positives"].to_pylist()), len(found)],
        tolerance=1e-3,
        target=1,
    )
