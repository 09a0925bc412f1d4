"""Results as small tables, for a terminal and for a notebook."""

from __future__ import annotations

import html
import numbers


class Printed:
    """`str` and a notebook show the rows of `_table`; `repr` is left to the class."""

    def _table(self) -> list[list[str]]:
        """Rows of equal length. The first is the heading, and each starts with its name."""
        raise NotImplementedError

    def __str__(self) -> str:
        rows = self._table()
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in rows)
        return "\n".join("  ".join(line).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        heading, *rows = ([html.escape(cell) for cell in row] for row in self._table())
        head = "".join(f"<th>{cell}</th>" for cell in heading)
        body = "".join(
            f"<tr><th>{name}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
            for name, *cells in rows
        )
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def in_full(value: float) -> str:
    """For a threshold, which flags other rows if it is rounded."""
    return str(value) if value == value else "undefined"


def rounded(value: float, digits: int = 4) -> str:
    """Whole counts stay exact, and a rate short of 1 is not shown as 1."""
    if isinstance(value, numbers.Integral):
        return f"{value:,}"
    if value != value:
        return "undefined"
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.1f}"
    text = f"{value:.{digits}g}"
    return rounded(value, digits + 1) if text == "1" and value < 1 else text
