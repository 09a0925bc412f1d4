"""Exact ROC and PR curves, their areas and the best cutoff, for millions to billions of rows."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from scoresweep.public import *  # noqa: F403
else:
    # Names load on first use, so that `scoresweep --help` does not wait for Numba.

    def __getattr__(name: str) -> object:
        if name in ("plot", "sklearn", "spark"):
            return import_module(f"scoresweep.{name}")
        if name == "__all__" or not (name.startswith("_") or _is_module(name)):
            public = import_module("scoresweep.public")
            globals().update({key: getattr(public, key) for key in [*public.__all__, "__all__"]})
            if name in globals():
                return globals()[name]
        raise AttributeError(f"module 'scoresweep' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__")})

    def _is_module(name: str) -> bool:
        """`from scoresweep import tuning` asks for an attribute before it looks for a module."""
        return find_spec(f"scoresweep.{name}") is not None
