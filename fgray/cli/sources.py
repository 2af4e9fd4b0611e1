"""`fgray train-rater`, `fgray rate` and `fgray evaluate-rater`."""

from functools import partial
from typing import Annotated

import typer

import fgray
from fgray.cli.files import estimates, reads_files, reads_files_with, show
from fgray.cli.options import Articles, Results, Training, Verbose, takes_recipe
from fgray.cli.summary import rater_lines, say
from fgray.corpus.options import Files, ReadOptions

Rater = Annotated[str, typer.Option(help="The folder of a rater.")]
Labelled = Annotated[
    list[str], typer.Argument(help="Rows of a source, a text and a label, or CheckThat! 2023's tables.")
]


@reads_files_with("label")
@partial(takes_recipe, default="cpu")
def train_rater(
    articles: Labelled,
    *,
    out: Annotated[str, typer.Option(help="The folder for the new rater.")],
    training: Training,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Train a rater on the articles of sources labelled low, mixed or high."""
    rater = fgray.train_rater(Files(*articles), out, options=options, **training)
    say(rater_lines(rater))


@reads_files
def rate(
    articles: Articles, *, rater: Rater, out: Results = None, verbose: Verbose = False, options: ReadOptions
) -> None:
    """Rate the factuality of each source, from its articles."""
    ratings = fgray.rate(Files(*articles), rater, out=out, options=options)
    show(ratings, out, list(ratings.record.model_fields))


@reads_files_with("label", "leaning")
def evaluate_rater(
    labelled: Labelled, *, rater: Rater, out: Results = None, verbose: Verbose = False, options: ReadOptions
) -> None:
    """Measure a rater on sources that it has not seen, by label and by political leaning."""
    columns = {
        "sources": lambda row: f"{row.by} {row.value}: {row.sources}",
        **estimates({"MAE": "mae", "macro-F1": "macro_f1", "accuracy": "accuracy", "bias": "bias"}, ".2f"),
        "MAE of always high": lambda row: row.mae_of_always_high,
    }
    show(fgray.evaluate_rater(Files(*labelled), rater, out=out, options=options), out, columns)
