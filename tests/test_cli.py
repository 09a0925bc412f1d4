"""The commands, their options, their output and their exit codes."""

import csv
import io
import os
import re
import signal
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import scoresweep as ss
from command_line import refusal, rows_of, run
from scoresweep.demo import demo_rows

DOCS = Path(__file__).parents[1] / "docs" / "command-line.md"
PROGRAM = [sys.executable, "-m", "scoresweep"]
DATA = "rows.parquet --label label --score score"
PIPED = "- --label y --score p"
ROWS = demo_rows(3000).with_columns(
    w=pl.int_range(pl.len()) % 3 + 0.5, n=pl.int_range(pl.len()) % 4 + 1
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.write_parquet("rows.parquet")


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("", {}),
        ("--by segment --weight w --threads 2", {"by": "segment", "weight": "w"}),
        ("--score challenger", {"score": ["score", "challenger"]}),
        ("--pos-label 0 --beta 2", {"pos_label": 0, "cutoff": ss.MaxFBeta(2)}),
        ("--threshold 0.25 --threshold -1", {"cutoff": [0.25, -1]}),
        ("--cost-fn 20", {"cutoff": ss.MinCost(fn=20)}),
        ("--budget-rows 50", {"cutoff": ss.Budget(rows=50)}),
        (
            "--budget-share .1 --at-prevalence",
            {"cutoff": [ss.Budget(share=0.1), ss.AtPrevalence()]},
        ),
        (
            "--maximize recall --at-least precision=0.3 --at-most fpr=0.01",
            {"cutoff": ss.Maximize("recall", at_least={"precision": 0.3}, at_most={"fpr": 0.01})},
        ),
        ("--metrics ks,mcc --metrics brier", {"metrics": ["ks", "mcc", "brier"]}),
        (
            "--metrics 'roc_auc(max_fpr=0.01, alias=pauc),ks' "
            "--fail-under pauc=0 --fail-under ks=0",
            {"metrics": [ss.metric("roc_auc", max_fpr=0.01, alias="pauc"), "ks"]},
        ),
        ("--direction lower --trials 3", {"direction": "lower", "trials": 3}),
        (
            "--metrics 'calibration_error(bins=[0.1, 0.5]),ks'",
            {"metrics": [ss.metric("calibration_error", bins=[0.1, 0.5]), "ks"]},
        ),
        ("--trials n", {"trials": "n"}),
        (
            "--amount w --cost-fp 5 --cost-fn 0 --cost-fn-amount 9 --at-most flagged=20",
            {"amount": "w", "cutoff": ss.MinCost(fp=5, fn=0, fn_amount=9, at_most={"flagged": 20})},
        ),
        (
            "--amount w --maximize tp_amount --at-most fp_amount=30",
            {"amount": "w", "cutoff": ss.Maximize("tp_amount", at_most={"fp_amount": 30})},
        ),
        (
            "--by segment --budget-rows 40 --shared tp",
            {"by": "segment", "cutoff": ss.SharedBudget(rows=40)},
        ),
        ("--metrics rmse", {"metrics": "rmse"}),
        ("--task regression", {"task": "regression"}),
        ("--ci 0.9 --no-cutoff --missing drop", {"ci": 0.9, "cutoff": None, "missing": "drop"}),
    ],
)
def test_evaluate_gives_the_librarys_table(arguments, options):
    expected = ss.evaluate(ROWS, "label", **{"score": "score", **options}).to_dicts()
    assert rows_of(f"evaluate {DATA} {arguments}") == expected


def test_a_label_for_each_score():
    text = "y,z,p,q\n1,0,.9,.9\n0,1,.1,.1\n"
    found = rows_of(f"evaluate {PIPED} --label z --score q", stdin=text)
    assert [(row["label"], row["roc_auc"]) for row in found] == [("y", 1), ("z", 0)]


def test_published_values(reference_folder):
    def evaluate(name, arguments):
        return f"evaluate '{reference_folder / name}.csv' --label label {arguments}"

    shown = run(evaluate("two_class_example", "--score score")).stdout
    assert "0.9393138574" in shown
    assert "0.946557024" in shown
    [row] = rows_of(evaluate("hpc_cv", "--score predicted --metrics macro_f1"))
    assert row["macro_f1"] == pytest.approx(0.5704512090730992)
    classes = "--class-scores --score VF --score F --score M --score L"
    assert rows_of(evaluate("hpc_cv", classes))[0]["roc_auc"] == pytest.approx(0.8692636277122696)
    asah = f"compare '{reference_folder}/asah.csv' --label label --score wfns --score s100b"
    asah += " --method delong"
    assert rows_of(asah)[0]["z"] == pytest.approx(2.20898359144091)


