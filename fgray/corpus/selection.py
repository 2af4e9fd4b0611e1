"""Choosing rows by their content, so that the choice does not depend on the files' layout."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fgray.corpus.pairs import training_pairs
from fgray.corpus.reader import Corpus

PAIRS = pa.schema({"id": pa.string(), "claim": pa.string(), "text": pa.string(), "digest": pa.uint64()})


def _with_digests(table: pa.Table) -> pa.Table:
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in table["text"].to_pylist())
    return table.append_column("digest", pa.array(np.frombuffer(b"".join(digests), "<u8")))


def _chosen(tables: Iterable[pa.Table], count: int, seed: int) -> pa.Table:
    """Up to `count` rows with distinct digests, in a seeded order. No more than that are held between tables."""
    shuffler = np.random.default_rng(seed).integers(2**64, dtype=np.uint64) | np.uint64(1)
    chosen = None
    for table in tables:
        chosen = table if chosen is None else pa.concat_tables([chosen, table])
        _, order = np.unique(chosen["digest"].to_numpy() * shuffler, return_index=True)
        chosen = chosen.take(order[:count])
    return chosen


def some_rows(tables: Iterable[pa.Table], count: int, seed: int) -> pa.Table:
    """Up to `count` rows with distinct texts."""
    return _chosen(map(_with_digests, tables), count, seed)


def all_pairs(corpus: Corpus) -> Iterator[pa.Table]:
    """Every row that has both a claim and an article, a piece at a time."""
    for piece in corpus.pieces:
        table = _with_digests(training_pairs(piece.read().table))
        claims, texts = table["claim"].to_pylist(), table["text"].to_pylist()
        usable = [bool(claim.strip() and text.strip()) for claim, text in zip(claims, texts, strict=True)]
        yield table.select(PAIRS.names).cast(PAIRS).filter(pa.array(usable, pa.bool_()))


def some_pairs(corpus: Corpus, count: int, seed: int, without: np.ndarray | None = None) -> pa.Table:
    """Up to `count` distinct pairs, leaving out the digests in `without`."""
    tables = all_pairs(corpus)
    if without is not None:
        tables = (pairs.filter(~np.isin(pairs["digest"].to_numpy(), without)) for pairs in tables)
    return _chosen(tables, count, seed)


def held_out_pairs(
    corpus: Corpus, splits: Sequence[str], count: int, seed: int, trained_on: np.ndarray | None
) -> pa.Table:
    """Pairs that a model was not trained on: from these splits, or from anywhere if the corpus has none of them."""
    pieces = [piece for name in splits if name in corpus.splits for piece in corpus.split(name).pieces]
    return some_pairs(replace(corpus, pieces=pieces or corpus.pieces), count, seed, trained_on)
