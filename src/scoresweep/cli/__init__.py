"""The command line. Only `commands`, `options` and `exits` load before a command runs."""

from scoresweep.cli.commands import main

__all__ = ["main"]
