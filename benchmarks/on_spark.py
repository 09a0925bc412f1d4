"""Beside MLlib's evaluator and an empty pass, on cached rows with warm workers in local[2].

python benchmarks/on_spark.py [ROWS]

The default is 40M rows with 1% positives: first with scores of four decimals, then distinct.
"""

import os
import statistics
import sys
from functools import partial

from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import scoresweep as ss
from scale import timed


def cached(spark, rows, decimals=None):
    label = (sql.rand(1) < 0.01).cast("double")
    data = spark.range(rows, numPartitions=max(rows // 5_000_000, 2)).select(label.alias("label"))
    score = 1 / (1 + sql.exp(2 - 1.2 * sql.col("label") - sql.randn(2)))
    data = data.withColumn("score", score if decimals is None else sql.round(score, decimals))
    data.cache().count()
    return data


def ours(data):
    return ss.evaluate(data, "label", "score").first()["roc_auc"]


def mllib(data):
    return BinaryClassificationEvaluator(rawPredictionCol="score").evaluate(data)


def empty_pass(data):
    def drain(batches):
        for _ in batches:
            pass
        yield from ()

    return data.mapInArrow(drain, "nothing int").count()


def tuned_empty_pass(data):
    """With the setting that we use for our own jobs."""
    setting = "spark.sql.execution.arrow.maxBytesPerBatch"
    data.sparkSession.conf.set(setting, 2**31 - 1)
    empty_pass(data)
    data.sparkSession.conf.unset(setting)


def race(data, *peers):
    """They take turns. The JVM goes on compiling for several calls, so each time is printed."""
    rounds = [[timed(partial(way, data))[0] for way in (ours, *peers)] for _ in range(8)]
    print("Seconds in turn:", ", ".join(" ".join(map("{:.2f}".format, one)) for one in rounds))
    seconds = [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
    in_memory = ss.evaluate(data.toArrow(), "label", "score")["roc_auc"].item()
    assert abs(ours(data) - in_memory) < 1e-12
    data.unpersist()
    return seconds


def measure(spark, rows):
    own, peer = race(cached(spark, rows, decimals=4), mllib)
    print(f"Tied: {own:.2f} s, MLlib's default {peer:.2f} s: {peer / own:.2f}x (target 3x)")
    own, floor, tuned = race(cached(spark, rows), empty_pass, tuned_empty_pass)
    print(
        f"Distinct: {own:.2f} s, an empty mapInArrow pass {floor:.2f} s: "
        f"{own / floor:.2f}x its time (target at most 1.4x); that pass tuned {tuned:.2f} s"
    )


if __name__ == "__main__":
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    builder = SparkSession.builder.master("local[2]").config("spark.driver.memory", "8g")
    builder = builder.config("spark.driver.maxResultSize", "4g")
    builder = builder.config("spark.ui.enabled", "false").config(
        "spark.ui.showConsoleProgress", "false"
    )
    with builder.config("spark.driver.bindAddress", "127.0.0.1").getOrCreate() as session:
        measure(session, int(sys.argv[1]) if sys.argv[1:] else 40_000_000)
