"""One policy, which flags the same rows through every consumer."""

import datetime as dt
import io
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pytest

import scoresweep as ss

ROWS = pl.DataFrame(
    {
        "g": [*"aaaabbbb"],
        "sex": [*"fmfmfmfm"],
        "y": [1, 1, 0, 0, 1, 0, 0, 0],
        "p": [0.9, 0.8, 0.5, 0.1, 0.4, 0.3, 0.2, 0.1],
        "q": [0.2, 0.9, 0.1, 0.1, 0.9, 0.8, 0.1, 0.1],
    }
)
TABLE = pl.DataFrame({"g": ["a", "b"], "threshold": [0.8, 0.3]})
FLAGS = [True, True, False, False] * 2
REVIEW = pl.DataFrame({"country": ["US", "DE"], "threshold": [0.95, 0.3]})


@pytest.fixture(params=["eager", "lazy"])
def flags(request):
    def applied(rows, *arguments, **options):
        rows = rows.lazy() if request.param == "lazy" else rows
        return ss.apply_thresholds(rows, *arguments, **options).lazy().collect()["flag"].to_list()

    return applied


def flagged(table):
    return (table["tp"] + table["fp"]).to_list()


def test_a_policy_brings_its_keys(flags):
    policy = ss.Policy(TABLE)
    assert (policy.by, repr(policy)) == (["g"], "Policy(<2 thresholds by 'g'>)")
    assert flags(ROWS, policy, "p") == FLAGS
    assert flags(ROWS.rename({"g": "h"}), policy, "p", by=pl.col("h").alias("g")) == FLAGS
    for rows in (ROWS, ROWS.lazy()):
        assert flagged(ss.evaluate(rows, "y", "p", cutoff=policy)) == [2, 2]
    assert ss.evaluate(ROWS, "y", "p", "sex", cutoff=policy).columns[:3] == ["sex", "g", "rows"]
    assert ss.best_cutoff(ROWS["y"], ROWS["p"], ss.Policy(0.2, direction="lower")).flagged == 3


def test_a_fallback_serves_new_groups_and_those_with_no_threshold(flags):
    table = pl.DataFrame({"g": ["a", "c"], "threshold": [None, 0.1]})
    policy = ss.Policy(table, fallback=ss.confusion([1], [1.0], threshold=0.4))
    assert flags(ROWS, policy, "p") == (ROWS["p"] >= 0.4).to_list()
    assert ss.evaluate(ROWS, "y", "p", cutoff=policy)["threshold"].to_list() == [0.4, 0.4]


def test_bands_have_one_order_for_all_groups(flags):
    rows = pl.DataFrame(
        {
            "country": ["US", "US", "FR", "DE", "DE", "US", "FR"],
            "s": [0.99, 0.92, 0.99, 0.99, 0.5, 0.5, 0.5],
        }
    )
    found = flags(rows, {"decline": 0.9, "review": REVIEW}, "s", by="country", otherwise="ok")
    assert found == ["decline"] * 4 + ["review", "ok", None]
    mirrored = REVIEW.with_columns(-pl.col("threshold"))
    policy = ss.Policy({"decline": -0.9, "review": mirrored}, otherwise="ok", direction="lower")
    assert flags(rows.with_columns(-pl.col("s")), policy, "s") == found


def test_bands_whose_order_cannot_be_told():
    swapped = REVIEW.with_columns(pl.col("threshold").reverse())
    for bands in ({"review": REVIEW, "decline": 0.9}, {"a": REVIEW, "b": swapped.reverse()}):
        with pytest.raises(ss.InputError, match="from the strictest down, and pass ordered=True"):
            ss.Policy(bands)
        assert ss.Policy(bands, ordered=True).bands == [*bands]


