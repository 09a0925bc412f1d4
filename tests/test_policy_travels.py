"""A policy as a file and as SQL, and rows that have been through other formats."""

import datetime as dt
import json
import math
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot

import scoresweep as ss
from command_line import refusal, rows_of, run
from scoresweep.cli.options import DIALECTS
from scoresweep.policy import templates
from shipping_law import KEYS, TEXTS, case, respelled

RELEASED = Path(__file__).parent / "released_thresholds"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def applied(rows, policy):
    return ss.apply_thresholds(rows, policy, "s", missing="null")["flag"].to_list()


def on_duckdb(rows, expression):
    with duckdb.connect() as engine:
        engine.register("rows", rows.to_arrow())
        return [
            one for (one,) in engine.sql(f"select {expression} from rows order by id").fetchall()
        ]


def on_sqlite(rows, expression):
    """It has no decimals, narrow floats or times."""
    rows = rows.with_columns(
        pl.selectors.decimal().cast(pl.String).cast(pl.Float64),
        pl.selectors.temporal().cast(pl.String),
    )
    with closing(sqlite3.connect(":memory:")) as engine:
        names = ", ".join('"{}"'.format(name.replace('"', '""')) for name in rows.columns)
        engine.execute(f"create table rows ({names})")
        engine.executemany(f"insert into rows values ({', '.join('?' * rows.width)})", rows.rows())
        return [one for (one,) in engine.execute(f"select {expression} from rows order by id")]


@pytest.mark.parametrize("seed", range(30))
def test_a_policy_flags_the_rows_that_were_counted(seed):
    rows, chosen, _ = made = case(seed, "the `key\"'")
    chosen.save("policy.json")
    policy = ss.Policy.load("policy.json")
    assert policy == chosen
    made.check(applied(rows, policy))
    rows.write_parquet("rows.parquet")
    made.check(ss.apply_thresholds(pl.scan_parquet("rows.parquet"), policy, "s").collect()["flag"])
    plain = rows.cast({pl.Float16: pl.Float32})
    made.check(on_duckdb(plain, policy.sql("s")))
    made.check(on_sqlite(rows, policy.sql("s", "sqlite")))
    name = ["rows.csv", "rows.jsonl"][seed // 10 % 2]
    (rows.write_csv if name.endswith("csv") else rows.write_ndjson)(name)
    run(f"apply {name} --score s --thresholds policy.json -o flagged.parquet")
    made.check(pl.read_parquet("flagged.parquet")["flag"])


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64, pl.Int32])
def test_bands_in_sql(dtype, direction):
    sign, names = (1 if direction == "higher" else -1), [*TEXTS[:4], "nul\0"]
    review = pl.DataFrame({"k": [*names, None], "threshold": [0.7, 0.1, 2.0, None, 0.1, -math.inf]})
    bands = {TEXTS[3]: 1.1 * sign, TEXTS[2]: review.with_columns(pl.col("threshold") * sign)}
    scores = pl.DataFrame({"s": [None, math.nan, 0.0, 0.1, 0.7, 1.1, 2.0, math.inf]})
    scores = scores.select((pl.col("s") * sign).cast(dtype, strict=False))
    rows = pl.DataFrame({"k": [*names, "new", None]}).join(scores, how="cross").with_row_index("id")
    for options in ({"otherwise": TEXTS[0]}, {"fallback": 0.7 * sign}):
        policy = ss.Policy(bands, direction=direction, ordered=True, **options)
        assert len({*(expected := applied(rows, policy))}) >= 3
        assert on_duckdb(rows, policy.sql("s")) == expected
        widened = rows.cast({pl.Float32: pl.Float64})
        assert on_sqlite(rows, policy.sql("s", "sqlite")) == applied(widened, policy)


def test_padding_and_apostrophes_in_sql():
    rows, policy, expected = respelled()
    assert applied(rows, policy) == expected
    assert on_duckdb(rows, policy.sql("s")) == expected
    assert on_sqlite(rows, policy.sql("s", "sqlite")) == expected


def test_postgres_is_given_no_case_of_nulls():
    """It would take that for text, and refuse to compare the score with it."""
    policy = ss.Policy(pl.DataFrame({"k": [1], "threshold": [math.nan]}))
    assert policy.sql("s", "postgres").endswith(">= NULL)")


