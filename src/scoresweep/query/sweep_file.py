"""The file of a saved sweep. The format is described in docs/scale.md."""

from __future__ import annotations

import json
import os
import zlib

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.atomic import replacing
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import offsets_of
from scoresweep.errors import InputError
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.masses import MASSES, SQUARES, Masses
from scoresweep.query.subject import RunSubject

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


def save(subject: RunSubject, path: str | os.PathLike[str]) -> None:
    tally = subject.ask(Masses())
    tally["score"] = subject.score_type.scores(tally["key"])
    types = _column_types(subject.score_type, subject.weighted)
    columns = {name: tally[name][1:].astype(dtype, copy=False) for name, dtype in types.items()}
    header = {
        "format_version": FORMAT_VERSION,
        "score_type": subject.score_type.value,
        "weighted": subject.weighted,
        "crc32": _checksum(columns),
    }
    with replacing(path) as file:
        pl.DataFrame(columns).write_parquet(file, metadata={_METADATA_KEY: json.dumps(header)})


def load(path: str | os.PathLike[str]) -> Runs:
    name = repr(os.fspath(path))
    damaged = InputError(
        f"{name} is truncated, damaged or not a Parquet file. Copy or save the sweep again."
    )
    with open(path, "rb") as file:
        try:
            text = pl.read_parquet_metadata(file).get(_METADATA_KEY)
            if text is None:
                raise InputError(
                    f"{name} is a Parquet file but not a saved sweep. Load one that Sweep.save "
                    "wrote, or pass this file's columns to sweep()."
                )
            header = json.loads(text)
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{name} has format version {header['format_version']}, and this scoresweep "
                    f"reads up to {FORMAT_VERSION}. Upgrade scoresweep."
                )
            score_type, weighted = ScoreType(header["score_type"]), bool(header["weighted"])
            types = _column_types(score_type, weighted)
            file.seek(0)
            table = pl.read_parquet(file)
            columns = {column: table.get_column(column).to_numpy() for column in types}
            whole = header["crc32"] == _checksum(columns) and table.width == len(types)
        except InputError:
            raise
        except (
            pl.exceptions.PolarsError,
            pl.exceptions.PanicException,
            OSError,
            ValueError,
            KeyError,
            TypeError,
        ) as error:
            raise damaged from error
    if not whole or any(columns[column].dtype != dtype for column, dtype in types.items()):
        raise damaged
    scores = columns.pop("score")
    with np.errstate(all="ignore"):
        keys = score_type.keys(scores)
    ordered = (keys[1:] > keys[:-1]).all() and (score_type.scores(keys) == scores).all()
    counted = all(np.isfinite(columns[column]).all() for column in MASSES)
    if not (ordered and counted and all((values >= 0).all() for values in columns.values())):
        raise damaged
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
