"""The file of a saved sweep. The format is described in docs/scale.md."""

from __future__ import annotations

import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.checked_parquet import CHECKSUM_KEY, checked_metadata, read_parquet, write_parquet
from scoresweep.engine.answering import answer_runs
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import offsets_of
from scoresweep.errors import InputError
from scoresweep.inputs.score_type import ScoreType
from scoresweep.inputs.seen_labels import SeenLabels
from scoresweep.metrics.masses import CLASS_AMOUNTS, CLASS_SQUARES, MASSES, Masses

FORMAT_VERSION = 3
_METADATA_KEY = "scoresweep.sweep"
_LABELS_KEY = "scoresweep.labels"  # which older files lack
# What format 1 cannot say otherwise. A sweep that agrees is saved in it, for older releases.
_FORMAT_1: dict[str, Any] = {"direction": "higher", "fractional": False, "amounts": False}


def _score_type(header: dict[str, Any]) -> ScoreType:
    return ScoreType(header["score_type"], header["direction"])


def _quantities(header: dict[str, Any]) -> list[tuple[str, str]]:
    """The columns of the two classes for each row of `Runs.mass`."""
    return [MASSES] + [CLASS_SQUARES] * header["weighted"] + [CLASS_AMOUNTS] * header["amounts"]


def _column_types(header: dict[str, Any]) -> dict[str, np.dtype[Any]]:
    names = [name for pair in _quantities(header) for name in pair]
    types: dict[str, np.dtype[Any]] = dict.fromkeys(names, np.dtype(np.float64))
    if not (header["weighted"] or header["fractional"]):
        types |= dict.fromkeys(MASSES, np.dtype(np.int64))
    return {"score": _score_type(header).threshold_dtype, **types}


def _checksum(columns: dict[str, Array]) -> int:
    checksum = 0
    for values in columns.values():
        checksum = zlib.crc32(
            np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data, checksum
        )
    return checksum


def save(runs: Runs, labels: SeenLabels, path: str | os.PathLike[str]) -> None:
    tally = answer_runs(runs, [Masses()])[Masses()]
    tally["score"] = runs.score_type.scores(tally["key"])
    header: dict[str, Any] = {"score_type": runs.score_type.value, "weighted": runs.weighted}
    added = {
        "direction": runs.score_type.direction,
        "fractional": runs.fractional,
        "amounts": runs.has_amounts,
    }
    types = _column_types(header | added)
    columns = {name: tally[name][1:].astype(dtype, copy=False) for name, dtype in types.items()}
    header |= {"format_version": 1, "crc32": _checksum(columns)}
    if added != _FORMAT_1:
        header |= {"format_version": 2, **added}
    table = pl.DataFrame(columns)
    if added["direction"] == "lower":  # for those who read it as a counts table, without metadata
        header["format_version"], table = 3, table.with_columns(direction=pl.lit("lower"))
    metadata = {_METADATA_KEY: json.dumps(header), _LABELS_KEY: json.dumps(labels.for_json())}
    write_parquet(table, metadata, path)


def load(path: str | os.PathLike[str]) -> tuple[Runs, SeenLabels]:
    name, content = repr(os.fspath(path)), Path(path).read_bytes()
    try:
        metadata = checked_metadata(content)
        if _METADATA_KEY not in metadata:
            raise InputError(
                f"{name} is a Parquet file but not a saved sweep. Load one that Sweep.save wrote, "
                "or pass this file's columns to sweep()."
            )
        header = json.loads(metadata[_METADATA_KEY])
        if header["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {header['format_version']}, and this scoresweep "
                f"reads up to {FORMAT_VERSION}. Upgrade scoresweep."
            )
        if header["format_version"] == 1:
            header = _FORMAT_1 | header
        elif CHECKSUM_KEY not in metadata:
            raise ValueError("It has lost its checksum.")
        labels = SeenLabels.from_json(json.loads(metadata.get(_LABELS_KEY, "[]")))
        return _checked_runs(header, read_parquet(content)), labels
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{name} is truncated, damaged or not a Parquet file. Copy or save the sweep again."
        ) from error


def _checked_runs(header: dict[str, Any], table: pl.DataFrame) -> Runs:
    score_type, types = _score_type(header), _column_types(header)
    if header["format_version"] == 3:
        table = table.drop("direction", strict=False)
    found = {column.name: column.to_numpy() for column in table}
    if {name: values.dtype for name, values in found.items()} != types:
        raise ValueError("Its columns are not those of a sweep.")
    columns = {name: found[name] for name in types}
    if header["crc32"] != _checksum(columns):
        raise ValueError("Its columns do not match their checksum.")
    scores = columns.pop("score")
    with np.errstate(all="ignore"):
        keys = score_type.keys(scores)
    ordered = (keys[1:] > keys[:-1]).all() and (score_type.scores(keys) == scores).all()
    counted = all(np.isfinite(columns[column]).all() for column in MASSES)
    if not (ordered and counted and all((values >= 0).all() for values in columns.values())):
        raise ValueError("Its scores are out of order, or its counts are impossible.")
    return _runs(keys, columns, header)


def _runs(keys: Array, columns: dict[str, Array], header: dict[str, Any]) -> Runs:
    present = [columns[name].nonzero()[0] for name in MASSES]
    mass = np.array(
        [
            np.concatenate([columns[name][rows] for name, rows in zip(names, present, strict=True)])
            for names in _quantities(header)
        ],
        np.float64,
    )
    if not header["weighted"] and (mass[0] == 1).all():
        mass = mass[1:].copy()
    offsets = offsets_of(np.array([len(rows) for rows in present]))
    kind = header["weighted"], header["amounts"], header["fractional"]
    return Runs.of(keys[np.concatenate(present)], mass, offsets, _score_type(header), *kind)
