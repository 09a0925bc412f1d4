"""How much is held in memory, and where the rest goes."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Any

from scoresweep import tuning
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_number

DEFAULT_MEMORY_LIMIT = "1GiB"
TASK_MEMORY_LIMIT = "512MiB"  # for each Python task on Spark
_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)
# Bytes for each row beside its input: keys, weights, group codes and the space to sort them.
_WORK_BYTES = 48


@dataclass(frozen=True)
class Limits:
    memory: int
    spill_dir: str | None

    @staticmethod
    def of(memory_limit: Any, spill_dir: str | os.PathLike[str] | None) -> Limits:
        if isinstance(memory_limit, str):
            match = _SIZE.fullmatch(memory_limit)
            if not match:
                raise InputError(
                    f'memory_limit must be bytes or like "4GiB", not {memory_limit!r}.'
                )
            number, prefix, binary = match.groups()
            power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
            memory_limit = float(number) * (1024 if binary else 1000) ** power
        if spill_dir is not None and not os.path.isdir(spill_dir):
            raise InputError(
                f"spill_dir {os.fspath(spill_dir)!r} is not a folder. Create it first."
            )
        memory = int(min(check_number("memory_limit", memory_limit, 1), 2**62))
        return Limits(memory, None if spill_dir is None else os.fspath(spill_dir))

    def rows_in_memory(self, row_bytes: float) -> int:
        """The largest input that is evaluated whole."""
        return max(int(self.memory / (1.25 * row_bytes + _WORK_BYTES)), tuning.LEAST_SLAB_ROWS)

    def slab_rows(self, row_bytes: float) -> int:
        """The rows of a larger input that are handled at a time."""
        return max(self.rows_in_memory(row_bytes) * 3 // 5, tuning.LEAST_SLAB_ROWS)
