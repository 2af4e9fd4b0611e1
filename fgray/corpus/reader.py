"""The one reader that every command uses."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias, cast

import pyarrow as pa

from fgray.core.artefact import fingerprint
from fgray.core.errors import FgrayError
from fgray.core.mirror import discard
from fgray.core.progress import log
from fgray.corpus.options import Files, ReadOptions, Role
from fgray.corpus.pieces import SCHEMA, Piece, Rows, row_splits
from fgray.corpus.sources import Source, Sources
from fgray.corpus.splits import split_name
from fgray.corpus.stores import RowGroups, Spool, Store

__all__ = ["SCHEMA", "Corpus", "Files", "Input", "Piece", "ReadOptions", "Role", "Rows", "open_corpus"]

# A string names a file, folder, glob, URI or "-". A list of strings is the texts themselves.
Input: TypeAlias = str | os.PathLike[str] | Files | Sequence[os.PathLike[str]] | Sequence[str] | pa.Table


@dataclass(frozen=True)
class Corpus:
    pieces: list[Piece]
    paths: frozenset[str] = frozenset()  # of the files read, so that no result is written over one

    @property
    def rows(self) -> int:
        """Before rejection. For one of the hash splits it is an upper bound."""
        return sum(piece.rows for piece in self.pieces)

    @property
    def fingerprint(self) -> str:
        return fingerprint([piece.fingerprint for piece in self.pieces])

    @property
    def splits(self) -> set[str]:
        return set().union(*(piece.splits for piece in self.pieces))

    def split(self, name: str) -> "Corpus":
        only = split_name(name)
        if only not in self.splits:
            present = ", ".join(sorted(self.splits)[:10]) or "none"
            raise FgrayError(f"The input has no {name} split. Its splits are: {present}.")
        return replace(self, pieces=[replace(p, only=only) for p in self.pieces if only in p.splits])

    def with_hash_splits(self) -> "Corpus":
        """This corpus, split 75/15/10 by each article's content unless it has held-out splits of its own."""
        if self.splits - {"train"}:
            return self
        return replace(self, pieces=[replace(piece, by_hash=True) for piece in self.pieces])

    def read(self) -> pa.Table:
        """Every row at once. For a large corpus, read its pieces one by one."""
        return pa.concat_tables([SCHEMA.empty_table(), *(piece.read().table for piece in self.pieces)])


@contextmanager
def open_corpus(
    input: Input | Corpus,
    role: Role,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    scratch: Path | None = None,
) -> Iterator[Corpus]:
    """Cut an input into pieces, which can be read until the block ends.

    Formats that cannot be split are streamed once into a temporary folder within `scratch`. A corpus that
    is already open is passed on as it is.
    """
    if isinstance(input, Corpus):
        yield input
        return
    try:
        "".encode(options.encoding)
    except LookupError:
        raise FgrayError(f"{options.encoding!r} is not an encoding. Try utf-8, cp1252 or utf-16.") from None
    if scratch:
        (scratch := scratch.absolute()).mkdir(parents=True, exist_ok=True)
    folder = (scratch or Path()).joinpath(tempfile.mkdtemp(prefix=".fgray-input-", dir=scratch))
    try:
        sources = Sources(role, options, Spool(folder))
        pieces = list(_pieces(_sources(input, sources), role, options))
        if not pieces:
            raise FgrayError(f"{_name(input)} has no rows. Give input with at least one.")
        yield Corpus(_all_in_splits(pieces) if role == "articles" else pieces, frozenset(sources.paths))
    finally:
        discard(folder)


def _sources(input: Input, sources: Sources) -> Iterable[Source]:
    if isinstance(input, pa.Table):
        return [sources.of_table(input)]
    if isinstance(input, str | os.PathLike):
        input = Files(input)
    if isinstance(input, Files):
        return sources.of_locations(input.locations)
    if isinstance(input, Sequence):
        if all(isinstance(item, str) for item in input):
            return [sources.of_texts(cast(Sequence[str], input))]
        if all(isinstance(item, os.PathLike) for item in input):
            return sources.of_locations(Files(*input).locations)
    raise FgrayError("The input must be a path, a list of paths, a list of strings or an Arrow table.")


def _name(input: Input) -> str:
    if isinstance(input, Files):
        return ", ".join(input.locations[:3])
    return os.fspath(input) if isinstance(input, str | os.PathLike) else "The input"


def _pieces(sources: Iterable[Source], role: Role, options: ReadOptions) -> Iterator[Piece]:
    row = 0
    for source in sources:
        file_start = row
        for store in source.stores:
            counts = _split_rows(store, source.split)
            yield Piece(store, role, options, source.name, row - file_start, row, source.split, counts)
            row += store.rows


def _all_in_splits(pieces: list[Piece]) -> list[Piece]:
    """Where only some rows name a split, the rest are not held out, and so are for training."""
    unnamed = sum(piece.split_rows[None] for piece in pieces)
    if not unnamed or not any(piece.splits for piece in pieces):
        return pieces
    log.info(f"Rows that name no split count as training rows: {unnamed:,}")

    def named(piece: Piece) -> Piece:
        count = piece.split_rows[None]
        rows = piece.split_rows - Counter({None: count}) + Counter({"train": count})
        return replace(piece, file_split=piece.file_split or "train", split_rows=rows)

    return [named(piece) for piece in pieces]


def _split_rows(store: Store, file_split: str | None) -> Counter[str | None]:
    if not isinstance(store, RowGroups):
        return Counter(row_splits(store.load(), file_split))
    if "split" in store.columns:
        return Counter(row_splits(store.load(only="split"), file_split))
    return Counter({file_split: store.rows})
