"""One self-contained HTML page on which to judge models and pick a threshold."""

from scoresweep.report.page import render_report, write_report

__all__ = ["render_report", "write_report"]


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
