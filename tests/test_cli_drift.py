"""The drift command's references and gate."""

import numpy as np
import polars as pl
import pytest

from command_line import rows_of, run


def month(seed, day):
    channel = np.repeat(np.arange(12), [30, 50, 100] * 4)
    score = np.random.default_rng(seed).normal(channel).astype(np.float32)
    return pl.DataFrame({"channel": channel, "day": day, "s": score, "t": -score})


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    month(0, "march").write_parquet("march.parquet")
    month(1, "april").write_parquet("april.parquet")


def test_a_csv_export_has_not_drifted_from_its_parquet_file():
    pl.read_parquet("march.parquet").write_csv("march.csv")
    for new, old in (("csv", "parquet"), ("parquet", "csv")):
        command = f"drift march.{new} --reference march.{old} --score s --score t --by channel"
        found = rows_of(f"{command} --fail-over psi=0.1")
        assert [(row["psi"], row["ks"]) for row in found] == [(0, 0)] * 24


def test_the_gate_fails_only_where_chance_is_ruled_out():
    command = "drift april.parquet --reference march.parquet --score s --by channel"
    assert "chance could explain" in run(f"{command} --fail-over psi=0.1").stderr
    moved = pl.col("s") + (pl.col("channel") == 2).cast(pl.Float32)
    pl.read_parquet("april.parquet").with_columns(moved).write_parquet("april.parquet")
    failures = run(f"{command} --fail-over psi=0.1", code=1).stderr
    assert failures.count("Gate failed") == failures.count("channel=2.") == 1


def test_a_key_with_only_new_values_is_pooled_in_the_reference():
    command = "drift april.parquet --reference march.parquet --score s --by channel"
    by_day = rows_of(f"{command} --by day")
    assert [row | {"day": "april"} for row in rows_of(command)] == by_day
