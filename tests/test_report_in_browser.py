import re

import numpy as np
import polars as pl
import pytest

import browsing
import scoresweep as ss
from browsing import column, enter, number, printed_sheets, shown_counts, threshold
from pictured import AWKWARD_LABELS, AWKWARD_SCORES, ODD_TEXT, counted, payments, scorecard, scored

browser, open_report = browsing.browser, browsing.open_report

FRAME = scored()


def assert_page_follows(page, frame, score, direction="higher"):
    """The headline's threshold gives the counts in the cards, the matrix and the segments."""
    at = threshold(page)
    tp, fp, fn, tn = counted(frame["y"], frame[score], at, direction=direction)
    assert f"“{score}” is at {'least' if direction == 'higher' else 'most'}" in page.inner_text(
        "#headline"
    )
    assert shown_counts(page) == [tp, fp, fn, tn]
    assert number(page.inner_text("#card-flagged .big")) == tp + fp
    recall = float(page.inner_text("#card-recall .big").rstrip("%"))
    assert recall == pytest.approx(100 * tp / (tp + fn), abs=0.051)
    parts = frame.sort("g").partition_by("g")
    expected = [counted(part["y"], part[score], at, direction=direction) for part in parts]
    assert list(map(number, column(page, "Rows flagged"))) == [tp + fp for tp, fp, _, _ in expected]
    assert [number(cell.split("\n")[-1]) for cell in column(page, "Recall")] == [
        one[0] for one in expected
    ]


def test_the_keyboard_alone_moves_the_whole_page(open_report):
    page = open_report(FRAME, "y", ["a", "b"], by="g")
    for keys in ("Tab", "Tab", "Enter", *["Tab"] * 8):
        page.keyboard.press(keys)
    assert page.evaluate("document.activeElement.id") == "slider"
    seen = [threshold(page)]
    assert seen == [ss.best_fbeta(FRAME["y"], FRAME["b"]).threshold]
    for key in ("ArrowRight", "PageDown", "Home", "End", "PageDown"):
        page.keyboard.press(key)
        seen.append(threshold(page))
        assert_page_follows(page, FRAME, "b")
    assert np.sign(np.diff(seen)).tolist() == [1, -1, -1, 1, -1]
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("#copy:text('Copied')")
    assert page.evaluate("navigator.clipboard.readText()") == repr(seen[-1])


def test_segments_are_sorted_and_the_weakest_is_marked(open_report):
    frame = FRAME.with_columns(a=pl.when(g="y").then(1 - pl.col("a")).otherwise("b"))
    page = open_report(frame, "y", "a", by="g")
    weakest, *others = ss.evaluate(frame, "y", "a", by="g").sort("roc_auc")["g"]
    for expected in ([f"{weakest}Weakest", *others], [*others[::-1], f"{weakest}Weakest"]):
        page.press("#sort-roc_auc", "Enter")
        assert page.locator("#segment-table tbody th").all_text_contents() == expected
        assert page.evaluate("document.activeElement.id") == "sort-roc_auc"
    assert f"weakest segment is “{weakest}”" in page.inner_text("#findings")


def test_typed_goals_give_what_the_rules_give(open_report):
    frame = scorecard()
    page = open_report(frame, "y", "points", by="g", direction="lower")
    for field, text, rule in (
        ("threshold", "600.5", 600.5),
        ("goal-rows", "1,000", ss.Budget(rows=1000)),
        ("goal-recall", "80%", ss.Maximize("precision", at_least={"recall": 0.8})),
        ("goal-precision", "70", ss.Maximize("recall", at_least={"precision": 0.7})),
        ("price-fn", "9", ss.MinCost(fp=2, fn=9)),
    ):
        if field == "price-fn":
            page.fill("#price-fp", "2")
        enter(page, field, text)
        expected = ss.best_cutoff(frame["y"], frame["points"], rule, direction="lower")
        assert threshold(page) == expected.threshold
        assert_page_follows(page, frame, "points", "lower")
    assert number(page.inner_text("#card-cost .big")) == expected.value
    assert "ccuracy" not in page.inner_text("#findings")
    for field, text in (("goal-recall", "0,8"), ("goal-precision", "101"), ("threshold", "high")):
        enter(page, field, text)
        assert "The choice is unchanged" in page.inner_text("#note")
        assert threshold(page) == expected.threshold


