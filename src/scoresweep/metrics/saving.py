"""The file of a saved sweep. The format is described in docs/scale.md."""

from __future__ import annotations

import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.checked_parquet import checked_metadata, read_parquet, write_parquet
from scoresweep.engine.answering import answer_runs
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import offsets_of
from scoresweep.errors import InputError
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.masses import MASSES, SQUARES, Masses

FORMAT_VERSION = 1
_METADATA_KEY = "scoresweep.sweep"


def _column_types(score_type: ScoreType, weighted: bool) -> dict[str, np.dtype[np.generic]]:
    names, dtype = ((*MASSES, *SQUARES), "float64") if weighted else (MASSES, "int64")
    return {"score": score_type.threshold_dtype, **dict.fromkeys(names, np.dtype(dtype))}


def _checksum(columns: dict[str, Array]) -> int:
    checksum = 0
    for values in columns.values():
        checksum = zlib.crc32(
            np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data, checksum
        )
    return checksum


def save(runs: Runs, path: str | os.PathLike[str]) -> None:
    tally = answer_runs(runs, [Masses()])[Masses()]
    tally["score"] = runs.score_type.scores(tally["key"])
    types = _column_types(runs.score_type, runs.weighted)
    columns = {name: tally[name][1:].astype(dtype, copy=False) for name, dtype in types.items()}
    header = {
        "format_version": FORMAT_VERSION,
        "score_type": runs.score_type.value,
        "weighted": runs.weighted,
        "crc32": _checksum(columns),
    }
    write_parquet(pl.DataFrame(columns), {_METADATA_KEY: json.dumps(header)}, path)


def load(path: str | os.PathLike[str]) -> Runs:
    name, content = repr(os.fspath(path)), Path(path).read_bytes()
    try:
        text = checked_metadata(content).get(_METADATA_KEY)
        if text is None:
            raise InputError(
                f"{name} is a Parquet file but not a saved sweep. Load one that Sweep.save wrote, "
                "or pass this file's columns to sweep()."
            )
        header = json.loads(text)
        if header["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {header['format_version']}, and this scoresweep "
                f"reads up to {FORMAT_VERSION}. Upgrade scoresweep."
            )
        return _checked_runs(header, read_parquet(content))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{name} is truncated, damaged or not a Parquet file. Copy or save the sweep again."
        ) from error


def _checked_runs(header: dict[str, Any], table: pl.DataFrame) -> Runs:
    score_type, weighted = ScoreType(header["score_type"]), bool(header["weighted"])
    types = _column_types(score_type, weighted)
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
    return _runs(keys, columns, score_type, weighted)


def _runs(keys: Array, columns: dict[str, Array], score_type: ScoreType, weighted: bool) -> Runs:
    present = [columns[name].nonzero()[0] for name in MASSES]
    mass = np.array(
        [
            np.concatenate([columns[name][rows] for name, rows in zip(names, present, strict=True)])
            for names in ([MASSES, SQUARES] if weighted else [MASSES])
        ],
        np.float64,
    )
    if not weighted and (mass == 1).all():
        mass = np.empty((0, mass.shape[1]))
    offsets = offsets_of(np.array([len(rows) for rows in present]))
    return Runs.of(keys[np.concatenate(present)], mass, offsets, score_type, weighted)