def test_numbered_classes():
    text = "y,guess,1,2,3\n1,1,.8,.1,.1\n2,3,.1,.3,.6\n3,3,.1,.1,.8\n"
    for arguments in (
        "--score guess --task multiclass",
        "--class-scores --score 1 --score 2 --score 3",
    ):
        [row] = rows_of(f"evaluate - --label y {arguments} --metrics accuracy", stdin=text)
        assert row["accuracy"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("absent", ["", "2,.1,.1,.8\n"])
def test_class_scores_are_matched_by_name(absent):
    text = "y,p0,p1,p2\n0,.8,.1,.1\n1,.1,.7,.2\n2,.1,.1,.8\n".replace(absent, "")
    arguments = "--class-scores --score p2 --score p0 --score p1 --metrics accuracy"
    assert rows_of(f"evaluate - --label y {arguments}", stdin=text)[0]["accuracy"] == 1
    assert "3" in refusal(f"evaluate - --label y {arguments}", stdin=text.replace("\n1,", "\n3,"))


def test_scores_in_vectors():
    both = pl.concat_list(1 - pl.col("score"), "score")
    nothing = {"size": pl.lit(None, pl.Int32), "indices": pl.lit(None, pl.List(pl.Int32))}
    spark = pl.struct(type=pl.lit(1, pl.Int8), **nothing, values=both)
    ROWS.with_columns(spark=spark, array=pl.concat_arr("score")).write_parquet("rows.parquet")
    for name in ("spark", "array"):
        command = f"evaluate rows.parquet --label label --score {name}"
        assert rows_of(command) == rows_of(f"evaluate {DATA}")
    [row] = rows_of("evaluate rows.parquet --label label --score spark --class-scores")
    assert row["roc_auc"] == pytest.approx(ss.roc_auc(ROWS["label"], ROWS["score"]))


def test_many_files_stream_and_leave_nothing_behind(every_size):
    os.mkdir("spill")
    for at, part in enumerate(ROWS.head(300).iter_slices(100)):
        part.write_csv(f"part{at}.csv")
    found = rows_of(
        "evaluate part*.csv --label label --score score --memory-limit 5kB --spill-dir spill"
    )
    assert found == [
        pytest.approx(ss.evaluate(ROWS.head(300), "label", "score").row(0, named=True))
    ]
    assert os.listdir("spill") == []


def test_curves():
    expected = ss.curves(ROWS, "label", "score", by="segment", max_points=9)
    assert rows_of(f"curves {DATA} --by segment --max-points 9") == expected.to_dicts()
    run(f"curves {DATA} -o all.parquet")
    assert pl.read_parquet("all.parquet").equals(ss.curves(ROWS, "label", "score"))


def test_lift():
    for arguments, options in [
        ("", {}),
        ("--bins .1, --direction lower", {"bins": [0.1], "direction": "lower"}),
    ]:
        run(f"lift {DATA} --by segment {arguments} -o lift.parquet")
        expected = ss.lift_table(ROWS, "label", "score", by="segment", **options)
        assert pl.read_parquet("lift.parquet").equals(expected)


@pytest.mark.parametrize(
    "arguments", ["--method delong", "--cluster n", "--metric ks --resamples 20"]
)
def test_compare_by_group(arguments):
    options = f"--label label --score score --score challenger {arguments} --memory-limit 50kB"
    found = rows_of(f"compare rows.parquet --by segment {options}")
    assert len(found) == ROWS["segment"].n_unique()
    for row in found:
        ROWS.filter(segment=row.pop("segment")).write_parquet("one.parquet")
        assert rows_of(f"compare one.parquet {options}") == [pytest.approx(row)]


def test_compare():
    columns = ROWS.select("label", "score", "challenger").get_columns()
    for arguments, expected in [
        ("--weight w --ci 0.9", ss.compare(*columns, weight=ROWS["w"], level=0.9)),
        (
            "--method delong --direction lower",
            ss.compare(*columns, method="delong", direction="lower"),
        ),
        ("--cluster segment", ss.compare(*columns, cluster=ROWS["segment"])),
        (
            "--metric ks --resamples 50",
            ss.bootstrap_difference(*columns, "ks", resamples=50, seed=0),
        ),
    ]:
        [row] = rows_of(f"compare {DATA} --score challenger {arguments}")
        assert row == {**row, **asdict(expected)}
        assert row["a"] - row["b"] == pytest.approx(row["difference"])
    text = "y,p,q\n1,.9,.8\n0,.1,.9\n1,0,\n"
    [row] = rows_of(f"compare {PIPED} --score q --missing drop", stdin=text)
    assert (row["dropped"], row["a"], row["b"], row["p_value"]) == (1, 1, 0, None)


def test_disparity():
    run(f"evaluate {DATA} -o t.json")
    cutoff = ss.best_fbeta(ROWS["label"], ROWS["score"])
    expected = ss.disparity(ROWS, "label", "score", "n", cutoff=cutoff.threshold, reference=2)
    run(f"disparity {DATA} --by n --reference-group 2 --thresholds t.json -o out.parquet")
    assert pl.read_parquet("out.parquet").equals(expected)
    run(f"disparity {DATA} --by n --fail-under flag_rate_ratio=1.1", code=1)
    assert "--by" in refusal(f"disparity {DATA}")


def test_report_gets_every_option(monkeypatch):
    given = {}
    monkeypatch.setattr(
        "scoresweep.report.render_report", lambda *_, **o: given.update(o) or "page"
    )
    same = {"direction": "lower", "amount": "w", "trials": "n", "cluster": "segment", "title": "t"}
    options = " ".join(f"--{name} {value}" for name, value in same.items())
    run(f"report {DATA} {options} --weights-are counts --reference rows.parquet -o page.html")
    assert given == given | same | {"weights_are": "counts", "source": "rows.parquet"}
    assert given["reference"].collect()["n"].sum() == ROWS["n"].sum()


def test_report_needs_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "altair", None)
    assert "extra 'plot'" in refusal(f"report {DATA} -o report.html")


