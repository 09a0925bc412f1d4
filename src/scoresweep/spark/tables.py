"""A Spark DataFrame in, a Spark DataFrame out."""

from scoresweep.api.tables import curves, evaluate

__all__ = ["curves", "evaluate"]
