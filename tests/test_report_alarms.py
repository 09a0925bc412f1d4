"""What the report calls weak, worse or drifted, and what it leaves to chance."""

import numpy as np
import polars as pl
import pytest

import scoresweep as ss
from command_line import run
from pictured import figures_in

pytest.importorskip("altair")
pytest.importorskip("vl_convert")

from scoresweep.report import alarms, render_report


def figures(*arguments, **options):
    return figures_in(render_report(*arguments, **options))


def segmented(seed, gaps, sizes, shifts=0.0):
    """A fifth of the rows are positive, and score higher by their segment's gap."""
    random, g = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    y = random.random(len(g)) < 0.2
    means = np.broadcast_to(gaps, len(sizes))[g] * y + np.broadcast_to(shifts, len(sizes))[g]
    return pl.DataFrame({"y": y, "p": random.normal(means), "g": g})


def test_the_weak_segment_is_the_bad_one_and_not_a_tiny_one():
    sizes = [500, *[8, 15, 60] * 30]
    [model] = figures(segmented(0, [0.5] + [1.5] * 90, sizes), "y", "p", by="g")["models"]
    assert min(one["roc_auc"] or 1 for one in model["segments"]) < model["segments"][0]["roc_auc"]
    assert model["weak"] == [0]
    assert figures(segmented(0, 1.5, sizes), "y", "p", by="g")["models"][0]["weak"] == []


def test_equal_segments_are_not_weak_for_lying_below_the_overall_auc():
    frame = segmented(0, 0.5, [4000, 4000], [0, 3])
    frame = frame.filter((pl.col("g") == pl.col("y")) | (pl.row_index() % 5 == 0))
    [model] = figures(frame, "y", "p", by="g")["models"]
    assert all(one["roc_auc_high"] < model["roc_auc"] - 0.1 for one in model["segments"])
    assert model["weak"] == []


def test_a_model_is_worse_only_after_allowing_for_every_pair():
    behind = [{"p_value": p, "difference": 0.1} for p in (0.003, 0.004, 0.04, np.nan, 0.5)]
    alarms.mark_worse([{}, *({"behind": one} for one in behind)], 6, 0.05)
    assert [one["worse"] for one in behind] == [True, False, False, False, False]


def test_drift_needs_more_than_chance_and_each_segment_meets_its_own_past():
    sizes, shifts = [30, 50, 100, 400], [0, 3, 6, 9]
    before, now = segmented(0, 1, sizes, shifts), segmented(1, 1, sizes, shifts)
    small = figures(now.filter(g=0), "y", "p", reference=before.filter(g=0)["p"])["models"][0]
    assert (small["drift"]["psi"] > 0.25, small["drift"]["drifted"]) == (True, False)
    for reference in (before, before.drop("g")):
        drift = figures(now, "y", "p", by="g", reference=reference)["models"][0]["drift"]
        assert not drift["drifted"]
        assert not drift.get("segments")
    moved, stream = segmented(1, 1, sizes, [0, 3, 7.2, 9]), before.to_arrow().to_reader()
    drift = figures(moved, "y", "p", by="g", reference=stream)["models"][0]["drift"]
    assert drift["segments"] == ["2"]


def test_the_command_reads_a_reference_by_segment_and_a_counts_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, shift in (("now", 4), ("before", 3)):
        rows = segmented(shift, 1, [300, 300], [0, shift])
        rows.drop(["y"] * (name == "before")).write_csv(f"{name}.csv")
        ss.score_counts(rows, "y", "p", by="g").write_parquet(f"{name}.parquet")
    for kind, columns in (("csv", "--label y --score p"), ("parquet", "")):
        run(f"report now.{kind} {columns} --by g --reference before.{kind} -o page.html")
        [model] = figures_in((tmp_path / "page.html").read_text("utf-8"))["models"]
        assert model["drift"]["segments"] == ["1"]
