"""Making scores repeat in the JVM, where only their first digits will be kept."""

from __future__ import annotations

from pyspark.sql import DataFrame

_DECADES = 38
_ROUNDING = {"float": 2.0**-22, "double": 2.0**-48}  # above the relative error of the steps below


def coarsened(rows: DataFrame, score: str, digits: int) -> DataFrame:
    """Each score as the middle of all that have its digits, unless it is too near their ends.

    So the cut itself, which must be exact, is still made in one place. The columns have our
    own names, which need no quoting.
    """
    kind = rows.schema[score].dataType.simpleString()
    margin = 10**digits * _ROUNDING.get(kind, 1.0)
    if margin > 0.1:
        return rows
    # A table of powers takes a third of the time of `pow`. Spark's floor raises on an infinity.
    powers = ", ".join(f"1e{digits - 1 - decade}D" for decade in range(-_DECADES, _DECADES + 1))
    place = f"CAST(floor(log10(abs({score}))) AS INT) + {_DECADES}"
    scale = f"IF(abs({score}) BETWEEN 1e-37D AND 1e38D, get(array({powers}), {place}), NULL)"
    whole = f"rint({score} * scale - 0.5D)"
    inside = f"{score} * scale - {whole} BETWEEN {margin!r}D AND {1 - margin!r}D"
    middle = f"IF({inside}, CAST(({whole} + 0.5D) / scale AS {kind}), {score}) AS {score}"
    scaled = rows.selectExpr("*", f"{scale} AS scale")
    return scaled.selectExpr(*(middle if name == score else name for name in rows.columns))
