"""Comparisons, intervals at a chosen threshold and drift."""

import pytest
from polars.testing import assert_frame_equal

import scoresweep as ss
from scoresweep.backends.spark.arrow import to_polars
from simulated_runs import Pair


@pytest.mark.parametrize("spark", ["local"], indirect=True)
def test_spark_gives_the_tables_of_memory(spark):
    pair = Pair(0.9, 0.8, 0.7, 100, 300, clusters=15)
    new, old = (pair.frame(3, seed).cast({"cluster": str}) for seed in (0, 1))
    on_spark = [spark.createDataFrame(f.rows(), f.columns).repartition(3) for f in (new, old)]
    for call in (
        lambda now, _: ss.compare(now, "y", "a", "b", by="run", cluster="cluster"),
        lambda now, _: ss.evaluate(now, "y", "a", by="run", ci=0.95),
        lambda now, past: ss.drift(now, ["a", "b"], past, by="run"),
    ):
        assert_frame_equal(to_polars(call(*on_spark)), call(new, old), rel_tol=1e-11)
