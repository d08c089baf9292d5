"""Progress: a bar with the time left on a terminal, and plain lines elsewhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(line: str) -> None:
    console.print(line)


@contextmanager
def bar(label: str, total: int, done: int = 0) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes how much is done."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(
        *columns,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        speed_estimate_period=120,
        disable=not console.is_terminal,
    ) as progress:
        task = progress.add_task(label, total=total, completed=done)
        yield lambda completed: progress.update(task, completed=completed)
