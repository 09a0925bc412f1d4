import datetime as dt
from contextlib import contextmanager
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import contract
import samples
import scoresweep as ss
import table_contract
from scoresweep import tuning
from scoresweep.backends import open_table
from sizes import sized

sql = pytest.importorskip("pyspark.sql.functions")
# For what does not depend on the kind of session.
once = pytest.mark.parametrize("spark", ["local"], indirect=True)


def to_spark(spark, frame, partitions=3):
    from scoresweep.backends.spark import arrow

    return arrow.to_spark(spark, frame, frame.to_arrow().schema).repartition(partitions)


def to_polars(data):
    return open_table(data).collect(data)


@contextmanager
def setting(spark, settings):
    before = {name: spark.conf.get(name) for name in settings}
    try:
        yield [spark.conf.set(name, value) for name, value in settings.items()]
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)


def on_spark(spark, function):
    """With batches of six rows, so that small inputs are cut into several ranges."""

    def run(frame, *columns, **options):
        with sized("default"):
            return to_polars(function(to_spark(spark, frame), *columns, memory_limit=1, **options))

    return run


def scored(rows, groups=3):
    rng = np.random.default_rng(rows)
    y = rng.random(rows) < 0.3
    columns = {"y": y, "s": rng.random(rows) * 0.8 + 0.2 * y, "t": rng.random(rows).round(1)}
    return pl.DataFrame({**columns, "w": rng.random(rows), "g": rng.integers(groups, size=rows)})


def assert_same(found, expected):
    assert_frame_equal(found, expected, rel_tol=1e-12, abs_tol=1e-14)


@pytest.mark.parametrize("seed", range(4))
def test_generated_cases_match_the_oracle(spark, request, seed):
    rng = np.random.default_rng([seed, *request.node.name.encode()])
    frame, by = samples.frame(rng, groups=3), "g" if seed % 2 else None
    while frame["s"].dtype not in (pl.Float64, pl.Float32, pl.Int32, pl.Int64) or len(frame) < 12:
        frame = samples.frame(rng, groups=3)
    interface = contract.through_tables(on_spark(spark, ss.evaluate))
    contract.check(interface, frame, by, samples.rule(rng))
    if seed < 2:
        contract.check_curves(on_spark(spark, ss.curves), frame, by)


def test_every_option_gives_the_polars_table(spark):
    frame = scored(60).with_columns(pl.when(pl.col("s") < 0.9).then("t").alias("t"))
    options = {
        "by": "g",
        "weight": "w",
        "missing": "drop",
        "ci": 0.9,
        "metrics": ["roc_auc", "log_loss", "calibration_error", "mcc"],
        "cutoff": [0.5, ss.Maximize(lambda tp, fp, fn, tn: 2 * tp - fp), ss.Budget(share=0.2)],
    }
    found = on_spark(spark, ss.evaluate)(frame, "y", ["t", "s"], **options)
    assert_same(found, ss.evaluate(frame, "y", ["t", "s"], **options))


@pytest.mark.parametrize("max_points", [None, 6])
def test_curves_of_several_models_come_in_order(spark, max_points):
    frame = scored(50, groups=2).with_columns(pl.when(pl.col("s") < 0.9).then("t").alias("t"))
    options = {"by": "g", "max_points": max_points, "missing": "drop"}
    found = on_spark(spark, ss.curves)(frame, "y", ["t", "s"], **options)
    assert_same(found, ss.curves(frame, "y", ["t", "s"], **options))


@once
def test_regression(spark):
    frame, options = scored(40), {"metrics": ["mae", "rmse", "r2"], "by": "g", "weight": "w"}
    found = on_spark(spark, ss.evaluate)(frame, "t", "s", **options)
    assert_same(found, ss.evaluate(frame, "t", "s", **options))


def test_several_classes(spark):
    from pyspark.ml.functions import array_to_vector

    frame = scored(50).with_columns(
        p=pl.concat_list("s", "t", "w"), guess=(pl.col("t") * 2).cast(int)
    )
    options = {"by": "y", "labels": [0, 1, 2], "metrics": ["roc_auc", "ovo_roc_auc", "macro_f1"]}
    with sized("default"):
        found = ss.evaluate(
            to_spark(spark, frame),
            "g",
            array_to_vector(sql.col("p")).alias("p"),
            memory_limit=1,
            **options,
        )
    assert_same(to_polars(found), ss.evaluate(frame, "g", "p", **options))
    found = on_spark(spark, ss.evaluate)(frame, "g", "guess", task="multiclass")
    assert_same(found, ss.evaluate(frame, "g", "guess", task="multiclass"))


