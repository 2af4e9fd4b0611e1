"""The options that several commands share."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from fgray.core.progress import console, log


class _ToConsole(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        console.print(record.getMessage())


def _show_notes(verbose: bool) -> bool:
    log.handlers = [_ToConsole()]
    log.propagate = False
    log.setLevel(logging.DEBUG if verbose else logging.INFO)
    return verbose


Verbose = Annotated[bool, typer.Option("--verbose", help="Show Ray's own logs.", callback=_show_notes)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a finished result.")]
Text = Annotated[str | None, typer.Option(help="One row of input, in place of a file.")]
Results = Annotated[
    Path | None,
    typer.Option("--out", help="A .jsonl, .parquet or .csv file. Without it, results go to standard output."),
]