def test_float_literals_are_exact():
    rng = np.random.default_rng(0)
    values = rng.random(300) * 10.0 ** rng.integers(-12, 12, 300)
    policy = ss.Policy(pl.DataFrame({"k": range(300), "threshold": values}))
    rows = pl.DataFrame({"k": [*range(300)] * 2, "s": np.append(values, np.nextafter(values, 0))})
    for engine, dialect in [(on_duckdb, "duckdb"), (on_sqlite, "sqlite")]:
        assert engine(rows.with_row_index("id"), policy.sql("s", dialect)) == [1] * 300 + [0] * 300


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses_with_its_text_intact(dialect):
    table = pl.DataFrame({'k`"\\': TEXTS, "threshold": 0.7})
    policy = ss.Policy({TEXTS[3]: math.inf, TEXTS[2]: table}, otherwise=TEXTS[1])
    [tree] = sqlglot.parse(f"SELECT {policy.sql('s', dialect)}", dialect)
    assert {column.name for column in tree.find_all(sqlglot.exp.Column)} == {
        *table.columns[:1],
        "s",
    }
    found = {one.name for one in tree.find_all(sqlglot.exp.Literal, sqlglot.exp.ByteString)}
    # sqlglot leaves \u escapes as they are in some dialects.
    assert {text.replace("\\u000a", "\n").replace("\\u0024", "$") for text in found} >= {*TEXTS}
    for key in KEYS:
        sqlglot.parse_one(
            ss.Policy(pl.DataFrame({"k": key, "threshold": 1})).sql("s", dialect), dialect=dialect
        )


def test_filled_templates_are_the_file_and_the_sql():
    keys = pl.DataFrame({"k": TEXTS[:2]})
    policy = ss.Policy(keys.with_columns(threshold=pl.Series([0.5, math.inf])), fallback=0.25)
    for name, one in templates(keys, "s", "higher").items():
        slots = ["0.5".join(one["number"]), one["inf"], "0.25".join(one["number"]), ""]
        text = "".join(part + slot for part, slot in zip(one["parts"], slots, strict=True))
        assert text == (policy.to_json() if name == "file" else policy.sql("s", name))


def test_the_file_has_a_line_for_each_group():
    table = pl.DataFrame(
        {"shop": ["é", None], "day": dt.date(2025, 2, 1), "threshold": [0.5, math.inf]}
    )
    assert (
        ss.Policy({"review": table}, otherwise="ok", fallback=1).to_json()
        == """{
  "format": "scoresweep.policy",
  "version": 1,
  "direction": "higher",
  "otherwise": "ok",
  "bands": [
    {
      "name": "review",
      "keys": {"shop": "String", "day": "Date"},
      "groups": [
        {"key": {"shop": "é", "day": "2025-02-01"}, "threshold": 0.5},
        {"key": {"shop": null, "day": "2025-02-01"}, "threshold": "inf"}
      ],
      "fallback": 1
    }
  ]
}
"""
    )


def many_kinds():
    others = [
        pl.Series([b"\0\xff", None]),
        pl.Series([dt.time(1, 2, 3, 4), None]),
        pl.Series([dt.timedelta(hours=-1), None]),
        pl.Series([math.nan, -math.inf]),
        pl.Series([1, 2], dtype=pl.Datetime("ns")),
        pl.Series([2**64 - 1, 0], dtype=pl.UInt64),
        pl.Series([None, None]),
    ]
    keys = {f"k{at}": key.head(2) for at, key in enumerate([*KEYS, *others])}
    table = pl.DataFrame(
        {**keys, "model": ["p", "q"], "threshold": pl.Series([2**63 + 1, None], dtype=pl.UInt64)}
    )
    return ss.Policy({"a": math.inf, "b": table}, otherwise="c", fallback=0.5)


def test_the_file_keeps_the_type_of_every_key():
    many_kinds().save("policy.json")
    assert ss.Policy.load("policy.json") == many_kinds()
    with pytest.raises(ss.InputError, match="plain types"):
        ss.Policy(pl.DataFrame({"k": [[1]], "threshold": 1})).save("policy.json")
    assert ss.Policy.load("policy.json") == many_kinds()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "newer scoresweep"),
        ("  ]\n}\n", "", "cut short"),
        ('{\n  "format"', '// a note\n{\n  "format"', "is not JSON"),
        ('"higher"', '"up"', "direction cannot be 'up'"),
        ("0.25", "true", "threshold cannot be True"),
        ("0.25", "NaN", "NaN is not JSON"),
        ('"fallback"', '"fall_back"', "a band must have just"),
        ('{"k": 2}', '{"k": 1}', "one threshold for each group"),
        ('{"k": 2}', '{"k": "2"}', "'2' is not how a key of type Int64"),
        ('{"k": 2}', '{"k": 2, "k": 3}', "stands twice"),
    ],
)
def test_a_file_that_makes_no_sense(old, new, message):
    text = ss.Policy(pl.DataFrame({"k": [1, 2], "threshold": [0.5, 0.25]})).to_json()
    Path("policy.json").write_text(text.replace(old, new))
    with pytest.raises(ss.InputError, match=f"policy.json: .*{message}"):
        ss.Policy.load("policy.json")
    assert message in refusal("apply - --score s --thresholds policy.json", stdin="k,s\n1,1\n")


