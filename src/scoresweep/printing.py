"""How objects show in a terminal and a notebook: as small tables, and in tab completion."""

from __future__ import annotations

import html
import numbers
import re
import unicodedata
from collections.abc import Container, Sequence
from typing import ClassVar

_STEERS_A_TERMINAL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _ListsPublic(type):
    def __dir__(cls) -> list[str]:
        public = getattr(cls, "_public", ())
        return [*public, *(name for name in super().__dir__() if name.startswith("_"))]


class PublicOnly(metaclass=_ListsPublic):
    """`dir`, `help` and tab completion list only `_public`. The other names are for the engine.

    It belongs at the root of a hierarchy, because Python's own completer lists each base too.
    """

    __slots__ = ()
    _public: ClassVar[tuple[str, ...]] = ()

    def __dir__(self) -> list[str]:
        return dir(type(self))


class Printed:
    """`str` and a notebook show the rows of `_table`; `repr` is left to the class."""

    def _table(self) -> list[list[str]]:
        """Rows of equal length. The first is the heading, and each starts with its name."""
        raise NotImplementedError

    def __str__(self) -> str:
        return text_table(self._table())

    def _repr_html_(self) -> str:
        return html_table(self._table())


def text_table(rows: Sequence[Sequence[str]], to_left: Container[int] = (0,)) -> str:
    """Rows of equal length, aligned to the right but for the columns in `to_left`."""
    columns = []
    for at, column in enumerate(zip(*rows, strict=True)):
        cells = [printable(cell) for cell in column]
        width, pad = max(map(_width, cells)), str.ljust if at in to_left else str.rjust
        columns.append([pad(cell, width + len(cell) - _width(cell)) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def html_table(rows: Sequence[Sequence[str]], caption: str = "") -> str:
    """The first row and the first column are headings."""
    heading, *others = ([html.escape(printable(cell)) for cell in row] for row in rows)
    head = "".join(f"<th>{cell}</th>" for cell in heading)
    body = "".join(
        f"<tr><th>{name}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
        for name, *cells in others
    )
    title = f"<caption>{html.escape(caption)}</caption>" if caption else ""
    return f"<table>{title}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def printable(text: str) -> str:
    """The user's text, with whatever would steer a terminal spelled out."""
    if text.isprintable():
        return text
    return _STEERS_A_TERMINAL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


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
