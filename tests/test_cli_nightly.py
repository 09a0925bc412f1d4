"""The nightly job from the shell."""

from pathlib import Path

import polars as pl
import pytest

import scoresweep as ss
from command_line import refusal, run
from nightly_contract import ROWS, assert_same

COLUMNS = "--label y --score p"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.write_parquet("rows.parquet")
    ROWS.with_columns(p=1 - pl.col("p")).write_csv("broken.csv")


def table(arguments):
    run(f"{arguments} -o result.parquet")
    return pl.read_parquet("result.parquet")


@pytest.mark.parametrize("name", ["counts.parquet", "counts.csv"])
def test_commands_read_the_counts_that_counts_wrote(name):
    rows = f"rows.parquet {COLUMNS} --weight w --direction lower"
    run(f"counts {rows} --by shop -o {name}")
    for command in ("evaluate --ci 0.9", "curves", "lift", "disparity"):
        assert_same(table(f"{command} {name} --by shop"), table(f"{command} {rows} --by shop"))
    expected = ss.score_counts(ROWS, "y", "p", digits=1, weight="w", direction="lower")
    assert_same(table(f"counts {name} --digits 1"), expected)


def test_drift_of_counts_with_totals():
    run(f"counts rows.parquet {COLUMNS} --by shop -o before.csv")
    run(f"counts broken.csv {COLUMNS} --by shop -o now.parquet")
    expected = table("drift broken.csv --score p --reference rows.parquet --by shop --totals cube")
    assert_same(table("drift now.parquet --reference before.csv --by shop --totals cube"), expected)


def test_lines_of_counts_are_not_taken_for_rows():
    run(f"counts rows.parquet {COLUMNS} --digits 1 -o counts.csv")
    piped = Path("counts.csv").read_text()
    printed = run("drift - --score score --reference counts.csv --format csv", stdin=piped).stdout
    assert pl.read_csv(printed.encode())["rows", "ks"].row(0) == (ROWS.height, 0)
    for command in ("changes", "drift"):
        message = refusal(f"{command} counts.csv --reference rows.parquet")
        assert "Count the rows of rows.parquet" in message


def test_keys_that_csv_output_guards_come_back_from_counts():
    shop = pl.col("shop").replace_strict(
        ROWS["shop"].drop_nulls().unique().sort()[:2], ["-A", "'=b"], default="c"
    )
    ROWS.with_columns(shop=shop).write_parquet("rows.parquet")
    rows = f"rows.parquet {COLUMNS} --by shop"
    for name in ("counts.csv", "counts.parquet", "again.parquet"):
        run(f"counts {rows} -o {name}")
    merged = table("evaluate counts.csv counts.parquet --by shop")
    assert_same(merged, table("evaluate counts.parquet again.parquet --by shop"))
    expected = table(f"changes {rows} --reference rows.parquet")
    assert_same(table(f"changes {rows} --reference counts.csv"), expected)


def test_counts_of_two_kinds_do_not_mix():
    run(f"counts rows.parquet {COLUMNS} -o a.csv")
    run(f"counts rows.parquet {COLUMNS} --direction lower -o b.csv")
    assert "direction" in refusal("evaluate a.csv b.csv")


@pytest.mark.parametrize(
    ("flags", "totals"), [("cube", "cube"), ("'day, shop' --totals ''", [["shop"], []])]
)
def test_totals_and_windows(flags, totals):
    ROWS.write_csv("rows.csv")
    found = table(
        f"evaluate rows.csv {COLUMNS} --by day --by shop --window day=3d --totals {flags}"
    )
    expected = ss.evaluate(ROWS, "y", "p", ["day", "shop"], totals=totals, window={"day": "3d"})
    assert_same(found, expected.cast({"day": pl.String}))


@pytest.mark.parametrize("reference", ["rows.parquet", "counts.csv"])
def test_a_failed_gate_says_where_and_still_writes_its_table(reference):
    run(f"counts rows.parquet {COLUMNS} --by app -o counts.csv")
    gate = f"{COLUMNS} --reference {reference} --by app --totals rollup --fail-if-worse"
    run(f"changes rows.parquet {gate}")
    message = run(f"changes broken.csv {gate} --always-write seen.parquet", code=1).stderr
    assert "roc_auc got worse, from 0.7" in message
    assert "level=(all)" in message
    assert pl.read_parquet("seen.parquet")["worse"].to_list() == [True] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate", "Without --label and --score, the data must be a counts"),
        ("evaluate --label y", "Give both --label and --score"),
        (f"evaluate {COLUMNS} --window 7d", "must be like day=7d"),
        (f"evaluate {COLUMNS} --totals shop", "not one of the keys in --by"),
        ("compare", "compare needs two models"),
    ],
)
def test_mistakes(arguments, message):
    assert message in refusal(f"{arguments} rows.parquet")


def test_counts_are_not_written_among_their_own_input():
    Path("days").mkdir()
    run(f"counts rows.parquet {COLUMNS} -o days/monday.parquet")
    assert "count twice" in refusal("counts days -o days/all.parquet")
    assert not Path("days/all.parquet").exists()


def test_a_total_is_not_a_group_without_a_threshold():
    run(f"evaluate rows.parquet {COLUMNS} --by app -o cuts.json")
    result = run(f"evaluate rows.parquet {COLUMNS} --by app --totals rollup --thresholds cuts.json")
    assert result.stderr == ""