def test_a_fuzzed_file_loads_as_written_or_is_refused():
    rng, text = random.Random(0), many_kinds().to_json()
    strays = [None, True, -1, 1.5, 10**400, "", "inf", "\ud800", [], [[]], {}, {"a": 1}, "Date"]
    strays += ["Decimal(1, 9)", "Decimal(99, 0)", "Datetime(us, Mars)", "Duration(ns, UTC)", "Int8"]

    def mutated(value):
        if not value or not isinstance(value, list | dict) or rng.random() < 0.1:
            return rng.choice(strays)
        at = rng.choice(
            [*value, *["bands"] * 9 * ("bands" in value)]
            if isinstance(value, dict)
            else range(len(value))
        )
        value[at] = mutated(value[at])
        return value

    cut = [text.encode()[:size] for size in range(0, len(text) - 2, 37)]
    changed = [json.dumps(mutated(json.loads(text)), indent=1).encode() for _ in range(150)]
    noise = [rng.randbytes(40), b"[" * 10**5, b"PAR1" + rng.randbytes(40) + b"PAR1", b"[1]", b"[]"]
    for content in (*cut, *changed, *noise):
        Path("policy.json").write_bytes(content)
        try:
            policy = ss.Policy.load("policy.json")
        except ss.InputError:
            continue
        assert json.loads(policy.to_json()) == json.loads(content)


@pytest.mark.parametrize("name", ["groups.json", "groups.csv", "groups.parquet", "groups.txt"])
def test_tables_that_the_release_wrote(name):
    rows, expected = pl.read_parquet(RELEASED / "rows.parquet"), [False, True] * 4
    policy = ss.Policy.load(RELEASED / name)
    assert (policy.by, policy.direction) == (["shop", "day"], "lower")
    assert ss.apply_thresholds(rows, policy, "p")["flag"].to_list() == expected
    command = f"apply '{RELEASED}/rows.parquet' --score p --by shop --by day"
    assert [
        row["flag"] for row in rows_of(f"{command} --thresholds '{RELEASED / name}'")
    ] == expected


def test_one_printed_threshold_of_the_release():
    assert ss.Policy.load(RELEASED / "one.txt") == ss.Policy(3 + 1 / 3 - 1 / 7, direction="lower")


def test_the_command_writes_a_policy_that_every_command_takes():
    text = "g,sex,y,s\na,f,1,9\na,m,0,5\nb,f,1,4\nb,m,0,1\n"
    run("evaluate - --label y --score s --by g -o review.csv", stdin=text)
    run("policy --band decline=10 --band review=review.csv --otherwise ok -o bands.json")
    found = rows_of("apply - --score s --thresholds bands.json", stdin=text + "c,f,1,11\n")
    assert [row["band"] for row in found] == ["review", "ok", "review", "ok", "decline"]
    printed = run("policy --thresholds bands.json --sql s --dialect postgres").stdout
    assert printed == ss.Policy.load("bands.json").sql("s", "postgres") + "\n"

    run("policy --thresholds review.csv --fallback 7 -o flag.json")
    Path("rows.csv").write_text(text)
    given = "rows.csv --score s --thresholds flag.json"
    assert [(r["g"], r["tp"]) for r in rows_of(f"evaluate {given} --label y")] == [
        ("a", 1),
        ("b", 1),
    ]
    assert [row["tp"] for row in rows_of(f"disparity {given} --label y --by sex")] == [2, 0]
    assert [row["flag_rate"] for row in rows_of(f"drift {given} --reference rows.csv")] == [0.5] * 2
    assert "--sql" in refusal("policy --threshold 1 --dialect spark")


@pytest.mark.parametrize(
    ("keys", "texts"),
    [
        (pl.Series([True, False]), ["True", "False"]),
        (pl.Series([1.0, 2.0]), ["1", "2"]),
        (pl.Series([1, 2]), ["1.0", "2.0"]),
        (pl.Series(["US ", "DEU"]), ["US", "DEU"]),
        (pl.Series([0.1, 0.5], dtype=pl.Float32), ["0.1", "0.5"]),
        (pl.Series([0.00001, 0.5]), ["1e-05", "0.5"]),
        (pl.Series(["-A", "B"]), ["'-A", "B"]),
    ],
)
def test_keys_that_crossed_formats(keys, texts):
    rows = pl.DataFrame({"g": keys.gather([0, 0, 1, 1]), "y": [0, 1] * 2, "s": [1, 2, 3, 4]})
    rows.write_parquet("rows.parquet")
    rows.with_columns(g=pl.Series(texts).gather([0, 0, 1, 1])).write_csv("rows.csv")
    for first, later in [("rows.parquet", "rows.csv"), ("rows.csv", "rows.parquet")]:
        run(f"evaluate {first} --label y --score s --by g -o t.json")
        found = rows_of(f"apply {later} --score s --by g --thresholds t.json")
        assert [row["flag"] for row in found] == [False, True] * 2


