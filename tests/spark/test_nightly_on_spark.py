"""Counts tables, totals, windows and changes on real Spark."""

import numpy as np
import polars as pl
import pytest
from test_spark import to_polars, to_spark

import scoresweep as ss
from nightly_contract import ROWS, assert_same, check_counts, check_unions
from sizes import sized
from test_docs import ROOT, run_examples

pytestmark = pytest.mark.parametrize("spark", ["local"], indirect=True)


@pytest.fixture
def run(spark):
    def on_spark(function, rows, *columns, **options):
        with sized("default"), pytest.MonkeyPatch.context() as patch:
            patch.setattr(ss.tuning, "LEAST_BATCH_ROWS", 100)
            return to_polars(function(to_spark(spark, rows), *columns, memory_limit=1, **options))

    return on_spark


def test_a_counts_table_stands_for_its_rows(run):
    check_counts("everything", "evaluate", run)


@pytest.mark.parametrize("name", ["cube", "everything"])
def test_totals_and_windows_equal_separate_calls(name, run):
    check_unions(name, run)


@pytest.mark.parametrize(("dtype", "direction"), [("f4", "higher"), ("f8", "lower")])
def test_digits_are_cut_as_in_memory(dtype, direction, spark):
    rng = np.random.default_rng(0)
    edges = np.array([0, 1e-300, 3e-45, 0.001, 0.1, 0.12, 0.99, 1, 10, 3.401e38, np.inf], dtype)
    edges = np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf)])
    scores = rng.permutation(np.concatenate([rng.normal(size=6000).astype(dtype), edges, -edges]))
    rows = pl.DataFrame({"y": rng.random(len(scores)) < 0.3, "s": scores})
    asked = {"digits": 2, "direction": direction}
    found = ss.score_counts(to_spark(spark, rows), "y", "s", **asked)
    assert to_polars(found).equals(ss.score_counts(rows, "y", "s", **asked))


def test_changes_since_a_counts_table(spark):
    now, before = ROWS.head(150), ss.score_counts(ROWS.tail(150), "y", "p", by="shop")
    found = ss.changes(to_spark(spark, now), "y", "p", before, "shop", totals="rollup")
    assert_same(to_polars(found), ss.changes(now, "y", "p", before, "shop", totals="rollup"))


@pytest.mark.parametrize("window", [None, {"day": "3d"}])
def test_drift_with_totals_since_spark_rows(window, spark):
    now, before = ROWS.head(150), ROWS.tail(150)
    asked = {"by": ["day", "shop"], "totals": "rollup", "window": window}
    found = ss.drift(to_spark(spark, now), "p", to_spark(spark, before), **asked)
    assert_same(to_polars(found), ss.drift(now, "p", before, **asked))


def test_windows_follow_the_sessions_time_zone(spark):
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Europe/Berlin")
    try:
        rows = spark.range(1, 13).selectExpr(
            "make_timestamp(2026, id, 1, 0, 0, 0) AS month", "1 AS y", "0.5D AS p"
        )
        found = ss.evaluate(rows, "y", "p", by="month", window={"month": "2mo"})
        assert to_polars(found)["rows"].to_list() == [1] + [2] * 11
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)


def test_the_job_in_the_manual(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(ROOT / "docs/nightly.md", found := {"spark": spark})
    expected = pl.read_parquet("dashboard.parquet")
    assert_same(to_polars(found["dashboard"]), expected)
    assert [(row.country, row.channel) for row in found["alarms"]] == [
        ("BR", "web"),
        ("BR", None),
        (None, None),
    ]
