"""`fgray check`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import fgray
from fgray.checking.options import DEFAULT_JUDGE
from fgray.cli.files import chosen_input, reads_files_with, show
from fgray.cli.options import After, Before, Inputs, NotSources, Results, Sources, Text, Verbose
from fgray.core.errors import FgrayError
from fgray.corpus.options import ReadOptions

if TYPE_CHECKING:
    from fgray.core.records import Checked


@reads_files_with("evidence")
def check(
    texts: Inputs = None,
    *,
    index: Annotated[
        str | None, typer.Option(help="The index, for rows without evidence of their own.")
    ] = None,
    text: Text = None,
    evidence: Annotated[str | None, typer.Option(help="What --text is checked against.")] = None,
    judge: Annotated[str, typer.Option(help="An NLI model's name or folder.")] = DEFAULT_JUDGE,
    source: Sources = None,
    not_source: NotSources = None,
    before: Before = None,
    after: After = None,
    out: Results = None,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Say whether each text's claims are supported, refuted, or lack evidence."""
    rows = chosen_input(texts, text)
    if evidence is not None:
        if text is None:
            raise FgrayError("--evidence goes with --text. For a file, name --evidence-column.")
        import pyarrow as pa

        rows, options = pa.table({"text": [text], "evidence": [evidence]}), ReadOptions()
    results = fgray.check(
        rows,
        index,
        judge=judge,
        out=out,
        sources=source or (),
        not_sources=not_source or (),
        before=before,
        after=after,
        options=options,
    )
    columns = {name: lambda row, name=name: getattr(row, name) for name in ("id", "verdict", "support")}
    show(results, out, columns | {"claims and their evidence": lambda row: "\n".join(_lines(row))})


def _lines(checked: "Checked") -> Iterator[str]:
    for sentence in checked.sentences:
        yield f"• {sentence.verdict}: {sentence.text}"
        if sentence.verdict != "not_enough":
            article = sentence.evidence[0].document_id or "evidence"
            yield f"  [{article}] " + " … ".join(each.text for each in sentence.evidence)