def test_demo():
    shown = run("demo --rows 3000 -o demo.csv").stdout
    assert f"{ss.roc_auc(ROWS['label'], ROWS['score']):.10g}" in shown
    assert re.search(r"3,000 rows took \d", shown)
    assert pl.read_csv("demo.csv")["score"].equals(ROWS["score"])


def test_warmup_with_nowhere_to_write(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "rows.parquet")
    assert "No cache folder can be written" in refusal("warmup")


def test_a_gate_implies_the_task():
    [row] = rows_of(f"evaluate {DATA} --fail-over rmse=1")
    assert row["rmse"] == pytest.approx(ss.rmse(ROWS["label"], ROWS["score"]))
    assert "--task" not in refusal(f"evaluate {DATA} --metrics mae --fail-under roc_auc=0.5")


@pytest.mark.parametrize("name", ["out.tsv", "out.jsonl", "out.xlsx", "out.csv.gz"])
def test_no_file_is_named_after_a_format_that_it_is_not_in(name):
    assert "End the name in .csv" in refusal(f"evaluate {DATA} -o {name}")
    assert not Path(name).exists()


def test_messages_quote_values_as_they_are():
    assert "'max_points at row 5'" in refusal(
        f"evaluate {PIPED}", stdin="y,p\n1,max_points at row 5\n"
    )


def test_two_score_columns_for_one_class():
    arguments = "evaluate - --label y --class-scores --score 1 --score 1.0 --score 2"
    assert "one class" in refusal(arguments, stdin="y,1,1.0,2\n1,.9,.1,.2\n2,.2,.8,.5\n")


@pytest.mark.parametrize("lines", ["None,None\nmild,None", "1,1\nx,1", "true,true\ntrue,maybe"])
def test_true_and_predicted_classes_are_read_alike(lines):
    [row] = rows_of(f"evaluate {PIPED} --task multiclass --missing drop", stdin=f"y,p\n{lines}\n")
    assert (row["rows"], row["accuracy"]) == (2, 0.5)


