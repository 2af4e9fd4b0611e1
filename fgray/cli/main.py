"""The `fgray` command."""

import sys

import typer

from fgray.core.errors import FgrayError

app = typer.Typer(
    help="Study and catch synthetic news.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app(prog_name="fgray")
    except FgrayError as error:
        print(f"fgray: {error}", file=sys.stderr)
        sys.exit(2)
