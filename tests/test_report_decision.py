"""A reader changes the decision in a browser, takes the policy away, and signs it."""

import re
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import pytest

import browsing
import scoresweep as ss
from browsing import enter, number, printed_sheets, shown_counts, threshold
from command_line import rows_of
from pictured import ODD_TEXT, payments, scorecard, scored, unlike_segments

browser, open_report = browsing.browser, browsing.open_report

FRAME = scored()


def downloaded(page, folder):
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(folder / "policy.json")
    return folder / "policy.json"


def copied(page, button):
    page.click(button)
    page.wait_for_selector(f"{button}:text('Copied')")
    return page.evaluate("navigator.clipboard.readText()")


def assert_hands_over_what_it_counts(page, frame, score, folder):
    """The file and the SQL are the library's own, and flag the rows that the page counts."""
    path = downloaded(page, folder)
    policy = ss.Policy.load(path)
    flags = ss.apply_thresholds(frame, policy, score)["flag"]
    y = frame["y"]
    assert shown_counts(page) == [(a & b).sum() for a in (flags, ~flags) for b in (y, ~y)]
    policy.save(folder / "again.json")
    assert path.read_text("utf-8") == (folder / "again.json").read_text("utf-8")
    dialects = "duckdb", "sqlite", "snowflake"
    sql = {one: page.evaluate("form => policyText(choice, form)", one) for one in dialects}
    if frame[score].dtype.is_float():
        assert sql["snowflake"] == policy.sql(score, "snowflake")
    assert copied(page, "#copy-sql") == sql["duckdb"]
    assert duckdb.sql(f"select {sql['duckdb']} from frame").pl().to_series().equals(flags)
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_pandas().to_sql("frame", database)
        found = database.execute(f"select {sql['sqlite']} from frame").fetchall()
    assert [flag for (flag,) in found] == flags.to_list()
    return policy


def test_a_changed_shared_budget_stays_shared_and_is_handed_over(open_report, tmp_path):
    frame = unlike_segments().with_columns(pl.col("a").cast(pl.Float32))
    page = open_report(frame, "y", "a", by="g", cutoff=ss.SharedBudget(rows=1500))
    opening = shown_counts(page)
    assert_hands_over_what_it_counts(page, frame, "a", tmp_path)

    enter(page, "goal-rows", "2,000")
    tp, fp, _, _ = shown_counts(page)
    assert "own threshold" in page.inner_text("#headline")
    assert 1980 <= tp + fp <= 2000
    shared = ss.evaluate(frame, "y", "a", by="g", cutoff=ss.SharedBudget(rows=2000))["tp"].sum()
    assert tp == pytest.approx(shared, rel=0.01)
    assert tp > 1.05 * ss.best_cutoff(frame["y"], frame["a"], ss.Budget(rows=2000)).tp
    findings = page.inner_text("#findings")
    assert "Met on these rows: at most 2,000 rows" in findings
    assert "Missed" not in findings
    assert_hands_over_what_it_counts(page, frame, "a", tmp_path)

    (tmp_path / "copied.json").write_text(copied(page, "#copy"), "utf-8")
    frame.write_csv(tmp_path / "rows.csv")
    flagged = rows_of(f"apply {tmp_path}/rows.csv --score a --thresholds {tmp_path}/copied.json")
    assert sum(row["flag"] for row in flagged) == tp + fp

    enter(page, "goal-rows", "1500")
    assert shown_counts(page) == opening
    enter(page, "goal-recall", "50")
    assert "One threshold for all segments." in page.inner_text("#findings")
    assert_hands_over_what_it_counts(page, frame, "a", tmp_path)


def test_segments_that_do_not_differ_share_one_threshold_under_a_changed_budget(open_report):
    frame = scored(4000).with_columns(g=pl.row_index() % 40)
    page = open_report(frame, "y", "a", by="g", cutoff=ss.SharedBudget(rows=300))
    enter(page, "goal-rows", "500")
    assert len(set(browsing.column(page, "Own threshold"))) == 1
    assert "40 of the 40 segments take one threshold" in page.inner_text("#findings")
    assert page.inner_text("#card-flagged .big") == "500"


