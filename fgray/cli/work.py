"""`fgray demo`, `fgray run` and `fgray serve`: the commands on a whole work folder."""

from typing import Annotated

import typer

import fgray
from fgray.checking.options import DEFAULT_JUDGE
from fgray.cli.files import reads_files
from fgray.cli.options import Articles, Overwrite, Training, Verbose, takes_recipe
from fgray.cli.summary import run_lines, say
from fgray.corpus.options import Files, ReadOptions

Work = Annotated[str, typer.Option(help="The folder for the index, the model and the detector.")]

_INVENTED = (
    "The sample's articles are invented and model-written, so the detector's figures show only that the stages "
    "work. So small a sample supports a false-positive rate of 10% at best."
)


def demo(out: Work = "fgray-demo", overwrite: Overwrite = False, verbose: Verbose = False) -> None:
    """Run every stage on a small bundled sample."""
    say(run_lines(fgray.demo(out, overwrite=overwrite), out, caveat=_INVENTED))


@reads_files
@takes_recipe
def run(
    corpus: Articles,
    *,
    out: Work,
    training: Training,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Index a corpus, train the generator, and train a detector against it. Run again, it resumes."""
    finished = fgray.run(Files(*corpus), out, options=options, **training)
    say(run_lines(finished, out))


def serve(
    work: Annotated[
        str | None,
        typer.Argument(
            help="A folder with any of index/, model/, detector/ and rater/.",
            show_default="the built-in detector",
        ),
    ] = None,
    host: Annotated[str, typer.Option(help="Beyond loopback, FGRAY_API_KEY must be set.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    only: Annotated[
        list[str] | None,
        typer.Option(help="retrieve, generate, detect, check or rate. Repeatable."),
    ] = None,
    replicas: Annotated[int, typer.Option(min=1, help="The most that each deployment scales to.")] = 2,
    judge: Annotated[str, typer.Option(help="The NLI model that checks claims.")] = DEFAULT_JUDGE,
    verbose: Verbose = False,
) -> None:
    """Serve the HTTP API and the web page, until Ctrl-C."""
    fgray.serve(work, host=host, port=port, only=only or (), replicas=replicas, judge=judge)
