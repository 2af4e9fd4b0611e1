"""The options that several commands share."""

import functools
import inspect
import logging
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from fgray.core.errors import FgrayError
from fgray.core.progress import console, log

Command = Callable[..., None]
Training = dict[str, Any]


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
    str | None,
    typer.Option("--out", help="A .jsonl, .parquet or .csv file. Without it, results go to standard output."),
]
Inputs = Annotated[list[str] | None, typer.Argument(help="Files, folders, globs or URIs, or -.")]
Articles = Annotated[list[str], typer.Argument(help="Files, folders, globs or URIs, or -.")]
_RECIPES = "demo, cpu, gpu, paper or a YAML file."
Recipe = Annotated[str | None, typer.Option(help=_RECIPES, show_default="gpu if there is a GPU, else cpu")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a recipe's setting. Repeatable."),
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Training workers.", show_default="one to a GPU, else one to a node")
]
_FILTER: dict[str, Any] = {"rich_help_panel": "Filters"}
_DAY = _FILTER | {"metavar": "YYYY-MM-DD"}
Sources = Annotated[list[str] | None, typer.Option(help="Only this outlet. Repeatable.", **_FILTER)]
NotSources = Annotated[list[str] | None, typer.Option(help="Never this outlet. Repeatable.", **_FILTER)]
Before = Annotated[str | None, typer.Option(help="Only articles from before this day.", **_DAY)]
After = Annotated[str | None, typer.Option(help="Only articles from after this day.", **_DAY)]


def parsed(changes: list[str] | None) -> dict[str, Any]:
    import yaml

    settings = {}
    for change in changes or ():
        key, equals, value = change.partition("=")
        try:
            settings[key.strip()] = yaml.safe_load(value)
        except yaml.YAMLError:
            equals = ""
        if not equals:
            raise FgrayError(f"Cannot read --set {change}. Write it like --set training.batch=8.")
    return settings


def with_options(
    command: Command, name: str, added: Mapping[str, tuple[Any, Any]], build: Callable[..., Any]
) -> Command:
    """Put options, each a type and a default, in the place of a parameter, which gets what `build` makes of them."""

    @functools.wraps(command)
    def widened(**given: Any) -> None:
        built = build(**{option: given.pop(option) for option in added})
        command(**given, **{name: built})

    own = inspect.signature(command, eval_str=True).parameters
    parameters = [parameter for parameter in own.values() if parameter.name != name] + [
        inspect.Parameter(option, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for option, (annotation, default) in added.items()
    ]
    widened.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    widened.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return widened


def takes_recipe(command: Command, *, default: str | None = None) -> Command:
    """The options of a command that trains. Its `training` parameter gets them as the Python API's keywords."""
    added = {
        "recipe": (Annotated[str, typer.Option(help=_RECIPES)] if default else Recipe, default),
        "changes": (Changes, None),
        "workers": (Workers, None),
        "overwrite": (Overwrite, False),
    }
    return with_options(
        command, "training", added, lambda changes, **rest: rest | {"settings": parsed(changes)}
    )
