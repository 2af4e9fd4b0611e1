"""Choosing (claim, article) pairs by their content, so that the choice does not depend on the files' layout."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fgray.corpus.pairs import training_pairs
from fgray.corpus.reader import Corpus

PAIRS = pa.schema({"id": pa.string(), "claim": pa.string(), "text": pa.string(), "digest": pa.uint64()})


def all_pairs(corpus: Corpus) -> Iterator[pa.Table]:
    """Every row that has both a claim and an article, a piece at a time."""
    for piece in corpus.pieces:
        table = training_pairs(piece.read().table)
        claims, texts = table["claim"].to_pylist(), table["text"].to_pylist()
        digests = b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
        table = table.append_column("digest", pa.array(np.frombuffer(digests, "<u8")))
        usable = [bool(claim.strip() and text.strip()) for claim, text in zip(claims, texts, strict=True)]
        yield table.select(PAIRS.names).cast(PAIRS).filter(pa.array(usable, pa.bool_()))


def some_pairs(corpus: Corpus, count: int, seed: int, without: np.ndarray | None = None) -> pa.Table:
    """Up to `count` distinct pairs in a seeded order, leaving out the digests in `without`."""
    shuffler = np.random.default_rng(seed).integers(2**64, dtype=np.uint64) | np.uint64(1)
    chosen = PAIRS.empty_table()
    for pairs in all_pairs(corpus):
        if without is not None:
            pairs = pairs.filter(~np.isin(pairs["digest"].to_numpy(), without))
        chosen = pa.concat_tables([chosen, pairs])
        _, order = np.unique(chosen["digest"].to_numpy() * shuffler, return_index=True)
        chosen = chosen.take(order[:count])
    return chosen


def held_out_pairs(
    corpus: Corpus, splits: Sequence[str], count: int, seed: int, trained_on: np.ndarray | None
) -> pa.Table:
    """Pairs that a model was not trained on: from these splits, or from anywhere if the corpus has none of them."""
    pieces = [piece for name in splits if name in corpus.splits for piece in corpus.split(name).pieces]
    return some_pairs(replace(corpus, pieces=pieces or corpus.pieces), count, seed, trained_on)
