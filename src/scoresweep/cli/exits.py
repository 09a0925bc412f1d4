"""How a run ends: one message, and an exit code that a pipeline can tell apart."""

import os
import re
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from scoresweep.atomic import remove_temporary_files
from scoresweep.errors import InputError, SpillError, spelling
from scoresweep.printing import printable

GATE_FAILED, BAD_INPUT, BUG = 1, 2, 70
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports those signals
_POLARS_CONTEXT = "\n\nThis error occurred in"  # added to ours, if raised within a query
_USER = re.compile(r"://([^\s/]*:\S*|[^\s/]*)@")
_QUERY = re.compile(r"(/[^\s/?]*)\?\S*=[^\s'\"]*")


class Refusal(click.ClickException):
    exit_code = BAD_INPUT

    def __init__(self, message: str) -> None:
        super().__init__(printable(without_secrets(message)))


def without_secrets(text: str) -> str:
    """A URL may carry a password before its host, and a signature or a token in its query."""
    return _QUERY.sub(r"\1", _USER.sub("://", text))


def first_line(error: BaseException) -> str:
    """Polars goes on to print its plan and advice for Python, and a store to echo the request."""
    line = re.split(r"\n|<\?xml|<Error>", str(error).strip())[0]
    return without_secrets(line)[:300].rstrip(".: ") or type(error).__name__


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
            with _ending_on_signals(), spelling(self._flags()):
                return super().invoke(ctx)
        except click.ClickException as error:
            error.message = without_secrets(error.message)  # type: ignore[misc]
            raise
        except click.exceptions.Exit:
            raise
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            _discard_output()
            ctx.exit(PIPE_CLOSED)
        except InputError as error:
            raise Refusal(str(error).partition(_POLARS_CONTEXT)[0]) from None
        except OSError as error:
            named = error.filename and error.strerror
            _discard_output()
            cause = str(error) if isinstance(error, SpillError) else first_line(error)
            raise Refusal(f"{error.filename}: {error.strerror}." if named else cause) from None
        except MemoryError:
            raise Refusal("Out of memory. Lower --memory-limit, or give fewer rows.") from None
        except polars_errors() as error:
            raise Refusal(f"The data cannot be used: {first_line(error)}.") from None
        except Exception:  # Python's own exit code would pass for a failed gate
            click.echo(without_secrets(traceback.format_exc()), err=True, nl=False)
            ctx.exit(BUG)


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would report the same failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _ending_on_signals() -> Iterator[None]:
    """A scheduler's kill or a lost terminal ends the run at once, and removes temporary files.

    A thread does that, since Python runs no handler while the main one waits for Polars.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    known = (number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP"))
    stops = [number for number in known if signal.getsignal(number) != signal.SIG_IGN]  # by nohup
    receiver, sender = socket.socketpair()
    sender.setblocking(False)

    def watch() -> None:
        with receiver:
            while received := receiver.recv(1):
                if received[0] in stops:
                    remove_temporary_files()
                    os._exit(128 + received[0])

    watcher = threading.Thread(target=watch, name="scoresweep-signals", daemon=True)
    watcher.start()
    with ExitStack() as stack:
        stack.callback(watcher.join)
        stack.enter_context(sender)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(sender.fileno()))
        for number in stops:
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        yield
