"""Opening a report in Chromium, and reading it."""

import shutil
import subprocess

import pytest

pytest.importorskip("altair")
pytest.importorskip("vl_convert")
pytest.importorskip("playwright")

from playwright.sync_api import sync_playwright

from scoresweep.report import write_report

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Every page must also make no request and log no error."""
    path, requests, errors, contexts = tmp_path / "report.html", [], [], []

    def opened(*arguments, phone=False, **options):
        write_report(path, *arguments, **options)
        permissions = ["clipboard-read", "clipboard-write"]
        contexts.append(
            browser.new_context(offline=True, permissions=permissions, **(PHONE if phone else {}))
        )
        contexts[-1].on("request", lambda request: requests.append(request.url))
        contexts[-1].on("weberror", lambda error: errors.append(error.error))
        contexts[-1].on("console", lambda message: errors.append(message.text))
        page = contexts[-1].new_page()
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert {url.partition("#")[0] for url in requests if not url.startswith("blob:")} <= {
        path.as_uri()
    }
    assert not errors


def number(text):
    return float(text.split()[0].replace(",", ""))


def shown_counts(page):
    return [number(page.inner_text(f"#{cell}")) for cell in ("tp", "fp", "fn", "tn")]


def threshold(page):
    return float(page.inner_text("#headline").removesuffix(", which flags nothing").split()[-1])


def column(page, title, table="segment"):
    return page.locator(f'#{table}-table td[data-title="{title}"]').all_inner_texts()


def enter(page, field, text):
    page.fill(f"#{field}", text)
    page.press(f"#{field}", "Enter")


def printed_sheets(page, path):
    page.pdf(path=path, format="A4")
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on the PATH")
    command = ["pdftotext", "-layout", path, "-"]
    text = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    return text.split("\f")[:-1]
