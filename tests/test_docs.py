"""The examples in the manual run, and its links lead somewhere."""

import doctest
import re
from pathlib import Path

import pytest

from command_line import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RECIPES = ROOT / "docs/recipes.md"
# Its examples need a session, so the Spark tests run them.
PAGES.remove(ROOT / "docs/spark.md")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run_examples(page, namespace):
    for block in examples(page):
        if block.startswith("# On Spark") and "spark" not in namespace:
            continue  # the Spark tests run these
        if block.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(block, namespace, page.name, str(page), 0)
            runner = doctest.DocTestRunner(
                optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
            )
            assert not runner.run(test, clear_globs=False).failed
            namespace.update(test.globs)
        else:
            exec(compile(block, page.name, "exec"), namespace)


def recipes():
    start, *sections = RECIPES.read_text("utf-8").split("\n## ")
    return [pytest.param(start + text, id=text.partition("\n")[0]) for text in sections]


@pytest.mark.parametrize("text", recipes())
def test_recipes(text, tmp_path):
    for library in re.findall(r"^import (\w+)", text, re.MULTILINE):
        pytest.importorskip(library)
    (page := tmp_path / RECIPES.name).write_text(text, "utf-8")
    run_examples(page, {})


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p != RECIPES], ids=lambda page: page.name
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page, {})


@pytest.mark.parametrize("name", ["nightly.md"])
def test_commands(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / name).read_text("utf-8"), re.DOTALL)
    commands = "".join(blocks).replace("\\\n", "").splitlines()
    assert commands
    for command in commands:
        run(command.removeprefix("scoresweep "))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "docs/spark.md"], ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
