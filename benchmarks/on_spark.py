"""scoresweep.spark beside MLlib's evaluator, on cached rows with warm workers in local[2].

python benchmarks/on_spark.py 4000000 40000000 [--mllib]

MLlib takes many minutes above 10M rows, and runs there only with --mllib.
"""

import os
import sys

from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import scoresweep as ss
from scale import median_time, timed


def measure(spark, rows):
    label = (sql.rand(1) < 0.1).cast("double")
    data = spark.range(rows, numPartitions=max(rows // 5_000_000, 2)).select(label.alias("label"))
    data = data.withColumn("score", 1 / (1 + sql.exp(2 - 1.2 * sql.col("label") - sql.randn(2))))
    data.cache().count()

    def ours():
        return ss.spark.evaluate(data, "label", "score").first()

    def mllib(**options):
        return BinaryClassificationEvaluator(rawPredictionCol="score", **options).evaluate(data)

    ours()
    our_time = median_time(ours, rounds=3)
    print(f"{rows:,} rows: scoresweep {our_time:.2f} s")
    if rows <= 10_000_000 or "--mllib" in sys.argv:
        exact_time, exact = timed(lambda: mllib(numBins=0))
        assert abs(ours()["roc_auc"] - exact) < 1e-10
        binned_time = timed(mllib)[0]
        ratio = min(binned_time, exact_time) / our_time
        print(f"MLlib {binned_time:.1f} s, or {exact_time:.1f} s with numBins=0: {ratio:.1f}x")
    else:
        in_memory = ss.evaluate(data.toArrow(), "label", "score")["roc_auc"].item()
        assert abs(ours()["roc_auc"] - in_memory) < 1e-12
    data.unpersist()


if __name__ == "__main__":
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    builder = SparkSession.builder.master("local[2]").config("spark.driver.memory", "8g")
    builder = builder.config("spark.driver.maxResultSize", "4g")
    builder = builder.config("spark.ui.enabled", "false").config(
        "spark.ui.showConsoleProgress", "false"
    )
    with builder.config("spark.driver.bindAddress", "127.0.0.1").getOrCreate() as session:
        warm_up = session.createDataFrame([(0.0, 0.1), (1.0, 0.2)], ["label", "rawPrediction"])
        BinaryClassificationEvaluator().evaluate(warm_up)
        for argument in filter(str.isdigit, sys.argv[1:]):
            measure(session, int(argument))