def test_the_thresholds_order_bands_that_never_cross():
    off = pl.DataFrame({"country": ["US", "DE"], "threshold": [np.finfo(float).max, 0.3]})
    finer = REVIEW.join(pl.DataFrame({"app": [1, 2]}), how="cross").with_columns(
        pl.col("threshold") + 0.01
    )
    assert ss.Policy({"review": off, "decline": 0.9}).bands == ["decline", "review"]
    assert ss.Policy({"c": 0.1, "b": REVIEW, "a": finer}).bands == ["a", "b", "c"]


def test_many_bands(flags):
    """With a comparison for each pair of bands, these would take hours."""
    bands = {f"from {at}": at for at in range(0, 1000, 2)}
    found = flags(pl.DataFrame({"s": range(1000)}), bands, "s")
    assert found == [f"from {at - at % 2}" for at in range(1000)]


def test_evaluate_counts_at_each_band():
    found = ss.evaluate(ROWS, "y", "p", cutoff=ss.Policy({"review": TABLE, "decline": 0.9}))
    assert (found["cutoff"].to_list(), flagged(found)) == (["decline", "review"] * 2, [1, 2, 0, 2])
    with pytest.raises(ss.InputError, match=r"policy\['a'\]"):
        ss.best_cutoff([1], [1], ss.Policy({"a": 2, "b": 1}))


def test_thresholds_are_not_lent_to_another_model_or_group(flags):
    of_p, of_a = ss.evaluate(ROWS, "y", ["p"]), ss.evaluate(ROWS.head(4), "y", "p", by="g")
    for table, score, message in [(of_p, "q", "lack the model 'q'"), (of_a, "p", "for each 'g'")]:
        with pytest.raises(ss.InputError, match=message):
            flags(ROWS, table, score)
        with pytest.raises(ss.InputError, match=message):
            ss.evaluate(ROWS, "y", score, cutoff=table)
    with pytest.raises(ss.InputError, match="lack the model 'q'"):
        ss.Policy(of_p).sql("q")
    with pytest.raises(ss.InputError, match="for each 'g'"):
        flags(ROWS, TABLE.head(1), "p")


@pytest.mark.parametrize("name", ["direction", "model", "label", "cutoff", "level"])
@pytest.mark.parametrize("values", [["lower", "upper"], ["lower"], ["p", "q"]], ids=str)
def test_a_key_may_have_any_name(flags, name, values):
    rows = ROWS.head(4 * len(values)).with_columns(pl.Series(name, np.repeat(values, 4)))
    table, expected = ss.evaluate(rows, "y", "p", by=name), (rows["y"] == 1).to_list()
    assert flags(rows, table, "p", by=name) == expected
    assert flags(rows, table.select(name, "threshold"), "p", by=name) == expected
    assert flags(rows, ss.Policy(table, by=name), "p") == expected
    assert flagged(ss.evaluate(rows, "y", "p", by=name, cutoff=table)) == flagged(table)
    if "p" not in values:
        assert flags(rows, ss.Policy(table), "p") == expected


@pytest.mark.parametrize("values", [["in", "out"], ["higher", "lower"], ["higher"]], ids=str)
def test_a_key_named_direction_beside_a_lower_direction(flags, values):
    rows = ROWS.head(4 * len(values)).with_columns(p=-pl.col("p"), direction=np.repeat(values, 4))
    for data in (rows, rows.lazy()):
        table = ss.evaluate(data, "y", "p", by="direction", direction="lower")
        assert table["direction", "score_direction"].rows() == [(one, "lower") for one in values]
    for given in (table, table["direction", "threshold", "score_direction"]):
        assert flags(rows, ss.Policy(given), "p") == (rows["y"] == 1).to_list()
        assert flagged(ss.disparity(rows, "y", "p", "direction", given)) == flagged(table)


def test_every_consumer_takes_a_table_of_two_models():
    table = ss.evaluate(ROWS, "y", ["p", "q"], by="g")
    own = table.filter(model="q")
    assert flagged(ss.disparity(ROWS, "y", "q", "g", table)) == flagged(own)
    found = ss.drift(ROWS, "q", ROWS["q"], "g", threshold=table)
    assert (found["flag_rate"] * 4).to_list() == flagged(own)


