"""Where the rows come from: each back end runs any plan."""

from scoresweep.backends.kinds import is_table
from scoresweep.backends.limits import DEFAULT_MEMORY_LIMIT, Limits
from scoresweep.backends.opening import open_table
from scoresweep.backends.tables import Mean, Table

__all__ = ["DEFAULT_MEMORY_LIMIT", "Limits", "Mean", "Table", "is_table", "open_table"]