def test_the_examples_in_the_manual(spark):
    from test_docs import ROOT, run_examples

    run_examples(ROOT / "docs/spark.md", {"spark": spark})


def test_keys_of_any_type_and_name(spark):
    moment = dt.datetime(2024, 3, 1, 12, tzinfo=dt.UTC)
    keys = pl.DataFrame(
        {
            "a.`b": ["x", None, "x", "é"],
            "when": [moment, moment, None, moment],
            "day": [dt.date(2024, 1, 1), None, None, dt.date(1900, 1, 1)],
            "price": [Decimal("1.50"), None, Decimal("2.25"), None],
        }
    )
    frame = keys[np.arange(40) % 4].hstack(scored(40))
    found = on_spark(spark, ss.evaluate)(frame, "y", "s", by=keys.columns)
    found = found.with_columns(pl.col("when").dt.convert_time_zone("UTC"))
    assert_same(found, ss.evaluate(frame, "y", "s", by=keys.columns))


@once
@pytest.mark.parametrize("zone", ["+05:30", "PST"])
def test_java_time_zones_large_types_and_struct_keys(spark, zone):
    frame = scored(30).with_columns(a=pl.when(g=0).then(1), b=pl.when(g=1).then(1))
    data = to_spark(spark, frame)
    when = sql.timestamp_seconds(sql.col("g") * 86_400).alias("when")
    by = [sql.struct("a", "b", sql.lit("x").alias("c")).alias("pair"), when]
    large = "spark.sql.execution.arrow.useLargeVarTypes"
    with setting(spark, {"spark.sql.session.timeZone": zone, large: str(zone == "PST")}):
        with sized("default"):
            result = ss.evaluate(data, "y", ["s"], by=by, memory_limit=1)
        days = (sql.unix_seconds("when") / 86_400).cast("long").alias("g")
        found = result.select(days, "pair.a", "pair.b", "rows", "roc_auc").sort("g").collect()
    expected = ss.evaluate(frame, "y", "s", by=["g", "a", "b"])
    assert [row[:4] for row in found] == expected.select("g", "a", "b", "rows").rows()
    assert [row[4] for row in found] == pytest.approx(expected["roc_auc"].to_list(), abs=1e-12)


@once
def test_a_key_that_differs_from_a_result_only_by_case_is_refused_at_once(spark):
    data = spark.range(9).select(sql.raise_error("read").cast("int").alias("Value"), "id")
    with pytest.raises(ss.InputError, match=r"'Value' .* since Spark ignores case"):
        ss.evaluate(data, sql.col("id") > 3, "id", by="Value")


@once
def test_a_task_keeps_to_its_cores_and_each_address_gets_a_task(spark):
    from scoresweep.backends.spark import arrow, shuffle

    def threads(chunks):
        return (
            pl.DataFrame({"address": [pl.thread_pool_size()], "message": [b""]}) for _ in chunks
        )

    assert arrow.map_chunks(spark.range(1), threads, shuffle.MESSAGE_SCHEMA).first()["address"] == 1
    dealt = shuffle.shuffle(spark.range(7).toDF("address"), 7)
    assert all(a == b for a, b in dealt.withColumn("task", sql.spark_partition_id()).collect())


def test_tied_rows_are_counted_before_they_reach_python(spark):
    from scoresweep.backends.spark import survey

    frame = scored(20_000).with_columns(pl.when(pl.col("s") < 0.99).then("t"), w=pl.col("g") + 0.5)
    data = to_spark(spark, frame)
    assert survey.counted(data.select("y", "s")) is None
    lines, copies = survey.counted(data.select("y", "t"))
    assert (lines.height, copies.sum()) == (frame.select("y", "t").n_unique(), frame.height)
    options = {
        "by": "g",
        "weight": "w",
        "missing": "drop",
        "ci": 0.9,
        "metrics": ["roc_auc", "brier"],
    }
    assert_same(
        to_polars(ss.evaluate(data, "y", "t", **options)), ss.evaluate(frame, "y", "t", **options)
    )
    with pytest.raises(ss.InputError, match=f"has {frame['t'].null_count()} null"):
        ss.evaluate(data, "y", "t")


@pytest.mark.parametrize("call", [ss.evaluate, ss.curves])
def test_counted_rows_keep_their_keys_and_order(spark, call):
    rows = scored(9000).with_columns(
        g=pl.col("g").replace_strict({0: None, 1: "é", 2: "Z"}),
        day=pl.when(pl.col("w") < 0.5).then(dt.date(2024, 1, 2)),
        u=pl.col("s").round(1).cast(pl.Float32),
    )
    columns = "y", ["t", "u"] if call is ss.evaluate else "t"
    found = call(to_spark(spark, rows), *columns, by=["g", "day"])
    assert_same(to_polars(found), call(rows, *columns, by=["g", "day"]))