@pytest.mark.parametrize("thresholds", [TABLE, ss.Policy(TABLE)], ids=["table", "policy"])
def test_disparity_counts_each_row_at_its_own_threshold(thresholds):
    own = ss.disparity(ROWS, "y", "p", "g", thresholds)
    assert (own["threshold"].to_list(), flagged(own)) == ([0.8, 0.3], [2, 2])
    for rows in (ROWS, ROWS.lazy()):
        across = ss.disparity(rows, "y", "p", "sex", thresholds)
        assert across.select("sex", "threshold", "tp", "fp").rows() == [
            ("f", None, 2, 0),
            ("m", None, 1, 1),
        ]


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Boolean, pl.Float32])
def test_disparity_takes_decisions_as_made(dtype):
    made = pl.Series([1, 1, 1, 0, 1, 0, 0, 0]).cast(dtype)
    rows = pl.DataFrame({"g": [*"aaaabbbb"], "y": [1, 1, 1, 0] * 2, "s": made})
    assert ss.disparity(rows, "y", "s", "g")["flag_rate_ratio"].to_list() == [
        1,
        pytest.approx(1 / 3),
    ]
    assert flagged(ss.disparity(rows, "y", "s", "g", direction="lower")) == [1, 3]


NOON = dt.datetime(2025, 2, 1, 12)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (pl.Series([True, False]), pl.Series(["True", "FALSE"])),
        (pl.Series(["True", "false"]), pl.Series([True, False])),
        (pl.Series(["1.0", "2"]), pl.Series([1, 2])),
        (pl.Series([1.0, 2.0, 2.5, 300.0]), pl.Series([1, 2], dtype=pl.Int8)),
        (pl.Series([0.1, 0.7], dtype=pl.Float32), pl.Series([0.1, float(np.float32(0.7))])),
        (pl.Series([0.1, 0.7]), pl.Series([0.1, 0.7], dtype=pl.Float32)),
        (pl.Series(["1e-05", None]), pl.Series([0.00001, None])),
        (pl.Series([NOON, None]), pl.Series(["2025-02-01 12:00:00", None])),
        (pl.Series([1, 2]), pl.Series(["1.0", " 2"])),
        (pl.Series([1.1, 0.00001]), pl.Series(["1.10", "1e-05"])),
        (pl.Series([0.1, 0.7], dtype=pl.Float32), pl.Series(["0.1", "0.699999988079071"])),
        (pl.Series([float(np.float32(0.1)), 0.7]), pl.Series([0.1, 0.7])),
        (pl.Series([Decimal("1.50"), Decimal("2.00")]), pl.Series(["1.5", "2"])),
        (pl.Series([dt.time(1, 2, 3, 500), dt.time(1, 2, 3)]), ["01:02:03.000500000", "01:02:03"]),
        (pl.Series([NOON.date(), None]), pl.Series(["2025-02-01 00:00:00", None])),
        (pl.Series(["a", "b", "c"]), pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"]))),
    ],
)
def test_keys_match_across_types(flags, ours, theirs):
    table = pl.DataFrame({"g": ours, "threshold": range(len(ours))})
    assert flags(pl.DataFrame({"g": theirs, "s": 0}), table, "s", by="g") == [True, False]


def test_a_few_other_spellings_among_many_new_groups(flags):
    ours = ["US ", "-A", "é", "True", "1.0", "0.1", "2025-02-01", "01:02:03"]
    theirs = ["US", "'-A", "e\u0301", "TRUE", "1", "0.10000000149011612", "2025-02-01T00:00:00"]
    theirs += ["01:02:03.000", *(f"new {at}" for at in range(1500))]
    policy = ss.Policy(pl.DataFrame({"g": ours, "threshold": 0}), fallback=2)
    assert flags(pl.DataFrame({"g": theirs, "s": 1}), policy, "s") == [True] * 8 + [False] * 1500


