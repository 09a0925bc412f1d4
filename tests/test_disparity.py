import numpy as np
import polars as pl
import pytest

import scoresweep as ss
from table_contract import ROWS

RATES = "flag_rate", "recall", "fpr", "precision"


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"direction": "lower"}])
def test_one_threshold_is_counted_in_each_group(options):
    rows = ROWS.drop_nulls("g")
    table = ss.disparity(rows, "y", "p", "g", cutoff=ss.Budget(share=0.4), **options)

    def on(part, function, **more):
        given = {name: part[v] if name == "weight" else v for name, v in options.items()}
        return function(part["y"], part["p"], **given, **more)

    threshold = on(rows, ss.best_cutoff, rule=ss.Budget(share=0.4)).threshold
    each = {g: on(part, ss.confusion, threshold=threshold) for (g,), part in rows.group_by("g")}
    largest = table.sort("rows")["g"][-1]
    assert table.filter("is_reference")["g"].to_list() == [largest]
    for row in table.iter_rows(named=True):
        assert row["threshold"] == threshold
        for name in RATES:
            rate, reference = (getattr(each[g], name) for g in (row["g"], largest))
            assert (row[name], row[f"{name}_ratio"]) == pytest.approx((rate, rate / reference))
            low, high = row[f"{name}_ratio_low"], row[f"{name}_ratio_high"]
            assert low == high == 1 if row["g"] == largest else low < rate / reference < high


def test_the_interval_is_near_the_log_ratio_one_with_many_rows():
    cells = {("a", 1): 3000, ("a", 0): 7000, ("b", 1): 2000, ("b", 0): 3000}
    rows = pl.DataFrame([(*key, n) for key, n in cells.items()], ["g", "s", "n"], orient="row")
    found = ss.disparity(rows, pl.col("n") * 0, "s", "g", cutoff=1, trials="n").row(1, named=True)
    reach = 1.96 * np.sqrt(1 / 3000 - 1 / 10_000 + 1 / 2000 - 1 / 5000)
    ends = found["flag_rate_ratio_low"], found["flag_rate_ratio_high"]
    assert ends == pytest.approx(4 / 3 * np.exp([-reach, reach]), rel=1e-3)
    assert found["recall"] is found["recall_ratio"] is None


def test_the_reference_is_a_key():
    by = ["g", "kind"]
    table = ss.disparity(ROWS, "y", "p", by, cutoff=0.3, reference=("c", "fox"))
    assert table.filter("is_reference").select(*by, "recall_ratio").rows() == [("c", "fox", 1)]
    with pytest.raises(ss.InputError, match="No group with rows has the key 'z'"):
        ss.disparity(ROWS, "y", "p", "g", reference="z")
    with pytest.raises(ss.InputError, match="Pass their key as by"):
        ss.disparity(ROWS, "y", "p", None)


def test_a_rule_that_cannot_be_met_gives_nulls():
    table = ss.disparity(ROWS, "y", "p", "g", cutoff=ss.Maximize("recall", at_least={"tp": 1e6}))
    assert table["rows"].sum() == len(ROWS)
    assert table["threshold"].null_count() == table["fpr_ratio"].null_count() == table.height


def test_a_source_that_changes_is_read_once():
    noise = pl.col("p").map_batches(lambda p: p * np.random.default_rng().random(), pl.Float64)
    table = ss.disparity(ROWS.lazy().with_columns(noise), "y", "p", "g", cutoff=ss.Budget(rows=60))
    assert table["tp"].sum() + table["fp"].sum() == 60
