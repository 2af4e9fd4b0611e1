"""What tf-idf and BM25 need to know of the whole corpus. It is derived again whenever the corpus grows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from fgray.retrieval.postings import COUNT_BITS, MAX_COUNT, Postings

K1, B = 1.5, 0.75
COMMON = 0.08  # the share of the articles above which a term is common
SUBLINEAR = (1 + np.log(np.arange(MAX_COUNT + 1).clip(1))).astype(np.float32)


class Weights(NamedTuple):
    terms: np.ndarray  # sorted hashes
    frequencies: np.ndarray  # the number of articles with each term
    inverse_norms: np.ndarray  # of each article's tf-idf vector
    saturations: np.ndarray  # for each article, the count at which BM25 gives a term half its weight
    tfidf_peaks: np.ndarray  # each article's greatest weight for a common term
    bm25_peaks: np.ndarray  # the same for BM25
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
    idf, common = tfidf_idf(frequencies, len(ids)), frequencies > COMMON * len(ids)
    places = (np.searchsorted(terms, shard.terms) for shard in shards)
    measures = [_measure(shard, idf[at], common[at]) for shard, at in zip(shards, places, strict=True)]
    squares, peaks, peak_counts = np.concatenate(measures).T
    inverse_norms = 1 / np.sqrt(squares.clip(1))  # under 1 only for an article without terms
    lengths = np.concatenate([shard.lengths for shard in shards])
    saturations = K1 * (1 - B + B * lengths / (lengths.mean() or 1))
    floats = inverse_norms, saturations, peaks * inverse_norms, peak_counts / (peak_counts + saturations)
    return Weights(
        terms,
        frequencies,
        *(array.astype(np.float32) for array in floats),
        pc.rank(ids).to_numpy().astype(np.int64),
    )


@njit(cache=True, nogil=True)
def _measure(shard: Postings, idf: np.ndarray, common: np.ndarray) -> np.ndarray:
    """Each article's squared norm, and its greatest weight and count for a common term.

    Terms are summed in hash order, so a norm is the same in whichever shard its article lies.
    """
    measures = np.zeros((len(shard.lengths), 3))
    for term in range(len(idf)):
        for entry in shard.entries[shard.starts[term] : shard.starts[term + 1]]:
            article, count = np.uint32(entry >> COUNT_BITS), entry & MAX_COUNT
            weight = idf[term] * SUBLINEAR[count]
            measures[article, 0] += weight**2
            if common[term]:
                measures[article, 1] = max(measures[article, 1], weight)
                measures[article, 2] = max(measures[article, 2], count)
    return measures
