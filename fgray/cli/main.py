"""The `fgray` command."""

import signal
import sys
from collections.abc import Callable

import typer

from fgray.cli import checking, detection, evaluation, generation, retrieval, sources, work
from fgray.core.errors import FgrayError, needing_room

app = typer.Typer(
    help="Study and catch synthetic news.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS: list[Callable[..., None]] = [
    work.demo,
    work.run,
    retrieval.index,
    retrieval.retrieve,
    generation.train,
    generation.generate,
    evaluation.evaluate,
    evaluation.ablate,
    evaluation.train_stance,
    detection.train_detector,
    detection.detect,
    detection.calibrate,
    detection.evaluate_detector,
    checking.check,
    sources.train_rater,
    sources.rate,
    sources.evaluate_rater,
    work.serve,
]
for command in _COMMANDS:
    app.command()(command)


def main(*first: str) -> None:
    """`first` comes before the process's own arguments."""
    # Left to itself, it would end the process without removing scratch files. Ray sets the same handler.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(number))
    try:
        with needing_room("the results"):
            app([*first, *sys.argv[1:]], prog_name="fgray")
    except FgrayError as error:
        print(f"fgray: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as stop:
        if stop.code in (130, signal.SIGTERM):  # the first is typer's answer to Ctrl-C
            print(
                "fgray: stopped. A command with --out goes on from here if it is run again.", file=sys.stderr
            )
        raise
