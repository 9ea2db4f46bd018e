"""Terminal output for the command: messages, errors and progress bars."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from osteo._errors import OsteoError

# Windows never delivers SIGTERM. A program there is asked to stop by Ctrl-Break.
_STOP = getattr(signal, "SIGBREAK", signal.SIGTERM)


class CommandGroup(click.Group):
    """A click group that turns Osteo's errors into one line and exit code 1."""

    def main(self, args: Sequence[str] | None = None, *others: Any, **options: Any) -> Any:
        """Runs the command. On Windows, whose shells expand nothing, it expands only "~".

        Left to itself, click would also turn a pattern of joints such as "*ik*" into file names.
        """
        if args is None and sys.platform == "win32":
            args = [
                os.path.expanduser(word) if word.startswith(("~/", "~\\")) else word  # noqa: PTH111 (A final slash is kept.)
                for word in sys.argv[1:]
            ]
        return super().main(args, *others, **options)

    def invoke(self, ctx: click.Context) -> Any:
        from osteo._base.files import noting_reads

        if threading.current_thread() is threading.main_thread():
            # Unwinding, unlike dying on the spot, removes a half-written temporary file.
            previous = signal.signal(_STOP, lambda number, _: sys.exit(128 + number))
            ctx.call_on_close(lambda: signal.signal(_STOP, previous))
        try:
            with noting_reads():  # No command may write over a file that it has read.
                return super().invoke(ctx)
        except OsteoError as error:
            raise click.ClickException(_escape(str(error))) from None
        except MemoryError:
            raise click.ClickException("there is not enough memory") from None


def _escape(text: str) -> str:
    """Escapes line breaks and control characters, so names from files cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def echo(text: str, *, warning: bool = False) -> None:
    stream = sys.stderr if warning else sys.stdout
    encoding = stream.encoding or "utf-8"
    line = _escape(text).encode(encoding, "backslashreplace").decode(encoding)
    click.secho(line, file=stream, fg="yellow" if warning else None)


@contextmanager
def progress_bar(label: str, *, quiet: bool = False) -> Iterator[Callable[[float], None]]:
    """Yields a callback that takes the fraction done.

    The bar is drawn only on a terminal, and is erased at the end.
    """
    if quiet or not sys.stderr.isatty():
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(_escape(label), total=1)
        yield lambda fraction: bar.update(task, completed=fraction)