@pytest.mark.parametrize("others", [0, 3000], ids=["few", "many"])
def test_other_spellings_match_in_every_consumer(flags, others):
    ours = ["US ", "-A", "'=B", "é", "True", "1.0", "x", "x ", "1.1", "7"]
    theirs = ["US", "'-A", "=B", " e\u0301", "true", "1", "x", "x ", "x  ", "1.10", "007"]
    table = pl.DataFrame({"g": [*ours, *(f"k{at}" for at in range(others))]})
    policy = ss.Policy(table.with_row_index("threshold").select("g", "threshold"))
    rows = pl.DataFrame({"g": theirs, "s": range(11), "y": 1})
    assert flags(pl.concat([rows] * 400), policy, "s") == ([True] * 8 + [None] * 3) * 400
    assert flags(rows.with_columns(s=pl.col("s") - 1), policy, "s") == [False] * 8 + [None] * 3
    found = ss.evaluate(rows, "y", "s", cutoff=policy)
    assert dict(found["g", "threshold"].drop_nulls().rows()) == dict(rows["g", "s"].rows()[:8])
    before = pl.DataFrame({"g": ours, "s": range(10)})
    assert ss.drift(rows, "s", before, "g")["ks"].drop_nulls().to_list() == [0] * 8


def test_a_number_may_have_lost_its_zeros(flags):
    table = pl.DataFrame({"g": [1, 10], "threshold": 1})
    with pytest.raises(ss.InputError, match="keeps text such as 007"):
        flags(pl.DataFrame({"g": ["10", "01"], "s": 1}), table, "s", by="g")


def test_a_group_whose_threshold_is_null_is_a_match(flags):
    table = pl.DataFrame({"g": [1, 2], "threshold": [None, 0.5]})
    assert flags(pl.DataFrame({"g": [1, 3], "s": 1}), table, "s", by="g") == [None, None]


def test_a_time_with_no_zone_is_no_instant(flags):
    naive = pl.DataFrame({"g": [NOON], "threshold": 1, "s": 1})
    zoned = naive.with_columns(pl.col("g").dt.replace_time_zone("Asia/Kolkata"))
    for ours, theirs in [(naive, zoned), (zoned, naive)]:
        as_text = [one.cast({"g": pl.String}) for one in (ours, theirs)]
        with pytest.raises(ss.InputError, match="time zone only in"):
            flags(as_text[1], ss.Policy(as_text[0], "g", fallback=0), "s")
        with pytest.raises(ss.InputError, match="Give them one type"):
            flags(theirs, ours, "s", by="g")
    in_utc = zoned.with_columns(pl.col("g").dt.convert_time_zone("UTC"))
    for theirs in (in_utc, pl.read_csv(io.StringIO(zoned.write_csv()))):
        assert flags(theirs, zoned, "s", by="g") == [True]


def test_a_policy_that_matches_no_row_is_an_error(flags):
    others = ROWS.with_columns(pl.col("g") + "x")
    for thresholds in (TABLE, {"decline": 0.9, "review": TABLE}):
        with pytest.raises(ss.InputError, match="No row is in a group"):
            flags(others, thresholds, "p", by="g")
    with pytest.raises(ss.InputError, match="No row is in a group"):
        ss.evaluate(others, "y", "p", by="g", cutoff=TABLE)
    assert flags(others.clear(), TABLE, "p", by="g") == []
    late = pl.concat([others] * 50 + [ROWS], rechunk=False)
    assert flags(late, TABLE, "p", by="g") == [None] * 400 + FLAGS


def test_a_metric_takes_a_policy_in_its_direction():
    def flag_rates(threshold, **options):
        rate = ss.metric("flag_rate", threshold=threshold)
        return ss.evaluate(ROWS, "y", "p", "g", metrics=rate, cutoff=None, **options)["flag_rate"]

    lower = ss.Policy(0.2, direction="lower")
    with pytest.raises(ss.InputError, match="as the cutoff"):
        flag_rates(ss.Policy(TABLE))
    assert flag_rates(lower, direction="lower").to_list() == [0.25, 0.5]
    with pytest.raises(ss.InputError, match="Pass the same direction"):
        flag_rates(lower)