def test_a_value_between_stops_says_which_stop_it_took(open_report):
    frame = scored(20_000).cast({"a": pl.Float32})
    page = open_report(frame, "y", "a", by="g")
    enter(page, "threshold", "0.3")
    assert (threshold(page), page.inner_text("#note")) == (pytest.approx(0.3), "")
    assert_page_follows(page, frame, "a")
    enter(page, "threshold", "0.312345")
    assert f"for 0.312345, and took the nearest stop: {threshold(page)}" in page.inner_text("#note")
    assert_page_follows(page, frame, "a")
    enter(page, "goal-rows", "4500")
    assert page.inner_text("#card-flagged .big") == "4,500"


def test_a_link_a_reload_and_back_keep_the_choice(open_report):
    page = open_report(FRAME, "y", ["a", "b"], by="g")
    shown = [page.inner_text("#decision")]
    for act in (
        lambda: enter(page, "goal-recall", "90"),
        lambda: page.click('[data-choose="1"]'),
        lambda: page.fill("#price-fp", "1") or enter(page, "price-fn", "5"),
        lambda: page.press("#slider", "PageUp"),
    ):
        act()
        shown.append(page.inner_text("#decision"))
    assert len(set(shown)) == 5
    assert "Cost" in shown[-1]
    other = page.context.new_page()
    other.goto(page.url)
    page.reload()
    assert other.inner_text("main") == page.inner_text("main")
    while shown:
        page.wait_for_function("text => decision.innerText === text", arg=shown.pop())
        page.evaluate("history.back()" if shown else "0")
    other.goto(other.url.partition("#")[0] + "#model=gone&threshold=0.1")
    assert "no model “gone”" in other.inner_text("#link-refused")


def test_a_weighted_budget_shows_weights_money_and_each_segments_share(open_report):
    frame, options = payments(), {"by": "g", "weight": "w", "amount": "amount"}
    rule = ss.SharedBudget(rows=500, maximize="tp_amount")
    page = open_report(frame, "y", "a", cutoff=rule, **options)
    expected = ss.evaluate(frame, "y", "a", cutoff=rule, **options)
    assert "own threshold" in page.inner_text("#headline")
    assert list(map(number, column(page, "Own threshold"))) == expected["threshold"].to_list()
    assert number(page.inner_text("#card-amount .big")) == round(expected["tp_amount"].sum())
    assert "Met on these rows: a flagged weight of at most 500" in page.inner_text("#findings")
    enter(page, "threshold", "0.1")
    money = frame["w"] * frame["amount"]
    assert number(page.inner_text("#card-amount .big")) == round(
        counted(frame["y"], frame["a"], 0.1, money)[0]
    )
    expected = [counted(p["y"], p["a"], 0.1, p["w"])[:2] for p in frame.sort("g").partition_by("g")]
    assert list(map(number, column(page, "Weight flagged"))) == pytest.approx(
        np.sum(expected, 1), rel=1e-3
    )
    assert "Missed on these rows: a flagged weight of at most 500" in page.inner_text("#findings")
    assert not re.search("Rows flagged|ccuracy is|SharedBudget", page.inner_text("main"))


def test_rounding_neither_meets_a_bound_nor_hides_a_difference(open_report):
    frame = pl.DataFrame(
        {"y": [3999, 1, 1000, 0], "n": [7997, 1, 1000, 10**5], "p": [0.9, 0.6, 0.4, 0.1]}
    )
    page = open_report(
        frame, "y", "p", trials="n", cutoff=ss.Maximize("precision", at_least={"recall": 0.8})
    )
    enter(page, "threshold", "0.9")
    assert page.inner_text("#card-recall .big") == "79.98%"
    assert "Missed on these rows: recall at least 80%. Here it is 79.98%" in page.inner_text(
        "#findings"
    )
    ours, theirs = re.findall(r"([\d.]+)%", page.inner_text("#findings li:has-text('accuracy')"))[
        :2
    ]
    assert float(ours) > float(theirs)
    enter(page, "threshold", "0.6")
    assert "Met on these rows: recall at least 80%. Here it is 80.0%" in page.inner_text(
        "#findings"
    )