@pytest.mark.parametrize(
    "scores",
    [
        np.float32([0.7, 0.1]),
        np.array([0.1 + 0.2, 0.3]),
        np.array([5e-324, 0.0]),
        np.array([-1e-20, -2e-20]),
        np.array([np.inf, 1e308]),
        np.array([-np.inf, -np.inf]),
        np.array([2**63 + 1, 2**63], np.uint64),
    ],
)
def test_a_threshold_is_printed_in_full(scores):
    pl.DataFrame({"y": [1, 0], "p": scores}).write_parquet("two.parquet")
    command = "evaluate two.parquet --label y --score p"
    expected = ss.best_fbeta([1, 0], scores).threshold
    assert scores.dtype.type(expected) == scores[0]
    [row] = csv.DictReader(io.StringIO(run(f"{command} --format csv").stdout))
    shown = dict(line.split() for line in run(command).stdout.splitlines())
    written = pl.read_json(run(f"{command} --format json").stdout.encode())["threshold"].item()
    assert written == (expected if np.isfinite(expected) else str(expected))
    for text in (row["threshold"], shown["threshold"]):
        assert type(expected)(text) == expected
        assert rows_of(f"{command} --threshold {text}")[0]["fp"] == int(row["fp"])


def test_text_stays_text():
    keys = ["-5", "=1+1", "@a", "a;=b", "\t+x", 'say "hi"\n', "\x1b[2J", "ñ"]
    pl.DataFrame({"=k": keys, "y": 1, "p": -0.5}).write_parquet("keys.parquet")
    command = "evaluate keys.parquet --label y --score p --by =k --threshold -1"
    assert [row["=k"] for row in rows_of(command)] == sorted(keys)
    rows = list(csv.DictReader(io.StringIO(run(f"{command} --format csv").stdout)))
    assert {row["'=k"] for row in rows} - set(keys) == {"'=1+1", "'@a", "a;'=b", "'\t+x"}
    assert {(row["threshold"], row["roc_auc"]) for row in rows} == {("-1.0", "")}
    shown = run(command).stdout
    assert "\x1b" not in shown
    assert len(shown.splitlines()) == 1 + len(keys)


def test_gates():
    text = "y,p,g\n0,.2,a\n1,.4,a\n0,.6,a\n1,.8,a\n"
    run(f"evaluate {PIPED} --fail-under roc_auc=0.75 --fail-over brier=0.5", stdin=text)
    failed = run(f"evaluate {PIPED} --fail-under roc_auc=0.8", code=1, stdin=text)
    assert "roc_auc is 0.75, under 0.8" in failed.stderr
    assert "0.75" in failed.stdout
    assert "over 0" in run(f"evaluate {PIPED} --fail-over fp=0", code=1, stdin=text).stderr
    by_group = f"evaluate {PIPED} --by g --fail-under roc_auc=0"
    assert "undefined, for g=b" in run(by_group, code=1, stdin=text + "0,.1,b\n").stderr
    assert "no rows" in run(by_group, code=1, stdin="y,p,g\n").stderr


def test_ks_does_not_pass_scores_that_rank_backwards():
    command = f"evaluate {PIPED} --metrics ks --fail-under ks=0.4"
    assert "rank backwards" in run(command, code=1, stdin="y,p\n0,.9\n1,.1\n").stderr
    run(command, stdin="y,p\n1,.9\n0,.1\n")
    run(f"{command} --direction lower", stdin="y,p\n0,.9\n1,.1\n")
    command = f"compare {PIPED} --score q --metric ks --fail-under difference=0"
    assert "rank backwards" in run(command, code=1, stdin="y,p,q\n0,.9,.5\n1,.1,.5\n").stderr


def test_a_gate_on_an_interval_adds_its_metric():
    [row] = rows_of(f"evaluate {DATA} --ci .95 --fail-under gini_low=0")
    assert 0 < row["gini_low"] < row["gini"]
    assert "Add --ci" in refusal(f"evaluate {DATA} --fail-under gini_low=0")


def test_an_output_is_replaced_only_on_success():
    Path("out.json").write_text("old")
    run(f"evaluate {DATA} -o out.json --fail-under roc_auc=1", code=1)
    refusal(f"evaluate {DATA} -o out.json --weight nothing")
    assert Path("out.json").read_text() == "old"
    assert run(f"evaluate {DATA} -o out.json").stdout == ""
    assert pl.read_json("out.json")["rows"].to_list() == [ROWS.height]
    assert sorted(os.listdir()) == ["out.json", "rows.parquet"]


