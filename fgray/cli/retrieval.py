"""`fgray index` and `fgray retrieve`."""

from typing import Annotated

import typer

from fgray.cli.files import chosen_input, reads_files, show
from fgray.cli.options import After, Before, NotSources, Overwrite, Results, Sources, Text, Verbose
from fgray.corpus.options import Files, ReadOptions
from fgray.retrieval.options import DEFAULT_ENCODER, Method


@reads_files
def index(
    corpus: Annotated[list[str] | None, typer.Argument(help="Files, folders, globs or URIs, or -.")] = None,
    *,
    out: Annotated[str, typer.Option(help="The folder of the index.")],
    dense: Annotated[bool, typer.Option(help="Embed every sentence now, rather than on demand.")] = True,
    append: Annotated[
        bool, typer.Option("--append", help="Add articles, or missing vectors, to the index.")
    ] = False,
    encoder: Annotated[
        str | None, typer.Option(help="A sentence-transformers model.", show_default=DEFAULT_ENCODER)
    ] = None,
    overwrite: Overwrite = False,
    ray_above: Annotated[
        int | None,
        typer.Option(
            help="Use Ray Data for more articles than this.", show_default="1,000, or 50,000 with --no-dense"
        ),
    ] = None,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Build the tf-idf and FAISS indexes of a corpus."""
    from fgray.pipelines.indexing import index

    files = Files(*corpus) if corpus else None
    index(
        files,
        out,
        dense=dense,
        append=append,
        encoder=encoder,
        overwrite=overwrite,
        options=options,
        ray_above=ray_above,
    )


@reads_files
def retrieve(
    claims: Annotated[list[str] | None, typer.Argument(help="Files, folders, globs or URIs, or -.")] = None,
    *,
    index: Annotated[str, typer.Option(help="The folder of the index.")],
    text: Text = None,
    out: Results = None,
    method: Annotated[Method, typer.Option(help="How documents are ranked.")] = "tfidf",
    documents: Annotated[int, typer.Option(help="Documents for each claim.")] = 10,
    facts: Annotated[int, typer.Option(help="Facts for each claim. With 0, only documents are ranked.")] = 5,
    source: Sources = None,
    not_source: NotSources = None,
    before: Before = None,
    after: After = None,
    ray_above: Annotated[
        int | None,
        typer.Option(help="Use Ray Data for more claims than this.", show_default="a minute's work"),
    ] = None,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Find sourced facts for each claim."""
    from fgray.pipelines.retrieving import retrieve

    results = retrieve(
        chosen_input(claims, text),
        index,
        out=out,
        method=method,
        documents=documents,
        facts=facts,
        sources=source or (),
        not_sources=not_source or (),
        before=before,
        after=after,
        options=options,
        ray_above=ray_above,
    )
    show(results, out, ["id", "claim", "facts" if facts else "documents"])