@pytest.mark.parametrize(
    ("scores", "options", "said"),
    [
        (["a", "b"], {}, "“b” is the best model. It leads “a” by 0.1"),
        (["a", "near"], {}, "No model is clearly best"),
        (["a", "same"], {}, "No model is best"),
        (["a", "holed"], {"missing": "drop"}, "on the rows that both score (500 rows)"),
        ("a", {"direction": "lower"}, "ranks backwards"),
        ("a", {"reference": FRAME["a"] / 2 + 0.01}, "drifted far from the reference"),
        (
            "a",
            {"cutoff": ss.MinCost(at_least={"precision": 0.9, "recall": 0.99})},
            "No threshold gives",
        ),
    ],
)
def test_findings(open_report, scores, options, said):
    frame = FRAME.with_columns(
        near=pl.col("a").round(2),
        same=2 * pl.col("a"),
        holed=pl.when(pl.row_index() < 500).then("b"),
    )
    assert said in open_report(frame, "y", scores, **options).inner_text("#findings")


def test_markers_lie_on_their_curves_and_steps_on_the_right_side(open_report):
    frame = pl.DataFrame({"y": [0, 1, 1, 0, 1, 1, 0, 1], "p": [0.0, 2, 2, 5, 8, 11, 1, 3]})
    page = open_report(frame, "y", "p")
    on_line = """(line, [x, y]) => line.isPointInStroke(new DOMPoint(
        FRAME.left + x * (FRAME.right - FRAME.left),
        FRAME.bottom - y * (FRAME.bottom - FRAME.top)))"""
    for at in (1.5, 2.5, 4, 6.5, 9.5):
        enter(page, "threshold", str(at))
        tp, fp, fn, tn = counted(frame["y"], frame["p"], at)
        recall = tp / (tp + fn)
        assert page.eval_on_selector("#by-threshold > svg > .recall", on_line, [at / 11, recall])
        for chart, point in (("roc", [fp / (fp + tn), recall]), ("pr", [recall, tp / (tp + fp)])):
            assert page.eval_on_selector(f"#{chart} .chosen", on_line, point)
            ring = [float(page.get_attribute(f"#{chart} .ring", name)) for name in ("cx", "cy")]
            assert ring == pytest.approx([52 + 294 * point[0], 208 - 198 * point[1]], abs=0.1)
    assert "At 0.5" not in page.inner_text("main")


def test_each_colour_has_one_meaning(open_report):
    page = open_report(FRAME, "y", ["a", "b"])
    keys = "keys => keys.map(k => [getComputedStyle(k.querySelector('path')).stroke, k.innerText])"
    meanings, ink = {}, page.evaluate("getComputedStyle(document.body).color")
    for colour, name in page.eval_on_selector_all(".legend span", keys):
        assert colour == ink or meanings.setdefault(colour, name) == name
    assert set(meanings.values()) == {"a", "b", "Positives", "Negatives"}


