"""The manual's policy is the same from Python and from the shell."""

import re

import polars as pl
import pytest

import scoresweep as ss
from command_line import run
from table_contract import ROWS
from test_docs import ROOT, run_examples

PAGE = ROOT / "docs/shipping.md"


def test_python_and_the_shell_flag_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(PAGE, found := {})
    [block] = re.findall(r"```sh\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    for command in filter(None, block.replace("\\\n", "").splitlines()):
        assert run(command.removeprefix("scoresweep ")).exit_code == 0
    assert pl.read_parquet("decided.parquet")["action"].equals(found["decided"]["action"])
    assert pl.read_parquet("refused.parquet")["flag"].equals(found["refused"]["flag"])


def test_thresholds_hold_for_the_parts_of_their_groups_and_for_their_own_model():
    coarse = ss.evaluate(ROWS, "y", ["p", "q"], "g")
    whole = ss.evaluate(ROWS, "y", "q", cutoff=0.7)
    finer = ss.evaluate(ROWS, "y", "q", ["kind", "g"], cutoff=coarse)
    assert finer["tp"].sum() == coarse.filter(model="q")["tp"].sum()
    assert ss.evaluate(ROWS, "y", "q", "g", cutoff=whole)["tp"].sum() == whole["tp"].item()
    bands = ss.apply_thresholds(ROWS, {"high": whole, "own": coarse}, "q", by=["kind", "g"])
    assert bands.filter(pl.col("q") >= 0.7, g="a")["flag"].unique().to_list() == ["high"]
    own = ss.apply_thresholds(ROWS, coarse, "q", by=["kind", "g"])["flag"]
    assert own.sum() == finer["tp"].sum() + finer["fp"].sum()
    assert (bands["flag"] == "own").sum() == (own & (ROWS["q"] < 0.7)).sum()
    with pytest.raises(ss.InputError, match="no column 'kind'"):
        ss.apply_thresholds(ROWS, coarse.filter(g="a"), "q", by="kind")


@pytest.mark.parametrize("curve", ["counts", "roc_curve", "pr_curve"])
def test_a_point_of_a_curve_keeps_its_direction(curve):
    point = getattr(ss.sweep(ROWS["y"], ROWS["points"], direction="lower"), curve)()[5]
    flags = ss.apply_thresholds(ROWS, point, "points")["flag"]
    assert flags.equals(ROWS["points"] <= point["threshold"].item())


def test_the_largest_integers_travel():
    rows = pl.DataFrame({"y": [0, 1], "s": pl.Series([2**63 + 1, 2**63 + 2], dtype=pl.UInt64)})
    flagged = ss.apply_thresholds(rows, ss.evaluate(rows, "y", "s"), "s")
    assert flagged["flag"].to_list() == [False, True]
