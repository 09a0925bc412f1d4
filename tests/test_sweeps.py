"""Merging, saving and loading."""

import json
import os
import pickle
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import scoresweep as ss
from scoresweep.engine import adding as sweep_module

Y, SCORE = [0, 1, 0, 1], [0.25, 0.5, 0.5, 3.0]
FORMAT_1 = Path(__file__).with_name("format_1")
FORMAT_2 = Path(__file__).with_name("format_2")


def test_merging_across_types_and_weights(every_size):
    parts = [
        ss.sweep([0, 1], np.float32([0.1, 2])),
        ss.sweep([1, 0, 1], np.int16([2, 2, 0]), weight=[0.5, 2, 3]),
        ss.sweep([0, 1], np.float16([0.5, -0.0])),
        ss.sweep([], []),
        ss.sweep([0], [0.1]),
    ]
    score = [float(np.float32(0.1)), 2, 2, 2, 0, 0.5, 0, 0.1]
    whole = ss.sweep([0, 1, 1, 0, 1, 0, 1, 0], score, weight=[1, 1, 0.5, 2, 3, 1, 1, 1])
    for total in (sum(parts), sum(reversed(parts))):
        assert total.counts().equals(whole.counts())
        assert total.roc_auc_ci().std_error == pytest.approx(whole.roc_auc_ci().std_error)


def test_a_merge_that_would_round_is_refused():
    with pytest.raises(ss.InputError, match="9007199254740993 has no exact float64"):
        ss.sweep([1], [2**53 + 1]) + ss.sweep([0], [0.5])
    total = ss.sweep([1], np.uint64([2**63 + 1])) + ss.sweep([0], np.int8([3]))
    assert total.best_fbeta().threshold == 2**63 + 1


def test_a_chain_of_merges_is_not_quadratic(monkeypatch):
    sorted_keys, unite = [], sweep_module.unite
    monkeypatch.setattr(
        sweep_module,
        "unite",
        lambda parts, *rest: sorted_keys.extend(len(p.keys) for p in parts) or unite(parts, *rest),
    )
    rng = np.random.default_rng(0)
    total = sum(ss.sweep(rng.random(500) < 0.5, rng.random(500)) for _ in range(400))
    assert total.rows == 200_000
    assert sum(sorted_keys) < 4 * total.rows


def test_counts_past_32_bits(tmp_path):
    total = ss.sweep(Y, SCORE)
    for _ in range(40):
        total += total
    (total + ss.sweep([1], [0.5])).save(tmp_path / "big")
    loaded = ss.Sweep.load(tmp_path / "big")
    assert loaded.best_fbeta() == ss.Cutoff(0.5, 2**41 + 1, 2**40, 0, 2**40)
    assert loaded.roc_auc() == pytest.approx(7 / 8, abs=1e-12)
    assert loaded.at(0.5).mcc == pytest.approx(3**-0.5, abs=1e-12)


def test_a_sweep_keeps_no_view_of_its_input():
    y, score = np.array(Y, bool), np.array(SCORE)
    ordered = ss.sweep(y, score)
    y[:], score[:] = False, 0
    assert pickle.loads(pickle.dumps(ordered)).roc_auc() == ordered.roc_auc() == 7 / 8


def test_format_1_is_as_documented(tmp_path):
    ss.sweep(Y, SCORE, weight=[1, 2, 3, 4]).save(tmp_path / "new")
    columns = ["score", "negatives", "positives", "negative_squares", "positive_squares"]
    rows = [(3.0, 0.0, 4.0, 0.0, 16.0), (0.5, 3.0, 2.0, 9.0, 4.0), (0.25, 1.0, 0.0, 1.0, 0.0)]
    header = {"format_version": 1, "score_type": "float64", "weighted": True, "crc32": 875936308}
    table = pl.DataFrame(rows, columns, orient="row")
    assert pl.read_parquet(tmp_path / "new").equals(table)
    assert json.loads(pl.read_parquet_metadata(tmp_path / "new")["scoresweep.sweep"]) == header
    table.write_parquet(tmp_path / "old", metadata={"scoresweep.sweep": json.dumps(header)})
    assert ss.Sweep.load(tmp_path / "old").at(0.5) == ss.Cutoff(0.5, 6, 3, 0, 1)


def test_files_that_cannot_be_loaded(tmp_path):
    path = tmp_path / "[a].parquet"
    ss.sweep(Y, SCORE).save(path)
    whole = path.read_bytes()
    table = pl.read_parquet(whole)
    header = pl.read_parquet_metadata(whole)["scoresweep.sweep"]
    newer = json.dumps({"format_version": 4})
    for write, message in [
        (lambda: path.write_bytes(whole[:-20]), "truncated"),
        (lambda: path.write_bytes(b""), "truncated"),
        (lambda: path.write_text("label,score\n"), "not a Parquet file"),
        (lambda: table.write_parquet(path), "not a saved sweep"),
        (
            lambda: table.write_parquet(path, metadata={"scoresweep.sweep": newer}),
            "version 4.*Upgrade",
        ),
        (lambda: table[1:].write_parquet(path, metadata={"scoresweep.sweep": header}), "damaged"),
    ]:
        write()
        with pytest.raises(ss.InputError, match=message):
            ss.Sweep.load(path)


