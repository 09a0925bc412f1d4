import polars as pl
import pytest

import scoresweep as ss
from pictured import assert_same_figures, figures_in, payments

pytest.importorskip("altair")
pytest.importorskip("vl_convert")

from scoresweep.report import render_report, stops


@pytest.mark.parametrize("spark", ["local"], indirect=True)
def test_a_spark_frame_gives_the_page_of_its_rows(spark, monkeypatch):
    monkeypatch.setattr(stops, "MAX_SEGMENTS", 2)  # so that some rows are left out of a reading
    frame = payments().with_columns(pl.col("amount").round(), pl.col("w").round())
    on_spark = spark.createDataFrame(frame.rows(), frame.columns).repartition(3)
    options = {"by": "g", "weight": "w", "amount": "amount", "cutoff": ss.Budget(rows=500)}
    page = render_report(on_spark, "y", ["a", "b"], **options)
    expected = figures_in(render_report(frame, "y", ["a", "b"], **options))
    assert_same_figures(figures_in(page), expected)
    with pytest.raises(ss.InputError, match="cluster needs the rows in memory"):
        render_report(on_spark, "y", "a", cluster="g")


@pytest.mark.parametrize("spark", ["local"], indirect=True)
def test_segments_may_be_a_spark_column(spark):
    frame = payments().select("y", "a", "g")
    on_spark = spark.createDataFrame(frame.rows(), frame.columns)
    page = render_report(on_spark, "y", "a", by=on_spark["g"])
    assert_same_figures(figures_in(page), figures_in(render_report(frame, "y", "a", by="g")))