def test_on_a_phone_a_swipe_scrolls_and_a_tap_chooses(open_report):
    frame = FRAME.with_columns(pl.col("a", "b") * 1e-4)
    page = open_report(frame, "y", ["a", "b"], by="g", phone=True)
    touch, before = page.context.new_cdp_session(page), threshold(page)
    for target in ("#slider", "#by-threshold", "#by-class"):
        page.eval_on_selector(target, "node => node.scrollIntoView({block: 'center'})")
        box, top = page.locator(target).bounding_box(), page.evaluate("scrollY")
        x, y = box["x"] + 0.8 * box["width"], box["y"] + box["height"] / 2
        for kind, step in (("touchStart", 0), *(("touchMove", n) for n in range(1, 7))):
            points = [{"x": x - 2 * step, "y": y - 25 * step}]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_timeout(150)  # a finger at rest does not fling the page
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        assert page.evaluate("scrollY") > top + 50
        assert threshold(page) == before
    page.tap("#by-class", position={"x": 60, "y": 100})
    assert threshold(page) < 1e-5
    assert_page_follows(page, frame, "a")
    clipped = """all => all.filter(node => node.scrollWidth > node.clientWidth + 1
        || node.getBoundingClientRect().right > 360).map(node => node.textContent)"""
    assert page.eval_on_selector_all("td, tbody th, #headline, input, html", clipped) == []
    assert "worse" in column(page, "ROC AUC against “b”", "model")[0]


def test_the_printout_is_the_choice_without_the_controls(open_report, tmp_path):
    frame = payments().with_columns(
        g=pl.format("{} {}", pl.lit("segment" * 8), pl.row_index() % 30)
    )
    page = open_report(frame, "y", ["a", "b"], by="g", amount="amount", cutoff=ss.MinCost(fn=5))
    page.click('[data-choose="1"]')
    enter(page, "threshold", "0.25")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
    assert page.locator("input:visible, button:visible:not([id^=sort])").count() == 0
    sheets = printed_sheets(page, tmp_path / "report.pdf")
    # The decision, the segments and the approval.
    assert "".join(sheets).count("“b” is at least 0.25") == 3
    for heading in page.locator("h2:visible, h3:visible").all_inner_texts():
        assert not any(sheet.rstrip().endswith(heading) for sheet in sheets)


def test_names_stay_text(open_report):
    frame = pl.DataFrame(
        {ODD_TEXT[4]: FRAME["y"], ODD_TEXT[5]: ODD_TEXT * 100, "x" * 300: FRAME["a"]}
        | dict.fromkeys(ODD_TEXT[:4], FRAME["a"])
    )
    scores, text = [*ODD_TEXT[:4], "x" * 300], dict.fromkeys(("title", "source"), ODD_TEXT[0])
    page = open_report(frame, ODD_TEXT[4], scores, by=ODD_TEXT[5], phone=True, **text)
    assert page.title() == page.inner_text("h1") == ODD_TEXT[0]
    assert page.locator("[data-choose]").all_inner_texts()[:4] == ODD_TEXT[:4]
    names = page.locator("#segment-table tbody th").all_text_contents()
    assert [name.removesuffix("Weakest") for name in names] == sorted(ODD_TEXT)
    page.click('[data-choose="2"]')
    page.reload()
    assert ODD_TEXT[2] in page.inner_text("#headline")
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_awkward_scores_and_one_class_show_no_undefined_value(open_report):
    frame = pl.DataFrame({"y": AWKWARD_LABELS, "g": [1, 2] * 3, **AWKWARD_SCORES})
    tops = {"infinite": "inf", "huge integer": str(2**63 - 1)}
    for label in (pl.col("y") * 0, "y"):
        page = open_report(frame, label, list(AWKWARD_SCORES), by="g")
        for at, kind in enumerate(AWKWARD_SCORES):
            page.click(f'[data-choose="{at}"]')
            page.press("#slider", "End")
            assert page.input_value("#threshold") == tops.get(kind, page.input_value("#threshold"))
            assert not re.search("NaN|undefined|null", page.inner_html("main"))


def test_pizza_shows_what_one_half_does(open_report, reference):
    published = {
        "naive_bayes": [7, 16, 987, 3030],
        "logistic": [35, 52, 959, 2994],
        "logistic_balanced": [478, 1074, 516, 1972],
    }
    page = open_report(reference("pizza_scores"), "label", list(published))
    for name, counts in published.items():
        page.get_by_role("button", name=name, exact=True).click()
        page.get_by_role("button", name="0.5", exact=True).click()
        assert shown_counts(page) == counts
        assert "no better than always answering “negative” (75.4%)" in page.inner_text("#findings")
