"""Thresholds that travel: written by `evaluate`, then gated on, applied and watched."""

import datetime

import polars as pl
import pytest

import scoresweep as ss
from command_line import rows_of, run
from scoresweep.demo import demo_rows

ROWS = demo_rows(3000).with_columns(pl.col("segment").cast(pl.String))
COLUMNS = "--label y --score p"
FORMS = ["t.json", "t.csv", "t.parquet", "t.txt"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.write_parquet("rows.parquet")


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(
    "keys",
    [
        ["007", "7", "=A1", "'=A1", "-5", "a, b", None],
        ["007"],
        [7, 10],
        [True, False],
        [datetime.date(2020, 1, 2), None],
    ],
    ids=str,
)
def test_thresholds_come_back(name, keys):
    """Each group has a threshold of its own, and low scores are the positive ones."""
    lines = [(key, y, at + 1 / 3 - y / 7) for at, key in enumerate(keys) for y in (0, 1)]
    pl.DataFrame(lines, ["g", "y", "p"], orient="row").write_parquet("data")
    chosen = rows_of(f"evaluate data {COLUMNS} --by g --direction lower")
    run(f"evaluate data {COLUMNS} --by g --direction lower -o {name}")
    again = rows_of(f"evaluate data {COLUMNS} --by g --thresholds {name}")
    for column in ("g", "direction", "threshold", "tp", "fp"):
        assert [row[column] for row in again] == [row[column] for row in chosen]


def test_a_gate_tests_the_shipped_threshold():
    run(f"evaluate - {COLUMNS} --by g -o t.json", stdin="g,y,p\na,1,.5\na,0,.1\n")
    command, tonight = (
        f"evaluate - {COLUMNS} --by g --fail-under precision=0.9",
        "g,y,p\na,1,.9\na,0,.6\n",
    )
    run(command, stdin=tonight)
    assert "is 0.5" in run(f"{command} --thresholds t.json", code=1, stdin=tonight).stderr
    new_group = "g,y,p\na,1,.9\nb,1,.9\n"
    assert "for g=b" in run(f"{command} --thresholds t.json", code=1, stdin=new_group).stderr


def test_each_model_gets_its_own_threshold():
    command = "evaluate rows.parquet --label label --score challenger"
    run(f"{command} --score score -o t.csv")
    chosen = pl.read_csv("t.csv")["threshold"].to_list()
    assert [
        r["threshold"] for r in rows_of(f"{command} --score score --thresholds t.csv")
    ] == chosen
    assert [r["threshold"] for r in rows_of(f"{command} --thresholds t.csv")] == chosen[:1]


def test_drift():
    earlier = ROWS.with_columns(score="challenger", w=pl.col("label") + 0.5)
    earlier.write_csv("earlier.csv")
    ss.sweep(earlier["label"], earlier["score"]).save("earlier.sweep")
    expected = ss.drift(ROWS, "score", earlier["score"], "segment", [0.001, 0.01], 0.1).to_dicts()
    command = "drift rows.parquet --score score --by segment --bins 0.001,0.01 --threshold 0.1"
    for reference in ("earlier.csv", "earlier.sweep"):
        assert rows_of(f"{command} --reference {reference}") == expected
    assert "psi is" in run(f"{command} --reference earlier.csv --fail-over psi=0", code=1).stderr
    [row] = rows_of("drift earlier.csv --score score --reference earlier.csv --weight w")
    assert (row["psi"], row["ks"]) == pytest.approx((0, 0))