def test_changed_costs_give_each_segment_its_cheapest_threshold(open_report, tmp_path):
    keys = pl.Series([None, *ODD_TEXT]).gather(np.arange(3000) % 7)
    frame = scorecard().with_columns(payments()["amount"], direction=keys, model=pl.col("w") > 1)
    options = {"by": ["direction", "model"], "direction": "lower", "amount": "amount"}
    page = open_report(frame, "y", "points", cutoff=ss.MinCost(fp=1, fn=3), **options)
    page.get_by_role("button", name="One for each segment").click()
    for name, price in {"fp": "2", "fn": "0", "fp_amount": "0.01"}.items():
        page.fill(f"#price-{name}", price)
    enter(page, "price-fn_amount", "0.1")
    rule = ss.MinCost(fp=2, fn=0, fp_amount=0.01, fn_amount=0.1)
    parts = frame.partition_by(options["by"])
    own = [
        ss.best_cutoff(p["y"], p["points"], rule, direction="lower", amount=p["amount"])
        for p in parts
    ]
    assert number(page.inner_text("#card-cost .big")) == round(sum(one.value for one in own))
    assert_hands_over_what_it_counts(page, frame, "points", tmp_path)


def test_a_given_policy_is_handed_back_whole(open_report, tmp_path):
    table = pl.DataFrame({"g": ["x", "gone"], "threshold": [0.3, 0.9]})
    page = open_report(FRAME, "y", "a", cutoff=ss.Policy(table, fallback=0.2))
    policy = assert_hands_over_what_it_counts(page, FRAME, "a", tmp_path)
    assert policy.sql("a") == ss.Policy(table, fallback=0.2).sql("a")
    listed = page.locator("#threshold-list li").all_text_contents()
    assert {"x 0.3", "gone 0.9", "Any other 0.2"} <= set(listed)


def test_the_signed_pages_hold_every_threshold_and_the_numbers(open_report, tmp_path, monkeypatch):
    monkeypatch.setattr("scoresweep.report.stops.MAX_SEGMENTS", 5)  # the rest have no row
    frame = payments(4000).with_columns(g=pl.format("shop{}", pl.row_index() % 400))
    options = {"by": "g", "amount": "amount", "title": "Card fraud", "source": "march.csv"}
    page = open_report(frame, "y", "a", cutoff=ss.SharedBudget(rows=1500), **options)
    enter(page, "goal-rows", "2000")
    policy = assert_hands_over_what_it_counts(page, frame, "a", tmp_path)
    sheets = printed_sheets(page, tmp_path / "report.pdf")
    listing = "".join(sheets).partition("threshold: Card fraud")[2]
    printed = dict(re.findall(r"(shop\d+) +(inf|[\d.]+)", listing.replace("flags nothing", "inf")))
    assert len(printed) == 400
    assert page.inner_text("#card-flagged .big") == "2,000"
    limits = frame["g"].replace_strict(printed).cast(pl.Float64)
    assert (frame["a"] >= limits).equals(ss.apply_thresholds(frame, policy, "a")["flag"])
    numbers = page.locator("#cards .big").all_inner_texts()
    for text in ("Signature", "Approval: Card fraud", "march.csv", "at most 2,000 rows", *numbers):
        assert text in sheets[-1]


def test_the_lowest_cost_is_claimed_only_at_its_costs_and_costs_can_go(open_report):
    page = open_report(FRAME, "y", "a", cutoff=ss.MinCost(fp=1, fn=20))
    opening = page.inner_text("#decision")
    enter(page, "price-fp", "50")
    page.click('[data-preset="rule"]')
    assert page.inner_text("#decision") == opening
    page.evaluate("location.hash = 'cost_fp=50&cost_fn=20'")
    page.wait_for_selector("#basis:has-text('50 for a false alarm')")
    assert "lowest" not in page.inner_text("#basis")

    before = page.inner_text("#decision")
    enter(page, "price-fn", "")
    assert "Type a number" in page.inner_text("#costs + #note")
    assert page.inner_text("#decision") == before
    for remove in (lambda: enter(page, "price-fp", ""), lambda: page.click("#no-costs")):
        remove()
        page.reload()
        assert not re.search("Cost|lowest", page.inner_text("#decision"))
        assert page.input_value("#price-fp") == ""
        page.fill("#price-fp", "1")
        enter(page, "price-fn", "2")
        assert "the lowest cost" in page.inner_text("#basis")


