"""`fgray train` and `fgray generate`."""

import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

import fgray
from fgray.cli.files import chosen_input, printable, reads_files, show
from fgray.cli.options import Articles, Inputs, Results, Text, Training, Verbose, takes_recipe
from fgray.cli.summary import model_lines, say
from fgray.core.errors import FgrayError
from fgray.corpus.options import Files, ReadOptions

_LABEL = "[synthetic] "


@reads_files
@takes_recipe
def train(
    corpus: Articles,
    *,
    index: Annotated[str, typer.Option(help="The index that facts come from.")],
    out: Annotated[str, typer.Option(help="The folder of the model.")],
    training: Training,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Train the FactGen generator. Run again, it resumes."""
    model = fgray.train(Files(*corpus), index, out, options=options, **training)
    say(model_lines(model))


@reads_files
def generate(
    claims: Inputs = None,
    *,
    model: Annotated[str, typer.Option(help="The folder of the model.")],
    index: Annotated[str | None, typer.Option(help="An index to take facts from.")] = None,
    text: Text = None,
    out: Results = None,
    seed: Annotated[int, typer.Option(help="Another seed gives other articles.")] = 0,
    tokens: Annotated[
        int | None, typer.Option(help="The most to write.", show_default="the recipe's")
    ] = None,
    stream: Annotated[bool, typer.Option("--stream", help="Show each sentence as it is written.")] = False,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Write a labelled, watermarked synthetic article for each claim."""
    claimed = chosen_input(claims, text)
    if stream:
        if out:
            raise FgrayError("--stream writes to standard output. Leave out --out.")
        _show_stream(fgray.stream(claimed, model, index, seed=seed, tokens=tokens, options=options))
        return
    results = fgray.generate(claimed, model, index, out=out, seed=seed, tokens=tokens, options=options)
    show(
        results,
        out,
        {"id": lambda r: r.id, "claim": lambda r: r.claim, "synthetic article": lambda r: r.text},
    )


def _show_stream(records: Iterable[Any]) -> None:
    """On a terminal the labelled text; on a pipe JSON Lines, with each whole article after its passages."""
    label = _LABEL
    for record in records:
        if not sys.stdout.isatty():
            print(record.model_dump_json(), flush=True)
        elif hasattr(record, "claim"):
            print("\n", flush=True)
            label = _LABEL
        else:
            print(label + printable(record.text).plain, end="", flush=True)
            label = ""
