"""Writing a part of an index on Ray Data. Workers write the shards and vectors, and the driver reads no text."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from fgray.core.artefact import (
    Artefact,
    Build,
)
from fgray.core.errors import FgrayError
from fgray.core.mirror import children, discard, fetch
from fgray.core.progress import log
from fgray.core.storage import load_table, published, publishing, save_arrays, save_table
from fgray.corpus.reader import Piece
from fgray.corpus.rejected import refuse_duplicate_ids, report_rejected
from fgray.pipelines.pool import map_units
from fgray.retrieval.encoder import load_encoder
from fgray.retrieval.index import WEIGHTS, load_articles, load_postings, write_shard
from fgray.retrieval.segment import Segment, join_segments, write_segment
from fgray.retrieval.weights import weigh

U = TypeVar("U")

_REJECTED = "rejected.csv"
_BLOCK = 128  # articles embedded as one unit: a few seconds of one core
_SEGMENT = 256 * _BLOCK  # articles in one FAISS index: about a million sentences


def sweep(built: Artefact) -> None:
    """Delete what the manifest no longer names: joined blocks, and replaced weights and segments."""
    named = [*built.manifest.results["shards"], *built.manifest.results["segments"]]
    used = {built.file(WEIGHTS), *(built.folder / name for name in named)}
    for part in built.parts:
        for path in children(part) - used:
            if path.name != _REJECTED:
                discard(path)


@dataclass(frozen=True)
class PartWriter:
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
