"""Spark's way to exchange pieces: pickled messages, shuffled by their addresses."""

from __future__ import annotations

import itertools
import pickle
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from scoresweep.aliases import Array, pl

MESSAGE_SCHEMA = pa.schema([("address", pa.int64()), ("message", pa.binary())])
Addressed = tuple[int, object]  # an address and a message
_CHUNK_BYTES = 16 << 20


def serialised(messages: Iterable[Addressed]) -> Iterator[pl.DataFrame]:
    addresses, contents, size = [], [], 0
    for address, message in messages:
        addresses.append(address)
        contents.append(pickle.dumps(message, protocol=5))
        size += len(contents[-1])
        if size >= _CHUNK_BYTES:
            yield pl.DataFrame({"address": addresses, "message": contents})
            addresses, contents, size = [], [], 0
    if addresses:
        yield pl.DataFrame({"address": addresses, "message": contents})


def shuffle(messages: DataFrame, tasks: int) -> DataFrame:
    """Addresses are dealt to the tasks in turn, and each one's messages come together."""
    task = sql.pmod(sql.col("address"), sql.lit(tasks)).cast("int")
    token = sql.split(sql.lit(",".join(map(str, _tokens(tasks)))), ",").cast("array<int>")[task]
    return messages.repartition(tasks, token).sortWithinPartitions("address")


def deserialised(chunks: Iterable[pl.DataFrame]) -> Iterator[tuple[int, list[Any]]]:
    """Each address with its messages."""
    rows = (row for chunk in chunks for row in chunk.iter_rows(buffer_size=0))
    for address, own in itertools.groupby(rows, itemgetter(0)):
        yield address, [pickle.loads(content) for _, content in own]


def _tokens(tasks: int) -> list[int]:
    """A number that Spark hashes to each task. Plain numbers would leave a third of them idle."""
    targets = _murmur3(np.arange(30 * tasks, dtype=np.uint32)) % tasks
    tokens = np.zeros(tasks, np.int64)
    tokens[targets] = np.arange(len(targets))
    return tokens.tolist()


def _murmur3(words: Array) -> Array:
    """Of 32-bit integers, with Spark's seed. Only the balance depends on its being Spark's hash."""
    words = words * np.uint32(0xCC9E2D51)
    words = (words << 15 | words >> 17) * np.uint32(0x1B873593) ^ 42
    words = ((words << 13 | words >> 19) * 5 + np.uint32(0xE6546B64)) ^ 4
    words = (words ^ words >> 16) * np.uint32(0x85EBCA6B)
    words = (words ^ words >> 13) * np.uint32(0xC2B2AE35)
    return np.asarray(words ^ words >> 16).view(np.int32)