def test_a_later_filter_does_not_hide_a_match():
    flagged = ss.apply_thresholds(ROWS.lazy(), TABLE.head(1), "p", by="g")
    assert flagged.filter(g="b").collect()["flag"].to_list() == [None] * 4
    flagged = ss.apply_thresholds(ROWS.lazy().tail(4), TABLE.head(1), "p", by="g")
    with pytest.raises(ss.InputError, match="No row is in a group"):
        flagged.filter("flag", g="b").collect()


def test_tables_of_other_libraries_keep_their_keys():
    assert ss.Policy(duckdb.from_arrow(TABLE.to_arrow())) == ss.Policy(TABLE)
    assert ss.Policy(TABLE.head(1).to_pandas().set_index("g")) == ss.Policy(TABLE.head(1))


@pytest.mark.parametrize("given", [False, True, np.False_])
def test_true_and_false_are_not_thresholds(given):
    for call in (lambda: ss.evaluate(ROWS, "y", "p", cutoff=given), lambda: ss.Policy(given)):
        with pytest.raises(ss.InputError, match="Pass a number, or None"):
            call()


def test_a_scalar_array_or_tensor_is_a_threshold(flags):
    torch = pytest.importorskip("torch")
    for given in (np.array(0.5), torch.tensor(0.5, requires_grad=True)):
        assert flagged(ss.evaluate(ROWS, "y", "p", cutoff=given)) == [3]
        assert sum(flags(ROWS, given, "p")) == 3


@pytest.mark.parametrize(
    ("name", "values"), [("bin", [411111, 550000]), ("value", ["a", "b"]), ("is_high", [True] * 2)]
)
def test_a_key_may_be_named_like_a_result(name, values):
    table = TABLE.select("g", pl.Series(name, values), roc_auc=0.7, threshold="threshold")
    assert ss.Policy(table).by == ss.Policy(table.cast(pl.String)).by == ["g", name]


@pytest.mark.parametrize("lazy", [False, True])
def test_totals_may_leave_out_the_policys_key(lazy):
    rows, asked = ROWS.lazy() if lazy else ROWS, {"by": "sex", "totals": [["sex"], []]}
    found = ss.evaluate(rows, "y", "p", cutoff=ss.Policy(TABLE), **asked)
    assert (found["tp"] + found["fp"]).to_list() == [2, 2, 4]
    with pytest.raises(ss.InputError, match="No row is in a group"):
        ss.evaluate(
            rows, "y", "p", cutoff=ss.Policy(TABLE.with_columns(g=pl.col("g") + "x")), **asked
        )


def test_resampling_takes_the_direction_of_a_policy():
    y, p, policy = [1, 1, 0, 0] * 10, [0.1, 0.6, 0.2, 0.9] * 10, ss.Policy(0.1, direction="lower")
    assert ss.bootstrap(y, p, "recall", threshold=policy, seed=0).estimate == 0.5
    assert ss.bootstrap_cutoff(y, p, policy, seed=0)["precision"].estimate == 1
    assert ss.cross_fit_cutoff(y, p, policy, seed=0).held_out["tp"] == 10


def test_a_dict_from_key_values_to_numbers_is_not_taken_for_bands():
    rows = pl.DataFrame({"country": ["US", "DE"], "p": [0.4, 0.4]})
    numbers = {"US": 0.3, "DE": 0.5}
    with pytest.raises(ss.InputError, match=r"names bands.*table with the columns 'country'"):
        ss.Policy(numbers, by="country")
    with pytest.raises(ss.InputError, match="names bands"):
        ss.apply_thresholds(rows, numbers, "p", by="country")
    bands = ss.apply_thresholds(rows, {"review": 0.3}, "p", by="country", otherwise="approve")
    assert bands["flag"].to_list() == ["review", "review"]
