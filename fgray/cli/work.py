"""`fgray demo`, `fgray run` and `fgray serve`: the commands on a whole work folder."""

from typing import Annotated

import typer

import fgray
from fgray.cli.files import reads_files
from fgray.cli.options import Articles, Changes, Overwrite, Recipe, Verbose, Workers, parsed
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
def run(
    corpus: Articles,
    *,
    out: Work,
    recipe: Recipe = None,
    changes: Changes = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Index a corpus, train the generator, and train a detector against it. Run again, it resumes."""
    finished = fgray.run(
        Files(*corpus),
        out,
        recipe=recipe,
        settings=parsed(changes),
        workers=workers,
        overwrite=overwrite,
        options=options,
    )
    say(run_lines(finished, out))


def serve(
    work: Annotated[str, typer.Argument(help="A folder with any of index/, model/ and detector/.")],
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 8000,
    verbose: Verbose = False,
) -> None:
    """Serve retrieval, generation and detection over HTTP, until Ctrl-C."""
    fgray.serve(work, port=port)