@once
def test_rows_that_repeat_only_at_first_stay_on_the_executors(spark, monkeypatch):
    from scoresweep.backends.spark import survey

    monkeypatch.setattr(survey, "_MOST_COUNTED_BYTES", 10_000)
    score = sql.when(sql.col("id") < 5000, 0.5).otherwise(sql.rand(1))
    data = spark.range(8000, numPartitions=1).select(
        (sql.rand(2) < 0.3).alias("y"), score.alias("s")
    )
    assert survey.counted(data) is None
    assert_same(to_polars(ss.evaluate(data, "y", "s")), ss.evaluate(to_polars(data), "y", "s"))


@once
def test_batches_go_unmeasured_only_for_narrow_rows_and_only_during_the_call(spark):
    from scoresweep.backends.spark.session import BATCH_BYTES, unmeasured_batches

    def limit(data):
        with unmeasured_batches(data):
            return spark.sparkContext.getLocalProperty(BATCH_BYTES)

    data = spark.range(9).select((sql.col("id") % 2).alias("y"), sql.rand(1).alias("s"))
    assert limit(data) == str(2**31 - 1)
    assert limit(data.withColumn("s", sql.array("s"))) is None
    assert limit(data.mapInArrow(lambda batches: batches, data.schema)) is None
    assert limit(data.withColumn("s", sql.pandas_udf(lambda s: s, "double")("s"))) is None
    with pytest.raises(ss.InputError, match="more than two values"):
        ss.evaluate(data, "s", "y")
    assert spark.sparkContext.getLocalProperty(BATCH_BYTES) is None


def test_the_paired_test(spark):
    frame = scored(70).with_columns(pl.when(pl.col("s") < 0.9).then("t"))
    options = {"by": "g", "weight": "w", "missing": "drop"}
    found = on_spark(spark, ss.compare)(frame, "y", "s", "t", **options)
    assert_same(found, ss.compare(frame, "y", "s", "t", **options))
    with pytest.raises(ss.InputError, match=f"'t' has {frame['t'].null_count()} null"):
        ss.compare(to_spark(spark, frame), "y", "s", "t")


@once
@pytest.mark.parametrize("name", table_contract.CALLS)
def test_every_table_function(spark, name, monkeypatch):
    monkeypatch.setattr(tuning, "LEAST_BATCH_ROWS", 120)  # two ranges
    groupings = [{} if name in ("compare", "lift_table") else {"by": "g"}]
    table_contract.check(
        name, lambda rows: to_spark(spark, rows, 2), to_polars, groupings, memory_limit=1
    )


def test_a_policy_flags_the_same_rows(spark):
    frame = scored(40, groups=4).with_row_index("id").cast({"id": int, "t": pl.Float32})
    frame = frame.with_columns(
        g=pl.when(pl.col("g") > 0).then(pl.format("shop {}", "g")),
        t=pl.when(pl.col("id") != 5).then("t").otherwise(float("nan")).cast(pl.Float32),
        points=2**60 + pl.col("id"),
    )
    data, table = to_spark(spark, frame), ss.evaluate(frame, "y", "s", by="g")[:3]
    bands = {"decline": ss.confusion(frame["y"], frame["s"], threshold=0.7), "review": table}
    for thresholds, score, options in [
        (bands, "t", {"by": "g", "otherwise": "approve", "missing": "null"}),
        (2**60 + 7, "points", {"direction": "lower"}),
        (0.7, "t", {"missing": "drop"}),
    ]:
        found = to_polars(ss.apply_thresholds(data, thresholds, score, **options)).sort("id")
        assert_frame_equal(found, ss.apply_thresholds(frame, thresholds, score, **options))
    with pytest.raises(Exception, match="'t' has null or NaN"):
        ss.apply_thresholds(data, 0.5, "t").collect()


@once
def test_downsampling(spark):
    frame = scored(3000).with_columns(y=pl.when("y").then(pl.lit("bad")).otherwise(pl.lit("ok")))
    result = ss.downsample(to_spark(spark, frame), "y", pos_label="bad", keep=0.25, seed=1)
    kept = to_polars(result)
    assert kept.select("y", "weight").unique().sort("y").rows() == [("bad", 1), ("ok", 4)]
    assert kept.filter(y="bad").height == frame.filter(y="bad").height
    assert kept["weight"].sum() == pytest.approx(3000, rel=0.08)


