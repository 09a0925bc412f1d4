"""Thresholds that travel: written by `evaluate`, then gated on, applied and watched."""

import datetime
import math
import os
from pathlib import Path

import polars as pl
import pytest

import scoresweep as ss
from command_line import refusal, rows_of, run
from scoresweep.demo import demo_rows

ROWS = demo_rows(3000).with_columns(pl.col("segment").cast(pl.String))
COLUMNS = "--label y --score p"
FORMS = ["t.json", "t.csv", "t.parquet", "t.txt"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.write_parquet("rows.parquet")


def flags(arguments, **options):
    return [row["flag"] for row in rows_of(f"apply {arguments} --score p", **options)]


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
    assert flags(f"data --by g --thresholds {name}") == [False, True] * len(keys)


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("scores", [(math.inf, 1e308), (2**63 + 1, 2**63), (0.1 + 0.2, 0.3)])
def test_awkward_thresholds_come_back(name, scores):
    text = "y,p\n1,{!r}\n0,{!r}\n".format(*scores)
    run(f"evaluate - {COLUMNS} -o {name}", stdin=text)
    assert flags(f"- --thresholds {name}", stdin=text) == [True, False]


def test_an_infinite_threshold_comes_back_through_polars():
    rows = pl.DataFrame({"g": [*range(200)] * 2, "y": [1] * 200 + [0] * 200})
    rows = rows.with_columns(p=pl.Series([1.0] * 199 + [math.inf] + [0.0] * 200))
    run(f"evaluate - {COLUMNS} --by g -o t.json", stdin=rows.write_csv())
    flagged = ss.apply_thresholds(rows, pl.read_json("t.json"), "p", by="g")
    assert flagged["flag"].to_list() == (rows["y"] == 1).to_list()
    Path("old.json").write_text('[{"threshold": 1e999}]')
    assert flags("- --thresholds old.json", stdin="p\ninf\n1e308\n") == [True, False]


@pytest.mark.parametrize("name", FORMS)
def test_a_key_that_is_a_number_on_one_night_only(name):
    run(f"evaluate - {COLUMNS} --by g -o {name}", stdin="g,y,p\n007,1,5\n007,0,4\n8,1,2\n8,0,1\n")
    assert flags(f"- --by g --thresholds {name}", stdin="g,p\n7,9\n8,3\n") == [None, True]
    run(f"evaluate - {COLUMNS} --by g -o {name}", stdin="g,y,p\n7,1,5\n7,0,4\n")
    assert flags(f"- --by g --thresholds {name}", stdin="g,p\n7,9\n007,9\n") == [True, None]
    assert "for each 'g'" in refusal(f"apply - --score p --thresholds {name}", stdin="g,p\n7,9\n")


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
def test_a_time_is_one_key_however_it_is_written(name, zone):
    times = pl.Series([datetime.datetime(2020, 1, 2, hour) for hour in (0, 0, 5, 5)])
    rows = pl.DataFrame({"g": times.dt.replace_time_zone(zone), "y": [0, 1] * 2, "p": [1, 2, 3, 4]})
    rows.write_parquet("data.parquet")
    rows.write_csv("data.csv")
    for first, later in [("data.parquet", "data.csv"), ("data.csv", "data.parquet")]:
        run(f"evaluate {first} {COLUMNS} --by g -o {name}")
        assert flags(f"{later} --by g --thresholds {name}") == [False, True] * 2


@pytest.mark.parametrize(
    "header", ["G,THRESHOLD,DIRECTION", "g , threshold ,direction", "G,threshold,Direction"]
)
@pytest.mark.parametrize("key", ["g", "G"])
def test_a_table_whose_names_changed_case(header, key):
    Path("t.csv").write_text(f"{header}\na,1,lower\nb,3,lower\n")
    assert flags(f"- --by {key} --thresholds t.csv", stdin="g,p\na,2\nb,2\n") == [False, True]


def test_a_night_with_no_rows_or_no_keys():
    Path("t.csv").write_text("g,threshold\na,1\n")
    assert flags("- --by g --thresholds t.csv", stdin="g,p\n") == []
    assert flags("- --by g --thresholds t.csv --fallback 1", stdin="g,p\n,2\n") == [True]


def test_groups_with_no_threshold_get_a_note():
    run(f"evaluate - {COLUMNS} --by g -o t.json", stdin="g,y,p\na,1,2\na,0,1\n")
    later, options = "g,y,p\na,1,2\nb,0,1\nb,0,1\n", "--score p --by g"
    for policy in ("--thresholds t.json", "--band x=t.json"):
        assert "2 of the rows" in run(f"apply - {options} {policy}", stdin=later).stderr
    assert (
        "1 of the groups"
        in run(f"evaluate - --label y {options} --thresholds t.json", stdin=later).stderr
    )
    assert run("apply - --score p --band x=2", stdin=later).stderr == ""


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


def test_a_threshold_holds_for_each_part_of_its_group():
    run(f"evaluate - {COLUMNS} --direction lower -o t.json", stdin="y,p\n1,2\n0,3\n")
    found = rows_of(
        f"evaluate - {COLUMNS} --by g --thresholds t.json", stdin="g,y,p\na,1,2\nb,1,3\n"
    )
    assert [(row["g"], row["threshold"], row["tp"]) for row in found] == [("a", 2, 1), ("b", 2, 0)]


def test_each_model_gets_its_own_threshold():
    command = "evaluate rows.parquet --label label --score challenger"
    run(f"{command} --score score -o t.csv")
    chosen = pl.read_csv("t.csv")["threshold"].to_list()
    assert [
        r["threshold"] for r in rows_of(f"{command} --score score --thresholds t.csv")
    ] == chosen
    assert [r["threshold"] for r in rows_of(f"{command} --thresholds t.csv")] == chosen[:1]
    assert "model 'p'" in refusal("apply - --score p --thresholds t.csv", stdin="p\n1\n")


def test_apply_keeps_columns_as_written():
    text = 'id;P;note\n007;0,50;=1+1\n1.0;-1,5e-3;"a ""b"",\nc"\n\n+x; NA ; é \n'
    shown = run("apply - --score p --threshold 0.5 --missing null", stdin=text).stdout
    assert shown == (
        'id,P,note,flag\n007,"0,50",\'=1+1,true\n'
        '1.0,"-1,5e-3","a ""b"",\nc",false\n\'+x, NA , é ,\n'
    )
    lines = '{"p":1,"tags":["a"],"id":"007"}\n{"p":0.25,"late":true}\n'
    assert rows_of("apply - --score p --threshold 0.5", stdin=lines) == [
        {"p": 1, "tags": ["a"], "id": "007", "late": None, "flag": True},
        {"p": 0.25, "tags": None, "id": None, "late": True, "flag": False},
    ]
    shown = run("apply - --score p --threshold 1", stdin=",p,,\n7,+1,,x\n").stdout
    assert shown == '"",p,column_3,column_4,flag\n7,+1,,x,true\n'
    assert "--name" in refusal("apply - --score p --threshold 1", stdin="p,flag\n1,x\n")
    assert "as UTF-8" in refusal("apply - --score p --threshold 1", stdin=b"p,g\n1,K\xf6ln\n")


def test_apply_gives_the_librarys_bands():
    run("evaluate rows.parquet --label label --score score --by segment -o t.json")
    bands = "--band review=0.01 --band decline=t.json --otherwise approve"
    run(f"apply rows.parquet --score score --by segment {bands} -o out.parquet")
    policy = {"review": 0.01, "decline": pl.read_json("t.json")}
    expected = ss.apply_thresholds(
        ROWS, policy, "score", by="segment", name="band", otherwise="approve"
    )
    assert expected["band"].n_unique() == 3
    assert pl.read_parquet("out.parquet").equals(expected)


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.parquet"])
def test_apply_replaces_its_output_only_on_success(name):
    text, command = "p\n" + "1\n" * 50_000, f"apply - --score p --threshold 1.2 -o {name}"
    Path(name).write_text("old")
    assert refusal(command, stdin=text + "NA\n").endswith("--missing null to keep them.\n")
    assert "row 50002" in refusal(command, stdin=text + "x\n")
    assert Path(name).read_text() == "old"
    run(command, stdin=text + "1.5\n")
    written = getattr(pl, f"read_{name[4:]}")(
        name, **{"infer_schema_length": None} if name == "out.csv" else {}
    )
    assert written["flag"].to_list() == [False] * 50_000 + [True]
    assert sorted(os.listdir()) == [name, "rows.parquet"]


def test_drift():
    earlier = ROWS.with_columns(score="challenger", w=pl.col("label") + 0.5, n=pl.col("label") + 1)
    earlier.drop("segment").write_csv("earlier.csv")
    ss.sweep(earlier["label"], earlier["score"]).save("earlier.sweep")
    expected = ss.drift(ROWS, "score", earlier["score"], "segment", [0.001, 0.01], 0.1).to_dicts()
    command = "drift rows.parquet --score score --by segment --bins 0.001,0.01 --threshold 0.1"
    for reference in ("earlier.csv", "earlier.sweep"):
        assert rows_of(f"{command} --reference {reference}") == expected
    assert "psi is" in run(f"{command} --reference earlier.csv --fail-over psi=0", code=1).stderr
    for masses in ("--weight w", "--trials n"):
        [row] = rows_of(f"drift earlier.csv --score score --reference earlier.csv {masses}")
        assert (row["psi"], row["ks"]) == pytest.approx((0, 0))
