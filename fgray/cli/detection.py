"""`fgray train-detector` and `fgray detect`."""

from typing import Annotated

import typer

import fgray
from fgray.cli.files import chosen_input, reads_files, show
from fgray.cli.options import Changes, Inputs, Overwrite, Recipe, Results, Text, Verbose, Workers, parsed
from fgray.cli.summary import detector_lines, say
from fgray.corpus.options import Files, ReadOptions


@reads_files
def train_detector(
    *,
    human: Annotated[list[str], typer.Option(help="A corpus of human articles. Repeatable.")],
    model: Annotated[str, typer.Option(help="The generator to train against.")],
    out: Annotated[str, typer.Option(help="The folder of the detector.")],
    index: Annotated[str | None, typer.Option(help="An index that gives the generator facts.")] = None,
    recipe: Recipe = None,
    changes: Changes = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Train, calibrate and test a detector of a generator's articles."""
    detector = fgray.train_detector(
        Files(*human),
        model,
        out,
        index=index,
        recipe=recipe,
        settings=parsed(changes),
        workers=workers,
        overwrite=overwrite,
        options=options,
    )
    say(detector_lines(detector))


@reads_files
def detect(
    texts: Inputs = None,
    *,
    detector: Annotated[str, typer.Option(help="The folder of the detector.")],
    model: Annotated[str | None, typer.Option(help="Also test for this generator's watermark.")] = None,
    fpr: Annotated[
        float | None,
        typer.Option(help="The false-positive rate of a verdict.", show_default="the detector's"),
    ] = None,
    text: Text = None,
    out: Results = None,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Say whether each text is machine-written."""
    results = fgray.detect(
        chosen_input(texts, text), detector, model=model, fpr=fpr, out=out, options=options
    )
    show(results, out, ["id", "verdict", "score", "p_value", "reason", *(["watermark"] if model else [])])