def test_an_output_never_replaces_an_input():
    os.symlink("rows.parquet", "link")
    for source, output in [("rows.parquet", "./rows.parquet"), ("rows.*", "link")]:
        assert "also an input" in refusal(
            f"curves {source} --label label --score score -o {output}"
        )
    assert pl.read_parquet("rows.parquet").equals(ROWS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"evaluate {DATA} --by shop", "no column 'shop'. The columns are: 'label', 'score'"),
        (f"evaluate {DATA} --metrics auc", "must be one of 'roc_auc'"),
        (f"evaluate {DATA} --fail-under auc=1", "no 'auc' to gate on"),
        (f"evaluate {DATA} --fail-under 0.8", "must be like"),
        (f"evaluate {DATA} --fail-under roc_auc=nan", "not a number"),
        (f"evaluate {DATA} --at-least precision=0.9", "Add --maximize"),
        (f"evaluate {DATA} --beta 2 --no-cutoff", "contradicts"),
        (f"evaluate {DATA} --beta 0", "beta must be"),
        (f"evaluate {DATA} --weight w --weight score", "only once"),
        (f"evaluate {DATA} --score score", "twice"),
        (f"evaluate {DATA} rows.parquet", "count twice"),
        (f"evaluate {DATA} --pos-label yes", "--pos-label yes is not in"),
        (f"evaluate {DATA} --memory-limit lots", "--memory-limit must be"),
        (f"evaluate {DATA} -o no/such.csv", "no such folder"),
        (f"evaluate {DATA} gone.csv", "no file or folder 'gone.csv'"),
        (f"compare {DATA}", "two models"),
        (f"evaluate {DATA} --metrics 'roc_auc(0.1)'", "must be like"),
        (f"evaluate {DATA} --metrics 'ks(k=1)'", "takes no options"),
        (f"evaluate {DATA} --shared tp", "Add --budget-rows"),
        (f"evaluate {DATA} --thresholds rows.parquet", "no column 'threshold'"),
        ("apply rows.parquet --score score", "Give one of --threshold"),
        (f"evaluate {DATA} --metrics mcc --no-cutoff", "contradicts"),
        (f"compare {DATA} --score challenger --metric rmse", "one binary metric"),
        ("demo --rows 0", "rows must be"),
        ("demo -o rows.txt", ".parquet or .csv"),
    ],
)
def test_mistakes(arguments, message):
    assert message in refusal(arguments)


def test_a_bug_is_not_taken_for_a_failed_gate(monkeypatch):
    monkeypatch.setattr("scoresweep.cli.evaluating.evaluate", lambda given: 1 / 0)
    assert "ZeroDivisionError" in run(f"evaluate {DATA}", code=70).stderr


def test_help_loads_neither_numba_nor_polars():
    command = [sys.executable, "-X", "importtime", "-m", "scoresweep", "evaluate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--fail-under" in done.stdout
    assert "click" in done.stderr
    assert not re.search("numba|polars|numpy", done.stderr)


def start(arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*PROGRAM, *arguments.split()], **pipes)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_closed_pipe_is_quiet():
    with start(f"curves {DATA}") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_is_quiet_and_removes_temporary_files(stop):
    os.mkdir("spill")
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a child inherits "ignore"
    with start(f"evaluate {PIPED} --spill-dir spill") as process:
        signal.signal(signal.SIGINT, before)
        process.stdin.write(b"y,p\n" + b"1,0.5\n" * 200_000)  # more than a pipe holds
        process.stdin.flush()
        assert os.listdir("spill")
        process.send_signal(stop)
        assert (process.communicate()[1], process.returncode) == (b"", 128 + stop)
    assert os.listdir("spill") == []


def test_the_documented_commands_run():
    blocks = re.findall(r"```sh\n(.*?)```", DOCS.read_text(), re.DOTALL)
    commands = "".join(blocks).replace("\\\n", "").splitlines()
    assert len(commands) > 8
    for command in commands:
        arguments, _, source = command.removeprefix("scoresweep ").partition(" < ")
        result = run(arguments, stdin=Path(source).read_bytes() if source else None)
        assert result.stdout or Path(arguments.split()[-1]).stat().st_size
    assert "challenger" in Path("report.html").read_text(encoding="utf-8")