@pytest.mark.parametrize("weight", [None, [1, 0.5, 2, 3, 0.25, 1, 4, 2]])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32", "int64", "uint64"])
def test_files_saved_by_version_0_1_open(dtype, weight):
    score = np.array([1, 7, 3, 3, 9, 0, 3, 5], dtype)
    offset = {"int64": -(2**62), "uint64": 2**63}.get(dtype, 0)
    score = score / 10 if dtype.startswith("float") else score + offset
    expected = ss.sweep([0, 1, 0, 1, 1, 0, 0, 1], score, weight=weight)
    loaded = ss.Sweep.load(FORMAT_1 / f"{dtype}{'-weighted' * bool(weight)}.parquet")
    assert loaded.counts().equals(expected.counts())
    assert (repr(loaded), loaded.roc_auc_ci()) == (repr(expected), expected.roc_auc_ci())


@pytest.mark.parametrize("has_checksum", [False, True])
def test_damage_to_any_byte_is_refused_or_harmless(has_checksum, tmp_path):
    path = tmp_path / "sweep"
    ordered = ss.Sweep.load(FORMAT_1 / "float32.parquet")
    ordered.save(path)
    whole, counts = (
        (path if has_checksum else FORMAT_1 / "float32.parquet").read_bytes(),
        ordered.counts(),
    )
    loaded = 0
    for at, byte in enumerate(whole):
        # The lowest bit is the sign of a count.
        for rest in (b"", bytes([byte ^ 1]) + whole[at + 1 :]):
            path.write_bytes(whole[:at] + rest)
            with suppress(ss.InputError):
                assert ss.Sweep.load(path).counts().equals(counts)
                loaded += 1
    assert loaded < (40 if has_checksum else len(whole))  # the checksum's name may be hit


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_is_an_os_error_and_keeps_the_old_file(tmp_path):
    import resource

    ss.sweep(Y, SCORE).save(tmp_path / "sweep")
    larger, limits = (
        ss.sweep([0] * 999, np.sin(range(999))),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            larger.save(tmp_path / "sweep")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in tmp_path.iterdir()] == ["sweep"]
    assert ss.Sweep.load(tmp_path / "sweep").rows == 4


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def fail(frame, file, **options):
        file.write(b"half")
        raise KeyboardInterrupt

    ss.sweep(Y, SCORE).save(tmp_path / "sweep")
    monkeypatch.setattr(pl.DataFrame, "write_parquet", fail)
    with pytest.raises(KeyboardInterrupt):
        ss.sweep([0], [1]).save(tmp_path / "sweep")
    assert [path.name for path in tmp_path.iterdir()] == ["sweep"]
    assert ss.Sweep.load(tmp_path / "sweep").rows == 4


def test_an_empty_sweep_changes_nothing():
    total = ss.sweep([], []) + ss.sweep([0, 1], np.float32([0.1, 0.7])) + ss.sweep([], [])
    assert total.at(0.7).tp == 1


@pytest.mark.parametrize(
    "options",
    [
        {"direction": "lower"},
        {"trials": 2.5},
        {"amount": [5, 0, 7.5, 2]},
        {
            "direction": "lower",
            "trials": [3, 1, 2, 2],
            "amount": [5, 0, 7.5, 2],
            "weight": [1, 2, 3, 4],
        },
    ],
    ids=str,
)
def test_later_formats_keep_what_format_1_cannot(options, tmp_path):
    ordered, path = ss.sweep(Y, SCORE, **options), tmp_path / "sweep"
    ordered.save(path)
    loaded = ss.Sweep.load(path)
    assert loaded.counts().equals(ordered.counts())
    assert (loaded + loaded).at(0.5) == (ordered + ordered).at(0.5)
    assert (repr(loaded), loaded.roc_auc_ci()) == (repr(ordered), ordered.roc_auc_ci())

    header = pl.read_parquet_metadata(path)["scoresweep.sweep"]
    assert json.loads(header)["format_version"] == 2 + ("direction" in options)
    assert ss.evaluate(pl.read_parquet(path))["roc_auc"].item() == pytest.approx(ordered.roc_auc())
    pl.read_parquet(path.read_bytes()).write_parquet(path, metadata={"scoresweep.sweep": header})
    with pytest.raises(ss.InputError, match="damaged"):  # it has lost the file's checksum
        ss.Sweep.load(path)


def test_a_sweep_that_was_saved_in_format_2():
    options = {"trials": [3, 1, 2, 2], "amount": [5, 0, 7.5, 2], "weight": [1, 2, 3, 4]}
    ordered = ss.sweep(Y, SCORE, direction="lower", **options)
    loaded = ss.Sweep.load(FORMAT_2 / "lower.parquet")
    assert loaded.counts().equals(ordered.counts())
    assert (loaded.at(0.5), loaded.roc_auc_ci()) == (ordered.at(0.5), ordered.roc_auc_ci())


def test_a_sweep_counts_at_a_cutoff_or_a_policy():
    ordered = ss.sweep(Y, SCORE)
    assert ordered.at(ss.Policy(0.5)) == ordered.at(ordered.at(0.5)) == ordered.at(0.5)
    with pytest.raises(ss.InputError, match="Pass a rule to best_cutoff"):
        ordered.at(ss.MaxFBeta())
