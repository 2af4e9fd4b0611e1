"""Notes and progress for the user, on standard error."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

log = logging.getLogger("fgray")
console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)

T = TypeVar("T")

_LOG_EVERY = 30  # seconds between lines, where there is no terminal to draw a bar on


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@contextmanager
def track(what: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show how far a job is and the time left. Yields a function that takes the amount done so far."""
    bar = Progress(
        TextColumn(what, markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=600,
        disable=not (console.is_terminal and log.isEnabledFor(logging.INFO)),
    )
    job = bar.add_task(what, total=total)
    next_line = math.inf

    def update(done: int) -> None:
        nonlocal next_line
        if done == bar.tasks[0].completed:
            return
        bar.update(job, completed=done)
        if next_line == math.inf:  # the pace means little until it has been watched for a while
            next_line = time.monotonic() + _LOG_EVERY / 3
        left = bar.tasks[0].time_remaining
        if bar.disable and left and time.monotonic() >= next_line:
            next_line = time.monotonic() + _LOG_EVERY
            log.info(f"{what}: {done:,} of {total:,}, {duration(left)} left")

    if bar.disable:
        yield update
    else:
        with bar:
            yield update


def tracked_batches(what: str, items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    with track(what, len(items)) as update:
        for first in range(0, len(items), size):
            update(first)
            yield items[first : first + size]
