"""How a run ends: one message, and an exit code that a pipeline can tell apart."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from scoresweep.errors import InputError, spelling
from scoresweep.printing import printable

GATE_FAILED, BAD_INPUT, BUG = 1, 2, 70
INTERRUPTED, PIPE_CLOSED, TERMINATED = 130, 141, 143  # as a shell reports those signals


class Refusal(click.ClickException):
    exit_code = BAD_INPUT

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def first_line(error: BaseException) -> str:
    """Polars goes on to print its query plan and advice for Python."""
    return str(error).strip().partition("\n")[0][:300].rstrip(".") or type(error).__name__


def polars_errors() -> tuple[type[BaseException], ...]:
    polars = sys.modules.get("polars")
    return (polars.exceptions.PolarsError, polars.exceptions.PanicException) if polars else ()


class Program(click.Group):
    def _flags(self) -> dict[str, str]:
        """An option has the name of the library's argument that it stands for."""
        params = (param for command in self.commands.values() for param in command.params)
        flags = {str(p.name): p.opts[-1] for p in params if isinstance(p, click.Option)}
        return flags | {"cutoff": "a cutoff option", "level": "--ci", "score": "--score"}

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _unwinding_on_sigterm(), spelling(self._flags()):
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            _discard_output()
            ctx.exit(PIPE_CLOSED)
        except InputError as error:
            raise Refusal(str(error)) from None
        except OSError as error:
            named = error.filename and error.strerror
            _discard_output()
            raise Refusal(f"{error.filename}: {error.strerror}." if named else str(error)) from None
        except MemoryError:
            raise Refusal("Out of memory. Lower --memory-limit, or give fewer rows.") from None
        except polars_errors() as error:
            raise Refusal(f"The data cannot be used: {first_line(error)}.") from None
        except Exception:  # Python's own exit code would pass for a failed gate
            traceback.print_exc()
            ctx.exit(BUG)


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would report the same failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """A scheduler's kill must remove temporary files, as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
