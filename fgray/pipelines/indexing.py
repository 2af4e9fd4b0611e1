"""Building an index on Ray Data. Workers write the shards and vectors, and the driver reads no text."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from fgray.core.artefact import (
    Artefact,
    Build,
    Folder,
    building,
    find_artefact,
    fingerprint,
    finished,
)
from fgray.core.errors import FgrayError
from fgray.core.mirror import children, discard, fetch
from fgray.core.pretrained import pretrained_folder
from fgray.core.progress import log
from fgray.core.storage import load_table, published, publishing, save_arrays, save_table
from fgray.corpus.reader import Corpus, Input, Piece, ReadOptions, open_corpus
from fgray.corpus.rejected import refuse_duplicate_ids, report_rejected
from fgray.pipelines import runtime
from fgray.pipelines.batches import map_units
from fgray.retrieval.encoder import load_encoder
from fgray.retrieval.index import KIND, WEIGHTS, load_articles, load_postings, write_shard
from fgray.retrieval.options import DEFAULT_ENCODER
from fgray.retrieval.segment import Segment, join_segments, write_segment
from fgray.retrieval.weights import weigh

U = TypeVar("U")

_REJECTED = "rejected.csv"
_BLOCK = 128  # articles embedded as one unit: a few seconds of one core
_SEGMENT = 256 * _BLOCK  # articles in one FAISS index: about a million sentences


def index(
    corpus: Input | Corpus | None,
    out: Folder,
    *,
    dense: bool = True,
    append: bool = False,
    encoder: str | None = None,
    overwrite: bool = False,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    ray_above: int = 0,
) -> Artefact:
    """Build an index of a corpus's training split, or of all of it if it has no splits.

    `append` adds the corpus to the index in `out`, and embeds whichever of its articles lack vectors.
    An index of up to `ray_above` articles is built in this process.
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
        if on_ray := runtime.on_cluster() or rows > ray_above:
            stack.enter_context(runtime.ray_session())
        results = _Builder(build, old, on_ray).run(pieces, settings["encoder"] if dense else None)
        built = build.commit(
            settings=settings,
            inputs=inputs,
            pretrained={"encoder": settings["encoder"]},
            results={"rows": rows, **results},
            after=old.manifest.parts if old else (),
        )
        _sweep(built)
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


def _sweep(built: Artefact) -> None:
    """Delete what the manifest no longer names: joined blocks, and replaced weights and segments."""
    named = [*built.manifest.results["shards"], *built.manifest.results["segments"]]
    used = {built.file(WEIGHTS), *(built.folder / name for name in named)}
    for part in built.parts:
        for path in children(part) - used:
            if path.name != _REJECTED:
                discard(path)


@dataclass(frozen=True)
class _Builder:
    build: Build
    old: Artefact | None
    on_ray: bool

    def run(self, pieces: list[Piece], encoder: str | None) -> dict[str, Any]:
        """Write all that the new part lacks, and return the manifest's results."""
        part, earlier = self.build.part, self.old.manifest.results if self.old else {}
        units = {part / f"shard-{number:05}": piece for number, piece in enumerate(pieces)}
        self._map("Indexing", _shard_writer, units, lambda piece: piece.rows)
        _fetched(units)
        rejected = report_rejected((load_table(s / "rejected.arrow") for s in units), part / _REJECTED)
        shards = [*self._earlier("shards"), *units]
        ids = load_articles(shards)["id"]
        if not len(ids):
            raise FgrayError(
                "The corpus has no article with any text. Check it, or name the column with --text-column."
            )
        refuse_duplicate_ids(ids)
        with publishing(part / WEIGHTS) as scratch:
            save_arrays(scratch, weigh(load_postings(shards), ids)._asdict())
        segments = self._embed(shards, len(ids), encoder) if encoder else []
        return {
            "articles": len(ids),
            "sentences": sum(len(Segment(segment).vectors) for segment in segments),
            "rejected": dict(Counter(earlier.get("rejected")) + Counter(rejected)),
            "shards": [path.relative_to(self.build.folder).as_posix() for path in shards],
            "segments": [path.relative_to(self.build.folder).as_posix() for path in segments],
        }

    def _embed(self, shards: list[Path], articles: int, encoder: str) -> list[Path]:
        """Embed the articles without vectors in small blocks, then join those into segments."""
        segments = self._earlier("segments")
        embedded = sum(len(Segment(segment)) for segment in segments)
        blocks: dict[Path, range] = {}
        joins: dict[Path, list[Path]] = {}
        while embedded < articles:
            number, place = divmod(embedded, _SEGMENT)
            if (segment := self.build.part / f"segment-{number:05}") not in joins:
                joins[segment] = [segments.pop()] if place else []  # an unfilled last segment is continued
            block = self.build.part / f"block-{embedded}"
            blocks[block] = range(embedded, min(articles, embedded + _BLOCK - place % _BLOCK))
            joins[segment].append(block)
            embedded = blocks[block].stop
        self._map("Embedding", partial(_block_writer, shards, encoder), blocks, len, gpu=True)
        self._map("Building FAISS indexes", _segment_writer, joins, len)
        return [*segments, *_fetched(joins)]

    def _earlier(self, what: str) -> list[Path]:
        return [self.build.folder / name for name in self.old.manifest.results[what]] if self.old else []

    def _map(
        self,
        what: str,
        writer: Callable[[], Callable[[Path, U], None]],
        units: dict[Path, U],
        size: Callable[[U], int],
        gpu: bool = False,
    ) -> None:
        """Have a writer fill each folder from its unit, except the folders that an earlier run finished."""
        done = published(self.build.part)
        left = [(folder, unit) for folder, unit in units.items() if folder not in done]
        if len(left) < len(units):
            log.info(f"{what}: going on after {len(units) - len(left):,} of {len(units):,} finished parts")
        worker, sizes = partial(_Publisher, writer), [size(unit) for _, unit in left]
        list(map_units(worker, left, what=what, sizes=sizes, gpu=gpu, on_ray=self.on_ray))


def _fetched(folders: Collection[Path]) -> list[Path]:
    for folder in folders:
        fetch(folder)
    return list(folders)


class _Publisher:
    def __init__(self, writer: Callable[[], Callable[[Path, Any], None]]) -> None:
        self.writer = cache(writer)  # made after `publishing` has checked that the folder can be seen

    def __call__(self, job: tuple[Path, Any]) -> None:
        with publishing(job[0]) as scratch:
            self.writer()(scratch, job[1])


def _shard_writer() -> Callable[[Path, Piece], None]:
    def write(folder: Path, piece: Piece) -> None:
        rows = piece.read()
        write_shard(folder, rows.table)
        save_table(folder / "rejected.arrow", rows.rejected)

    return write


def _block_writer(shards: Sequence[Path], encoder: str) -> Callable[[Path, range], None]:
    texts, model = load_articles(_fetched(shards))["text"], load_encoder(encoder)
    return lambda folder, block: write_segment(folder, texts[block.start : block.stop].to_pylist(), model)


def _segment_writer() -> Callable[[Path, list[Path]], None]:
    from fgray.retrieval.dense import write_faiss

    def write(folder: Path, blocks: list[Path]) -> None:
        join_segments(folder, _fetched(blocks))
        write_faiss(folder)

    return write
