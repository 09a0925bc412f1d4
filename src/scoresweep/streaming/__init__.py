"""Running a plan on a LazyFrame within a memory limit. The source is read exactly once."""

from scoresweep.streaming.limits import DEFAULT_MEMORY_LIMIT, Limits
from scoresweep.streaming.running import run_in_batches

__all__ = ["DEFAULT_MEMORY_LIMIT", "Limits", "run_in_batches"]
