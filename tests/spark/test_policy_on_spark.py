import math

import polars as pl
import pytest

import scoresweep as ss
from scoresweep.backends import open_table
from shipping_law import TEXTS, case, respelled

sql = pytest.importorskip("pyspark.sql.functions")
once = pytest.mark.parametrize("spark", ["local"], indirect=True)


def both_ways(spark, rows, policy):
    """The flags from `apply_thresholds` and from the policy's SQL."""
    data = open_table(spark.range(0)).as_result(rows.cast({pl.Float16: pl.Float32}))
    flagged = ss.apply_thresholds(data, policy, "s", missing="null")
    flagged.createOrReplaceTempView("rows")
    found = sorted(spark.sql(f"select id, flag, {policy.sql('s', 'spark')} from rows").collect())
    return [row[1] for row in found], [row[2] for row in found]


@once
@pytest.mark.parametrize("seed", range(10))
def test_a_policy_flags_the_rows_that_were_counted(spark, seed):
    made = case(seed, "the `key\"'")
    for flags in both_ways(spark, made.rows.cast({pl.Categorical: pl.String}), made.policy):
        made.check(flags)


@once
def test_padding_and_apostrophes(spark):
    rows, policy, expected = respelled()
    assert both_ways(spark, rows, policy) == (expected, expected)


@once
def test_a_key_named_direction(spark):
    data = spark.createDataFrame([("in", 1, 0.1), ("in", 0, 0.2)], ["direction", "y", "s"])
    table = ss.evaluate(data, "y", "s", by="direction", direction="lower")
    flagged = ss.apply_thresholds(data, ss.Policy(table), "s").collect()
    assert [row.flag for row in flagged] == [True, False]


@once
def test_bands_with_awkward_names_and_missing_scores(spark):
    review = pl.DataFrame({"k": [*TEXTS[:5], None], "threshold": [0.7, 0.1, 2.0, None, 0.1, 0.3]})
    scores = pl.DataFrame({"s": [None, math.nan, 0, 0.1, 0.7, 1.1, math.inf]}, {"s": pl.Float32})
    rows = pl.DataFrame({"k": [*TEXTS, None]}).join(scores, how="cross").with_row_index("id")
    rows = rows.cast({"id": pl.Int64})
    for options in ({"otherwise": TEXTS[4]}, {"fallback": 0.7}):
        policy = ss.Policy({TEXTS[3]: 1.1, TEXTS[2]: review}, ordered=True, **options)
        expected = ss.apply_thresholds(rows, policy, "s", missing="null")["flag"].to_list()
        assert both_ways(spark, rows, policy) == (expected, expected)


@once
@pytest.mark.parametrize("missing", ["raise", "drop"])
def test_the_model_runs_once(spark, missing):
    calls = spark.sparkContext.accumulator(0)
    model = sql.udf(lambda x: calls.add(1) or float(x), "double", useArrow=False)
    data = spark.range(40, numPartitions=1).select(
        (sql.col("id") % 2).alias("g"), model("id").alias("s")
    )
    bands = {"high": 30, "own": pl.DataFrame({"g": [0, 1], "threshold": [10, 20]})}
    flagged = ss.apply_thresholds(data, bands, "s", by="g", missing=missing).collect()
    assert (sum(row.flag is not None for row in flagged), calls.value) == (25, 40)


@once
def test_a_policy_that_matches_no_row_is_an_error(spark):
    data = spark.createDataFrame([("us", 0.9)], "country string, s double")
    table = pl.DataFrame({"country": ["US"], "threshold": [0.5]})
    with pytest.raises(ss.InputError, match="No row is in a group that has a threshold"):
        ss.apply_thresholds(data, ss.Policy(table), "s")
    assert ss.apply_thresholds(data, ss.Policy(table, fallback=0.5), "s").first().flag
    assert not ss.apply_thresholds(data.limit(0), ss.Policy(table), "s").collect()


@once
def test_evaluate_refuses_a_policy_only_if_it_matches_no_group(spark):
    data = spark.range(2_000).selectExpr("id AS `a.key`", "id % 2 AS y", "id / 2000 AS s")

    def evaluated(key):
        policy = ss.Policy(pl.DataFrame({"a.key": [key], "threshold": [0.5]}))
        return ss.evaluate(data, "y", "s", metrics=[], cutoff=policy)

    assert evaluated(1_999).groupBy().sum("tp").first()[0] == 1
    with pytest.raises(ss.InputError, match="No row is in a group that has a threshold"):
        evaluated(2_000)