def test_nested_keys_and_those_that_cannot_be_grouped(spark):
    from pyspark.ml.functions import array_to_vector

    data = to_spark(spark, scored(30))
    found = ss.evaluate(data, "y", "s", by=sql.array(sql.col("g").cast("string")))
    assert (
        to_polars(found)["roc_auc"].to_list()
        == ss.evaluate(scored(30), "y", "s", by="g")["roc_auc"].to_list()
    )
    collated = [sql.collate(sql.lit("a"), "UTF8_LCASE")] if hasattr(sql, "collate") else []
    for key in (sql.create_map("g", "g"), *collated):
        with pytest.raises(ss.InputError, match="Cannot group by"):
            ss.evaluate(data, "y", "s", by=key)
    with pytest.raises(ss.InputError, match="two values"):
        ss.evaluate(data, "y", array_to_vector(sql.array("s", "t", "w")))


def test_empty_and_one_class_partitions_are_not_averaged(spark):
    frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [0.1, 0.2, 0.8, 0.9]})
    data = to_spark(spark, frame).repartition(5, "y")
    assert ss.evaluate(data, sql.col("y"), sql.col("s") * 2).first()["roc_auc"] == 0.75
    assert_same(to_polars(ss.evaluate(data.limit(0), "y", "s")), ss.evaluate(frame[:0], "y", "s"))


@once
def test_one_score_shared_by_half_the_rows(spark, monkeypatch):
    monkeypatch.setattr(tuning, "LEAST_BATCH_ROWS", 20_000)
    frame = scored(100_000).with_columns(s=pl.when(pl.col("w") < 0.5).then(0.5).otherwise("s"))
    found = ss.evaluate(to_spark(spark, frame), "y", "s", ci=0.95, memory_limit=1)
    assert_same(to_polars(found), ss.evaluate(frame, "y", "s", ci=0.95))


@once
def test_a_million_small_groups(spark):
    mixed = sql.abs(sql.hash("id").cast("long"))
    data = spark.range(3_000_000, numPartitions=4).select(
        (sql.col("id") % 1_000_000).alias("g"), (mixed % 2).alias("y"), (mixed % 1009).alias("s")
    )
    options = {"by": "g", "metrics": "roc_auc", "cutoff": None}
    found = to_polars(ss.evaluate(data, "y", "s", memory_limit="256MiB", **options))
    assert found.height == 1_000_000
    assert_same(found, ss.evaluate(to_polars(data), "y", "s", **options))


def test_a_task_that_fails_once_is_not_counted_twice(spark, tmp_path):
    frame, marker = scored(60), tmp_path / "failed"

    def fail_once(batches):
        yield from batches
        if not marker.exists():
            marker.touch()
            raise RuntimeError("a task that fails once")

    data = to_spark(spark, frame)
    # One range needs no sample, so the failure falls in the pass that has already sent its rows.
    data = data.mapInArrow(fail_once, data.schema)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(data), "count", lambda _: frame.height)
        patch.setattr("scoresweep.backends.spark.survey.counted", lambda *_: None)
        assert_same(to_polars(ss.evaluate(data, "y", "s")), ss.evaluate(frame, "y", "s"))
    assert marker.exists()


def test_a_source_that_changes_gives_the_answer_for_one_reading(spark):
    def draw(batches):
        import pyarrow as pa

        for batch in batches:
            rng = np.random.default_rng()
            rows = batch.num_rows + int(rng.integers(20))
            yield pa.record_batch(
                {"g": np.arange(rows) % 2, "y": np.arange(rows) % 3 == 0, "s": rng.random(rows)}
            )

    data = spark.range(40, numPartitions=2).mapInArrow(draw, "g long, y boolean, s double")
    with sized("default"):
        result = ss.curves(data, "y", "s", by="g", memory_limit=1)
    table = to_polars(result)
    assert_frame_equal(to_polars(result), table)
    # Any mixture of readings would break the chain of counts, one row to a step.
    for group in table.partition_by("g"):
        flagged = group["tp"] + group["fp"]
        assert flagged.to_list() == list(range(1, group.height + 1))
        assert set(flagged + group["fn"] + group["tn"]) == {group.height}


def test_faults_across_partitions_are_plain_input_errors(spark):
    frame = pl.DataFrame(
        {"y": [1, 0, 1, -1], "s": [0.8, float("nan"), None, 0.9], "w": [1, 1, -1, 1]}
    )
    data = to_spark(spark, frame).repartition(4, "s")
    with pytest.raises(ss.InputError, match=r"'s' has 2 null or NaN .* of partition \d"):
        ss.evaluate(data, sql.col("y") > 0, "s")
    with pytest.raises(ss.InputError, match="more than two values: -1, 0, 1"):
        ss.evaluate(data, "y", "w")
    with pytest.raises(ss.InputError, match="not negative"):
        ss.evaluate(data, sql.col("y") > 0, "y", weight="w")
    with pytest.raises(ss.InputError, match=r"no column 'score'. The columns are: 'y', 's', 'w'"):
        ss.evaluate(data, "y", "score")


