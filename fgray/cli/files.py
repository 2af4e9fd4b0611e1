"""Input options and the display of results, for every command that reads or writes rows."""

import functools
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fgray.cli.options import Command, with_options
from fgray.core.errors import FgrayError
from fgray.core.progress import console
from fgray.corpus.options import Files, ReadOptions

if TYPE_CHECKING:
    from fgray.corpus.reader import Input
    from fgray.corpus.results import Results

_HELP = {
    "id_column": "The column of ids. '' numbers the rows.",
    "text_column": "The column of articles or texts.",
    "claim_column": "The column of claims.",
    "source_column": "The column that names the outlet.",
    "date_column": "The column of dates. '' reads none.",
    "split_column": "The column of splits. '' reads none.",
    "label_column": "The column of labels.",
    "generator_column": "The column that names the model behind a machine text.",
    "group_column": "The column that joins the rows which come from one article.",
    "leaning_column": "The column of a source's political leaning.",
    "evidence_column": "The column that a row is checked against. '' reads none.",
    "encoding": "The encoding of text files.",
    "date_order": "How to read a date such as 01/02/2024.",
    "txt_rows": "Whether a row is a line of a .txt file, or the whole file.",
}
_SPECIAL = ("label", "generator", "group", "leaning", "evidence")  # columns that few commands read
_TERMINAL_ROWS = 50
_TERMINAL_CHARACTERS = 3000  # of one cell
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

# Field names, or headings with the function that gives each cell from a record.
Columns = Sequence[str] | Mapping[str, Callable[[Any], Any]]


def reads_files(command: Command, *, also: Sequence[str] = ()) -> Command:
    """Put an option for each field of ReadOptions in the place of a command's `options` parameter."""
    added = {
        field.name: (
            Annotated[field.type, typer.Option(help=_HELP[field.name], rich_help_panel="Input")],
            field.default,
        )
        for field in fields(ReadOptions)
        if field.name.removesuffix("_column") not in set(_SPECIAL) - set(also)
    }
    return with_options(command, "options", added, ReadOptions)


def reads_files_with(*columns: str) -> Callable[[Command], Command]:
    return functools.partial(reads_files, also=columns)


def chosen_input(locations: list[str] | None, text: str | None) -> "Input":
    if locations and text is not None:
        raise FgrayError("Give either files or --text, not both.")
    if text is not None:
        return [text]
    if not locations:
        raise FgrayError("There is no input. Give a file, a folder, - for standard input, or --text.")
    return Files(*locations)


def show(results: "Results[Any]", out: str | None, columns: Columns) -> None:
    """A note if the results went to `out`, else a table on a terminal and JSON Lines on a pipe."""
    if out is not None:
        console.print(f"Wrote {len(results):,} {'row' if len(results) == 1 else 'rows'} to {out}")
    elif sys.stdout.isatty():
        Console().print(_table(results[:_TERMINAL_ROWS], columns))
        if len(results) > _TERMINAL_ROWS:
            console.print(f"The first {_TERMINAL_ROWS} of {len(results):,} rows. --out FILE keeps them all.")
    else:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(results.lines())
        sys.stdout.buffer.flush()


def estimates(fields: Mapping[str, str], spec: str) -> dict[str, Callable[[Any], Any]]:
    """Columns, by heading, of the fields that hold a figure with its interval."""

    def cell(field: str, record: Any) -> str | None:
        return format(estimate, spec) if (estimate := getattr(record, field)) else None

    return {heading: functools.partial(cell, field) for heading, field in fields.items()}


def printable(text: str) -> Text:
    """A user's text, which can then be neither markup nor a terminal's escape code."""
    return Text(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")))


def _table(records: Sequence[Any], columns: Columns) -> Table:
    cells = columns if isinstance(columns, Mapping) else {name: attrgetter(name) for name in columns}
    table = Table(show_lines=True)
    for heading in cells:
        table.add_column(heading, overflow="fold")
    for record in records:
        texts = (_readable(cell(record)) for cell in cells.values())
        limit = _TERMINAL_CHARACTERS
        table.add_row(*(printable(text[:limit] + "…" * (len(text) > limit)) for text in texts))
    return table


def _readable(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(f"• {_readable(item)}" for item in value)
    if hasattr(value, "model_dump"):
        parts = dict(value)
        text = parts.pop("text", None)
        details = ", ".join(f"{name} {_readable(part)}" for name, part in parts.items())
        return f"{text} ({details})" if text else details
    return "" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)
