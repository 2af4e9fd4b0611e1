"""`fgray evaluate`, `fgray ablate` and `fgray train-stance`."""

from typing import Annotated, Literal

import typer

import fgray
from fgray.cli.files import estimates, reads_files, reads_files_with, show
from fgray.cli.options import Articles, Changes, Results, Training, Verbose, parsed, takes_recipe
from fgray.cli.summary import say, stance_lines
from fgray.corpus.options import Files, ReadOptions

Index = Annotated[str, typer.Option(help="The index that facts come from.")]


@reads_files
def evaluate(
    corpus: Articles,
    *,
    model: Annotated[str, typer.Option(help="The folder of the model.")],
    index: Index,
    articles: Annotated[
        int | None, typer.Option(help="How many to write.", show_default="the recipe's")
    ] = None,
    stance: Annotated[
        str | None, typer.Option(help="A folder from train-stance.", show_default="an NLI model")
    ] = None,
    recipe: Annotated[str, typer.Option(help="The recipe whose evaluation settings are used.")] = "cpu",
    changes: Changes = None,
    out: Results = None,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Measure a generator on held-out articles, with the paper's metrics."""
    from fgray.corpus.results import Results, json_lines
    from fgray.evaluation.articles import Metric

    given = {"evaluation.articles": articles, "evaluation.stance": stance}
    settings = parsed(changes) | {key: value for key, value in given.items() if value is not None}
    metrics = fgray.evaluate(
        Files(*corpus), model, index, recipe=recipe, settings=settings, out=out, options=options
    ).metrics
    texts = ["generated", *(["unmarked"] if any(metric.unmarked for metric in metrics) else []), "human"]
    columns = {
        "metric": lambda row: row.metric,
        **estimates({name: name for name in texts}, ".3f"),
        "measured with": lambda row: row.measured_with,
    }
    show(Results(Metric, [json_lines(metrics)]), out, columns)


@reads_files
@takes_recipe
def ablate(
    corpus: Articles,
    *,
    index: Index,
    out: Annotated[str, typer.Option(help="The folder for the variants and their table.")],
    variant: Annotated[
        list[str] | None,
        typer.Option(
            help="full, no-cr, no-facts, neither, one-stage, gpt2, or lambda-0.01, -0.1, -1 or -10. Repeatable.",
            show_default="all",
        ),
    ] = None,
    equal: Annotated[Literal["steps", "time"], typer.Option(help="The budget that they share.")] = "steps",
    training: Training,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Train and compare variants of the generator. Run again, it resumes."""
    table = fgray.ablate(
        Files(*corpus), index, out, variants=variant, equal=equal, options=options, **training
    )
    measures = [name for name in table.record.model_fields if name not in ("variant", "steps", "minutes")]
    columns = {
        "variant": lambda row: f"{row.variant}\n{row.steps:,} steps\n{row.minutes:.1f} min",
        **estimates({name.replace("_", " "): name for name in measures}, ".3f"),
    }
    show(table, None, columns)


@reads_files_with("label")
@takes_recipe
def train_stance(
    pairs: Annotated[list[str], typer.Argument(help="Rows of a headline, a body and a stance, as in FNC-1.")],
    *,
    out: Annotated[str, typer.Option(help="The folder of the stance model.")],
    training: Training,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Fine-tune the stance model that measures consistency."""
    trained = fgray.train_stance(Files(*pairs), out, options=options, **training)
    say(stance_lines(trained))