def test_agrees_with_mllib_and_serves_a_cross_validator(spark, tmp_path):
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.evaluation import BinaryClassificationEvaluator
    from pyspark.ml.functions import array_to_vector
    from pyspark.ml.tuning import CrossValidator, CrossValidatorModel

    frame = scored(300).with_columns(label=pl.col("y").cast(pl.Float64))
    data = to_spark(spark, frame, 2).withColumn("features", array_to_vector(sql.array("s", "t")))
    learner = LogisticRegression(maxIter=3)
    evaluator = ss.spark.Evaluator(metricName="areaUnderPR", weightCol="w")
    grid = [{learner.regParam: 0.1}]
    model = CrossValidator(
        estimator=learner, estimatorParamMaps=grid, evaluator=evaluator, numFolds=2, seed=1
    ).fit(data)
    model.save(str(tmp_path / "model"))
    loaded = CrossValidatorModel.load(str(tmp_path / "model")).getEvaluator()
    assert isinstance(loaded, ss.spark.Evaluator)

    predictions = model.transform(data)
    mllib = BinaryClassificationEvaluator(metricName="areaUnderPR", weightCol="w", numBins=0)
    assert loaded.evaluate(predictions) == pytest.approx(mllib.evaluate(predictions), abs=1e-10)
    auc = ss.evaluate(predictions, "label", "probability").first()["roc_auc"]
    assert auc == pytest.approx(
        BinaryClassificationEvaluator(numBins=0).evaluate(predictions), abs=1e-10
    )
    with pytest.raises(ss.InputError, match="undefined"):
        loaded.evaluate(predictions.where("label = 0"))


@once
def test_batches_with_no_limit_on_their_rows_are_limited_by_their_bytes(spark):
    from scoresweep.backends.spark.session import BATCH_BYTES, unmeasured_batches

    data = to_spark(spark, rows := scored(60))
    with setting(spark, {"spark.sql.execution.arrow.maxRecordsPerBatch": "0"}):
        assert_same(to_polars(ss.evaluate(data, "y", "s")), ss.evaluate(rows, "y", "s"))
        with unmeasured_batches(data):
            assert spark.sparkContext.getLocalProperty(BATCH_BYTES) is None


@once
def test_an_observation_sees_every_row(spark):
    from pyspark.sql import Observation

    seen = Observation()
    data = spark.range(20_000, numPartitions=2).select((sql.col("id") % 2).alias("y"))
    result = ss.evaluate(data.observe(seen, sql.count(sql.lit(1)).alias("rows")), "y", "y")
    assert seen.get["rows"] == result.first()["rows"] == 20_000


@once
@pytest.mark.parametrize("as_on_spark_3", [False, True])
def test_a_key_that_is_not_utf8(spark, monkeypatch, as_on_spark_3):
    if as_on_spark_3:  # whose frames have no toArrow
        monkeypatch.setattr("scoresweep.backends.spark.arrow.DataFrame", object)
    rows = scored(60).with_columns(city=pl.lit("Köln".encode("latin-1")))
    assert_frame_equal(to_polars(to_spark(spark, rows)), rows, check_row_order=False)
    data = to_spark(spark, rows).withColumn("city", sql.col("city").cast("string"))
    with pytest.raises(ss.InputError, match="'city' holds text that is not UTF-8"):
        ss.evaluate(data, "y", "s", by="city")


@once
def test_a_cluster_that_refuses_settings_plans_and_checkpoints(spark, monkeypatch):
    from py4j.java_gateway import JavaMember

    def call(member, *arguments):
        if member.name in ("queryExecution", "setLocalProperty", "localCheckpoint"):
            raise RuntimeError("This method is not allowed on this cluster.")
        if (
            member.name == "get"
            and len(arguments) == 2
            and str(arguments[0]).startswith("spark.sql.")
        ):
            raise RuntimeError("[CONFIG_NOT_AVAILABLE]")
        return allowed(member, *arguments)

    data, allowed = to_spark(spark, rows := scored(60)), JavaMember.__call__
    with monkeypatch.context() as patch:
        patch.setattr(JavaMember, "__call__", call)
        found = ss.evaluate(data, "y", "s", by="g")
    assert_same(to_polars(found), ss.evaluate(rows, "y", "s", by="g"))
