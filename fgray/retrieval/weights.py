"""What tf-idf and BM25 need to know of the whole corpus. It is derived again whenever the corpus grows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from fgray.retrieval.postings import COUNT_BITS, MAX_COUNT, SUBLINEAR, Postings

K1, B = 1.5, 0.75


class Weights(NamedTuple):
    terms: np.ndarray  # sorted hashes
    frequencies: np.ndarray  # the number of articles with each term
    inverse_norms: np.ndarray  # of each article's tf-idf vector
    saturations: np.ndarray  # for each article, the count at which BM25 gives a term half its weight
    slopes: np.ndarray  # for each article, a bound on the ratio of BM25's term weight to the sublinear count
    ranks: np.ndarray  # of each article's id, which breaks ties


def tfidf_idf(frequencies: np.ndarray, articles: int) -> np.ndarray:
    """scikit-learn's smoothed form."""
    return np.log((1 + articles) / (1 + frequencies)) + 1


def bm25_idf(frequencies: np.ndarray, articles: int) -> np.ndarray:
    """Lucene's form, which is never negative."""
    return np.log1p((articles - frequencies + 0.5) / (frequencies + 0.5))


def weigh(shards: Sequence[Postings], ids: pa.ChunkedArray) -> Weights:
    terms = np.sort(pc.unique(pa.chunked_array([shard.terms for shard in shards])).to_numpy())
    frequencies = np.zeros(len(terms), np.int64)
    for shard in shards:
        frequencies[np.searchsorted(terms, shard.terms)] += np.diff(shard.starts)
    idf = tfidf_idf(frequencies, len(ids))
    squares = np.concatenate([_squares(shard, idf[np.searchsorted(terms, shard.terms)]) for shard in shards])
    lengths = np.concatenate([shard.lengths for shard in shards])
    saturations = K1 * (1 - B + B * lengths / (lengths.mean() or 1))
    slopes = np.zeros(len(ids))
    for least in 2 ** np.arange(COUNT_BITS):  # for the counts from each power of two up to the next
        slopes = np.maximum(slopes, (2 * least - 1) / (2 * least - 1 + saturations) / SUBLINEAR[least])
    return Weights(
        terms,
        frequencies,
        (1 / np.sqrt(squares.clip(1))).astype(np.float32),  # under 1 only for an article without terms
        saturations.astype(np.float32),
        slopes.astype(np.float32),
        pc.rank(ids).to_numpy().astype(np.int64),
    )


@njit(cache=True, nogil=True)
def _squares(shard: Postings, idf: np.ndarray) -> np.ndarray:
    """Each article's terms are summed in hash order, so the result is the same in whichever shard it lies."""
    squares = np.zeros(len(shard.lengths))
    for term in range(len(idf)):
        for entry in shard.entries[shard.starts[term] : shard.starts[term + 1]]:
            squares[np.uint32(entry >> COUNT_BITS)] += (idf[term] * SUBLINEAR[entry & MAX_COUNT]) ** 2
    return squares
