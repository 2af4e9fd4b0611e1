"""Articles for a batch of claims."""

from collections.abc import Iterator
from functools import partial

from fgray.core.artefact import Folder, fingerprint, open_artefact
from fgray.core.errors import FgrayError
from fgray.core.records import Generated, Passage
from fgray.corpus.reader import Corpus, Input, ReadOptions, open_corpus
from fgray.corpus.results import Results
from fgray.generation.generator import BATCH, Generator
from fgray.generation.settings import ARTICLE_TOKENS
from fgray.pipelines.batches import open_batch, run_batches


def generate(
    claims: Input | Corpus,
    model: Folder,
    index: Folder | None = None,
    *,
    out: Folder | None = None,
    seed: int = 0,
    tokens: int | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Results[Generated]:
    """A labelled, watermarked article for each claim, from the claim's facts if there is an index."""
    _check_length(tokens)
    return run_generator(Generator, claims, model, index, out, seed, tokens, options)


def stream(
    claims: Input,
    model: Folder,
    index: Folder | None = None,
    *,
    seed: int = 0,
    tokens: int | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Iterator[Passage | Generated]:
    """For one claim after another, the article's sentences as they are written, and then the whole result."""
    _check_length(tokens)
    with open_corpus(claims, "claims", options) as corpus:
        generator = Generator(model, index, seed=seed, tokens=tokens)
        for rows in (piece.read().table for piece in corpus.pieces):
            for row in range(len(rows)):
                yield from (
                    piece for _, piece in generator.stream(generator.prompts(rows[row : row + 1]), [True])
                )


def _check_length(tokens: int | None) -> None:
    if tokens is not None and not 1 <= tokens <= ARTICLE_TOKENS:
        raise FgrayError(f"An article cannot have {tokens} tokens. Ask for 1 to {ARTICLE_TOKENS}.")


def run_generator(
    generator: type[Generator],
    claims: Input | Corpus,
    model: Folder,
    index: Folder | None,
    out: Folder | None,
    seed: int,
    tokens: int | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Results[Generated]:
    used = [open_artefact(model, "model"), *([open_artefact(index, "index")] if index else [])]
    with open_batch(claims, "claims", options, out) as corpus:
        return run_batches(
            partial(generator, *(each.folder for each in used), seed=seed, tokens=tokens),
            corpus,
            Generated,
            what="Generating",
            work=fingerprint([each.version for each in used], seed, tokens, generator.__name__),
            out=out,
            batch_size=BATCH,
            ray_above=8 * BATCH,
            gpu=True,
        )
