"""What commands that wait for models share: progress, and ending on a signal."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import typer

from tracekit._rendering.terminal import warn

INTERRUPTED = 130


@contextmanager
def progress(things: str) -> Iterator[Callable[[int], None]]:
    """A bar in a terminal; in a log, a line for each tenth. Call it with the number planned."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(things.capitalize(), total=None)

        def advance(planned: int) -> None:
            bar.update(task, total=planned, advance=1)
            done = int(bar.tasks[0].completed)
            if not console.is_terminal and done * 10 // planned > (done - 1) * 10 // planned:
                typer.echo(f"{done}/{planned} {things}", err=True)

        yield advance


@contextmanager
def interruptible(message: str) -> Iterator[None]:
    """A signal to end acts as Ctrl-C does, so that the command can clean up."""
    with ExitStack() as restoring:
        for number in signal.Signals:
            if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                restoring.callback(signal.signal, number, signal.SIG_DFL)
        try:
            yield
        except KeyboardInterrupt:
            warn(message)
            raise typer.Exit(INTERRUPTED) from None