@pytest.mark.parametrize("phone", [False, True])
def test_a_button_takes_what_was_typed_without_enter(open_report, tmp_path, phone):
    page = open_report(FRAME, "y", "a", phone=phone)
    press = page.tap if phone else page.click
    page.fill("#goal-rows", "100")
    press("#copy")
    page.wait_for_selector("#copy:text('Copied')")
    expected = ss.best_cutoff(FRAME["y"], FRAME["a"], ss.Budget(rows=100)).threshold
    assert page.evaluate("navigator.clipboard.readText()") == repr(expected)

    page.fill("#threshold", "0,3")
    for _ in range(2):
        press("#copy")
        assert "with a point for decimals" in page.inner_text(".beside + #note")
        assert page.inner_text("#copy") == "Copy"
        assert page.evaluate("document.activeElement.value") == "0,3"

    enter(page, "threshold", "0.3")
    page.fill("#price-fp", "1")
    page.fill("#price-fn", "9")
    cheapest = ss.best_cutoff(FRAME["y"], FRAME["a"], ss.MinCost(fp=1, fn=9))
    assert ss.Policy.load(downloaded(page, tmp_path)).sql("a") == ss.Policy(cheapest).sql("a")


def test_a_look_at_another_model_or_at_a_legend_loses_nothing(open_report):
    page = open_report(FRAME, "y", ["a", "b"], phone=True)
    enter(page, "threshold", "0.3")
    page.tap('[data-choose="1"]')
    enter(page, "threshold", "0.6")
    for model, expected in ((0, 0.3), (1, 0.6), (0, 0.3)):
        page.tap(f'[data-choose="{model}"]')
        assert threshold(page) == expected
    for chart in ("#by-threshold", "#by-class"):
        for position in ({"x": 100, "y": 8}, {"x": 8, "y": 100}):  # the legend, and an axis
            page.tap(chart, position=position)
            assert threshold(page) == 0.3


def test_the_range_at_a_chosen_threshold_allows_for_the_choice(open_report):
    frame = scored(2000)
    page = open_report(frame, "y", "a")

    def shown(rate):
        return [
            float(end) / 100
            for end in re.findall(r"([\d.]+)%", page.inner_text(f"#card-{rate}"))[-2:]
        ]

    for field, text, rule in (
        ("threshold", "", ss.MaxFBeta(1)),
        ("goal-rows", "300", ss.Budget(rows=300)),
        ("goal-recall", "80", ss.Maximize("precision", at_least={"recall": 0.8})),
        ("goal-precision", "40", ss.Maximize("recall", at_least={"precision": 0.4})),
    ):
        enter(page, field, text)
        expected = ss.evaluate(frame, "y", "a", cutoff=rule, ci=0.95).row(0, named=True)
        for rate in ("recall", "precision"):
            ends = [expected[f"{rate}_{end}"] for end in ("low", "high")]
            assert shown(rate) == pytest.approx(ends, abs=0.15 * (ends[1] - ends[0]))
    met = r"Met on these rows: precision at least 40%. Here it is [\d.]+%, with a 95% range of 3"
    assert re.search(met, page.inner_text("#findings"))
    chosen = shown("recall")
    page.press("#slider", "ArrowRight")
    assert np.diff(shown("recall")) < np.diff(chosen) / 1.5


def test_a_closed_clipboard_leaves_the_text_selected(open_report):
    page = open_report(FRAME, "y", -pl.col("a"))
    page.evaluate("navigator.clipboard.writeText = undefined")
    page.select_option("#dialect", "bigquery")
    page.click("#copy-sql")
    page.wait_for_selector("#copy-sql:text('Press Ctrl+C')")
    selected = page.evaluate("getSelection().toString()")
    assert selected == ss.Policy(threshold(page)).sql("a", "bigquery")
    assert "“a” is computed" in page.inner_text("#decision")