@pytest.mark.parametrize("keys", [["-A", "B "], [0.00001, 2.0], [True, False]], ids=str)
def test_a_csv_file_is_compared_with_its_own_groups_in_parquet(keys):
    rows = pl.DataFrame({"g": [keys[0]] * 20 + [keys[1]] * 20, "y": [0, 1] * 20, "s": range(40)})
    rows.write_parquet("rows.parquet")
    run("apply rows.parquet --score s --threshold 1 -o rows.csv")
    for data, reference in [("rows.csv", "rows.parquet"), ("rows.parquet", "rows.csv")]:
        given = f"{data} --reference {reference} --score s --by g"
        assert [row["ks"] for row in rows_of(f"drift {given}")] == [0, 0]
        assert [row["change"] for row in rows_of(f"changes {given} --label y")] == [0, 0]


def test_the_command_refuses_a_policy_that_matches_no_row():
    run("evaluate - --label y --score s --by g -o t.json", stdin="g,y,s\nUS,1,2\n")
    later = "g,y,s\nus,1,2\n"
    for command in ("apply - -o out.csv", "evaluate - --label y"):
        assert "No row is in" in refusal(
            f"{command} --score s --by g --thresholds t.json", stdin=later
        )
    assert not Path("out.csv").exists()


def test_a_date_as_the_reference_group_and_a_question_mark_as_missing():
    days = [dt.date(2025, 1, 1)] * 2 + [dt.date(2025, 2, 1)]
    pl.DataFrame({"day": days, "y": 1, "s": 2}).write_parquet("rows.parquet")
    command = "disparity rows.parquet --label y --score s --by day --threshold 1"
    found = rows_of(f"{command} --reference-group 2025-02-01")
    assert [row["is_reference"] for row in found] == [False, True]
    [row] = rows_of("evaluate - --label y --score s --missing drop", stdin="y,s\n1,2\n0,1\n0,?\n")
    assert row["dropped"] == 1


@pytest.mark.parametrize("engine", [on_duckdb, on_sqlite])
def test_text_keys_of_digits_may_be_padded_or_be_numbers_in_sql(engine):
    table = pl.DataFrame({"zip": ["10001", "94107"], "threshold": [0.3, 0.7]})
    policy = ss.Policy(table, fallback=0.9)
    sql = policy.sql("s", engine.__name__.removeprefix("on_"))
    for keys in (["10001 ", " 94107", "1"], [10001, 94107, 1]):
        rows = pl.DataFrame({"zip": keys, "s": 0.5}).with_row_index("id")
        assert engine(rows, sql) == applied(rows, policy) == [True, False, False]


def test_a_file_whose_bands_are_out_of_order_must_say_so():
    policy = ss.Policy({"decline": 0.9, "review": 0.5})
    Path("edited.json").write_text(policy.to_json().replace("0.5", "0.95"))
    with pytest.raises(ss.InputError, match="strictest down"):
        ss.Policy.load("edited.json")
    meant = ss.Policy({"decline": 0.9, "review": 0.95}, ordered=True)
    meant.save("meant.json")
    assert ss.Policy.load("meant.json") == meant


@pytest.mark.parametrize("table", ["t.json", "t.csv", "t.parquet"])
@pytest.mark.parametrize("data", ["rows.parquet", "rows.csv"])
def test_an_empty_key_keeps_its_threshold_through_csv(table, data):
    rows = pl.DataFrame({"k": ["", "", "a", "a"], "y": [1, 0, 1, 0], "s": [0.2, 0.1, 0.9, 0.8]})
    rows.write_parquet("rows.parquet")
    rows.write_csv("rows.csv")
    run(f"evaluate rows.parquet --label y --score s --by k -o {table}")
    found = rows_of(f"apply {data} --score s --by k --thresholds {table} --fallback 0.5")
    assert [row["flag"] for row in found] == [True, False, True, False]


def test_a_csv_file_cannot_tell_an_empty_key_from_a_missing_one():
    ss.Policy(pl.DataFrame({"k": ["", None], "threshold": [0.2, 0.8]})).save("policy.json")
    Path("rows.csv").write_text("k,s\n,0.5\na,0.5\n")
    assert "empty 'k' from a missing" in refusal(
        "apply rows.csv --score s --thresholds policy.json"
    )
