"""Exact metrics of Spark DataFrames, computed on the executors. Needs the extra `spark`."""

from importlib.util import find_spec

if missing := [name for name in ("pyspark", "pyarrow", "pandas") if find_spec(name) is None]:
    raise ImportError(
        f"scoresweep.spark needs {', '.join(missing)}. Install scoresweep with the extra: "
        'pip install ".[spark]" in its checkout.'
    )

from scoresweep.api.tables import curves, evaluate
from scoresweep.spark.evaluator import Evaluator

__all__ = ["Evaluator", "curves", "evaluate"]


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
