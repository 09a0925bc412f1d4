"""What all plots share: colours, legends, titles, and the way that users' text is shown."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt
import polars as pl

# Okabe and Ito's colours, with grey in place of the yellow that is faint on white.
COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"
# Kinds of line within one model have colours of their own, so that blue never means two things.
KIND_COLOURS = "#6A3D9A", "#8A94A3", "#8A9A00"
DASHES = [1, 0], [7, 3], [2, 2]
GUIDE = "#767676"
MAX_NAME = 60

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def shortened(text: str, limit: int = MAX_NAME) -> str:
    """One printable line. The middle goes, since long names often differ only at the end."""
    if len(text) > limit:
        text = f"{text[: limit // 2]}…{text[-(limit // 2 - 1) :]}"
    return _UNPRINTABLE.sub(" ", text)


def group_name(values: Iterable[Any]) -> str:
    return ", ".join("(null)" if value is None else str(value) or "(empty)" for value in values)


def legend_names(texts: Iterable[str]) -> list[str]:
    # Altair writes a chart into a script element unescaped. An invisible joiner keeps a name
    # from closing that element, and another from naming a built-in of a JavaScript object.
    names = (re.sub("<(?=[/!])", "<\u2060", name) for name in short_names(texts))
    return [name + "\u2060" * (name in _OBJECT_MEMBERS) for name in names]


def short_names(texts: Iterable[str], limit: int = MAX_NAME) -> list[str]:
    """They all differ, so that two lines are never joined into one."""
    names: dict[str, None] = {}
    for text in texts:
        name = first = shortened(text, limit)
        copies = 1
        while name in names:
            copies += 1
            name = f"{first} ({copies})"
        names[name] = None
    return list(names)


_OBJECT_MEMBERS = {
    *("constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString"),
    *("toString", "valueOf", "__proto__", "__defineGetter__", "__defineSetter__"),
    *("__lookupGetter__", "__lookupSetter__"),
}


def colour(names: Sequence[str], title: str | None = None, field: str = "line") -> alt.Color:
    """A lone line needs no legend, unless it is one of a column's groups."""
    palette = KIND_COLOURS if field == "kind" else COLOURS
    legend = alt.Legend(title=title, labelLimit=480, symbolType="stroke", symbolOpacity=1)
    return alt.Color(
        f"{field}:N",
        scale=alt.Scale(domain=list(names), range=list(palette[: len(names)])),
        legend=legend if len(names) > 1 or title else None,
    )


def kind_channels(names: Sequence[str], title: str | None, kinds: Sequence[str]) -> dict[str, Any]:
    """For lines of several kinds. Colour shows the kind, unless it is needed for the lines."""
    if len(names) == 1 and title is None:
        return {"color": colour(kinds, field="kind")}
    dashes = alt.Scale(domain=list(kinds), range=list(DASHES[: len(kinds)]))
    legend = alt.Legend(title=None, symbolType="stroke", symbolSize=400, symbolStrokeColor="black")
    return {
        "color": colour(names, title),
        "strokeDash": alt.StrokeDash("kind:N", scale=dashes, legend=legend),
    }


def unit_axes(x: str, x_title: str, y: str, y_title: str) -> dict[str, Any]:
    unit = alt.Scale(domain=[0, 1])
    return {
        "x": alt.X(f"{x}:Q", title=x_title, scale=unit),
        "y": alt.Y(f"{y}:Q", title=y_title, scale=unit),
    }


def guide(x: str, y: str, heights: Sequence[float] = (0, 1), right: float = 1) -> Any:
    """A dashed line from x = 0 to `right`; by default the diagonal."""
    ends = pl.DataFrame({x: [0.0, float(right)], y: [float(height) for height in heights]})
    line = alt.Chart(ends).mark_line(color=GUIDE, strokeDash=[4, 4], strokeWidth=1)
    return line.encode(x=f"{x}:Q", y=f"{y}:Q")


def layered(layers: Sequence[Any], title: str, notes: Sequence[str] = ()) -> alt.LayerChart:
    """Nothing is set in `config`, which would keep charts from being put side by side."""
    heading = alt.Title(title, subtitle=list(notes) or alt.Undefined, anchor="start")
    return alt.LayerChart(layer=list(layers), title=heading, width=360, height=300)
