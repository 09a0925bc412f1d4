import shutil

import polars as pl
import pytest

import scoresweep as ss
from pictured import AWKWARD_LABELS, AWKWARD_SCORES, ODD_TEXT, counted, scored

pytest.importorskip("altair")
pytest.importorskip("vl_convert")
pytest.importorskip("playwright")

from playwright.sync_api import sync_playwright

from scoresweep.report import write_report

FRAME = scored()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Every page must also make no request and log no error."""
    path, requests, errors = tmp_path / "report.html", [], []
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])

    def opened(*arguments, width=1240, **options):
        write_report(path, *arguments, **options)
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert set(requests) <= {path.as_uri()}
    assert not errors


def shown_counts(page):
    return [int(page.inner_text(f"#{n}").replace(",", "")) for n in ("tp", "fp", "fn", "tn")]


def test_the_slider_moves_exact_counts_and_copies_its_threshold(open_report):
    page = open_report(FRAME, "y", ["a", "b"])
    for at, name in enumerate("ab"):
        page.click(f'[data-choose="{at}"]')
        chosen = ss.best_fbeta(FRAME["y"], FRAME[name])
        seen = {page.input_value("#threshold")}
        assert seen == {repr(chosen.threshold)}
        for key in ("ArrowRight", "PageDown", "Home", "End", "PageDown"):
            page.press("#slider", key)
            threshold = page.input_value("#threshold")
            seen.add(threshold)
            assert shown_counts(page) == counted(FRAME["y"], FRAME[name], float(threshold))
        assert len(seen) == 6
    cutoff = ss.confusion(FRAME["y"], FRAME["b"], threshold=float(threshold))
    for rate in ("precision", "recall", "fpr", "flag_rate", "accuracy"):
        shown = float(page.inner_text(f"#{rate}").rstrip("%"))
        assert shown == pytest.approx(100 * getattr(cutoff, rate), abs=0.051)
    assert page.inner_text("#fbeta") == f"{cutoff.f1:.3f}"
    page.click("#copy")
    page.wait_for_selector("#copy:text('Copied')")
    assert page.evaluate("navigator.clipboard.readText()") == threshold


@pytest.mark.parametrize("width", [1240, 360])
def test_markers_lie_on_their_curves_and_the_page_fits(open_report, width):
    page = open_report(FRAME, "y", "a", by="g", width=width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("svg .role-legend").count() == 0
    on_curve = """marker => {
        const box = marker.getBoundingClientRect();
        const path = marker.closest(".plot").querySelector(".mark-line path");
        const centre = new DOMPoint(box.x + box.width / 2, box.y + box.height / 2);
        path.style.strokeWidth = 3;
        return path.isPointInStroke(centre.matrixTransform(path.getScreenCTM().inverse()));
    }"""
    before = page.get_attribute('[data-marker="roc"] i', "style")
    for preset in ("more", "chosen", "fewer"):
        page.click(f'[data-preset="{preset}"]')
        for kind in ("roc", "pr"):
            assert page.eval_on_selector(f'[data-marker="{kind}"] i', on_curve)
    assert page.get_attribute('[data-marker="roc"] i', "style") != before

    area = page.locator('[data-marker="score"]').first
    area.click(position={"x": area.bounding_box()["width"] / 4, "y": 50})
    place = area.locator("i").bounding_box()["x"] - area.bounding_box()["x"]
    assert place == pytest.approx(area.bounding_box()["width"] / 4, abs=4)


def test_names_stay_text(open_report):
    frame = pl.DataFrame(
        {ODD_TEXT[4]: FRAME["y"], ODD_TEXT[5]: ODD_TEXT * 100, "x" * 300: FRAME["a"]}
        | dict.fromkeys(ODD_TEXT[:4], FRAME["a"])
    )
    scores = [*ODD_TEXT[:4], "x" * 300]
    page = open_report(frame, ODD_TEXT[4], scores, by=ODD_TEXT[5], title=ODD_TEXT[0], width=360)
    assert page.title() == page.inner_text("h1") == ODD_TEXT[0]
    assert page.locator("[data-choose]").all_inner_texts()[:4] == ODD_TEXT[:4]
    assert page.locator(".segments:visible tbody th").all_inner_texts() == sorted(ODD_TEXT)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(("kind", "top"), [("infinite", "inf"), ("huge integer", str(2**63 - 1))])
def test_thresholds_that_javascript_cannot_hold(open_report, kind, top):
    page = open_report(pl.DataFrame({"y": AWKWARD_LABELS, "p": AWKWARD_SCORES[kind]}), "y", "p")
    page.press("#slider", "End")
    assert page.input_value("#threshold") == top
    assert "NaN" not in page.inner_text("body")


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
        assert "no better than always answering “negative” (75.4%)" in page.inner_text("#majority")
