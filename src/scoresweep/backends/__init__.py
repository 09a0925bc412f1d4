"""Where the rows come from: each back end runs any plan."""

from scoresweep.backends.limits import DEFAULT_MEMORY_LIMIT, Limits
from scoresweep.backends.tables import Table, open_table

__all__ = ["DEFAULT_MEMORY_LIMIT", "Limits", "Table", "open_table"]
