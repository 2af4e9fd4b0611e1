"""Building an index, or adding to one."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from fgray.core.artefact import (
    Artefact,
    Folder,
    building,
    find_artefact,
    fingerprint,
    finished,
)
from fgray.core.errors import FgrayError
from fgray.core.pretrained import pretrained_folder
from fgray.core.progress import log
from fgray.corpus.reader import Corpus, Input, ReadOptions, open_corpus
from fgray.pipelines import runtime
from fgray.pipelines.index_parts import PartWriter, sweep
from fgray.retrieval.index import KIND
from fgray.retrieval.options import DEFAULT_ENCODER


def index(
    corpus: Input | Corpus | None,
    out: Folder,
    *,
    dense: bool = True,
    append: bool = False,
    encoder: str | None = None,
    overwrite: bool = False,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    ray_above: int | None = None,
) -> Artefact:
    """Build an index of a corpus's training split, or of all of it if it has no splits.

    `append` adds the corpus to the index in `out`, and embeds whichever of its articles lack vectors.
    An index of up to `ray_above` articles is built in this process: by default 1,000, or 50,000 without vectors.
    """
    if append and overwrite:
        raise FgrayError("Pass either --append or --overwrite, not both.")
    old = find_artefact(out, KIND) if append else None
    if corpus is None and old is None:
        also = f", and no index in {out}" if append else ""
        raise FgrayError(f"There is no corpus to index{also}. Give a file or folder.")
    settings = _settings(old, dense, encoder)
    with ExitStack() as stack:
        if corpus is not None:
            scratch = runtime.shared_scratch(out, KIND)
            corpus = stack.enter_context(open_corpus(corpus, "articles", options, scratch=scratch))
        inputs = dict(old.manifest.inputs) if old else {}
        rows = old.manifest.results["rows"] if old else 0
        pieces = []
        if corpus and (training := _training(corpus)).fingerprint not in inputs.values():
            inputs[f"corpus-{len(inputs) + 1}"] = training.fingerprint
            # Rows without ids are numbered on from the earlier input's, as they would be in one build.
            pieces = [replace(piece, first_row=piece.first_row + rows) for piece in training.pieces]
            rows += corpus.pieces[-1].first_row + corpus.pieces[-1].store.rows
        if done := _finished(out, old, inputs, settings, overwrite):
            log.info(f"{out} already holds this index, of {done.manifest.results['articles']:,} articles")
            return done
        build = stack.enter_context(building(out, KIND, fingerprint(inputs, settings)))
        if old and build.previous != old:
            raise FgrayError(f"{out} has just been changed by another process. Run the command again.")
        if dense:  # a wrong name fails now, and the workers share one download
            pretrained_folder(settings["encoder"])
        if ray_above is None:
            ray_above = 1000 if dense else 50_000
        if on_ray := runtime.on_cluster() or rows > ray_above:
            stack.enter_context(runtime.ray_session())
        results = PartWriter(build, old, on_ray).run(pieces, settings["encoder"] if dense else None)
        built = build.commit(
            settings=settings,
            inputs=inputs,
            pretrained={"encoder": settings["encoder"]},
            results={"rows": rows, **results},
            after=old.manifest.parts if old else (),
        )
        sweep(built)
    sentences = f" and {results['sentences']:,} sentences" if dense else ""
    log.info(f"Indexed {results['articles']:,} articles{sentences} in {out}")
    return built


def _settings(old: Artefact | None, dense: bool, encoder: str | None) -> dict[str, Any]:
    before = old.manifest.settings if old else {"dense": False, "encoder": DEFAULT_ENCODER}
    if encoder and Path(encoder).expanduser().is_dir():
        encoder = str(pretrained_folder(encoder))  # absolute, so that the index can be used from anywhere
    settings = {"dense": dense, "encoder": encoder or before["encoder"]}
    if before["dense"] and settings != before:
        raise FgrayError(
            f"The index has vectors from {before['encoder']}, so new articles need them too. "
            "Append without --no-dense and --encoder."
        )
    return settings


def _finished(
    out: Folder, old: Artefact | None, inputs: dict[str, str], settings: dict[str, Any], overwrite: bool
) -> Artefact | None:
    work = fingerprint(inputs, settings)
    if old:
        return old if old.manifest.fingerprint == work else None
    found, lexical = find_artefact(out, KIND), fingerprint(inputs, settings | {"dense": False})
    if found and not overwrite and found.manifest.fingerprint == lexical != work:
        raise FgrayError(f"{out} holds this corpus without vectors. Pass --append to add them.")
    return finished(out, KIND, work, overwrite=overwrite)


def _training(corpus: Corpus) -> Corpus:
    if not corpus.splits:
        return corpus
    training = corpus.split("train")
    if others := sorted(corpus.splits - {"train"}):
        log.info(f"Taking only the training split, and leaving out: {', '.join(others)}")
    return training
