"""One shard's inverted index. It holds raw counts, so nothing in it changes when the corpus grows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit

from fgray.retrieval.terms import STOP_WORDS, Texts, terms

COUNT_BITS = 12
MAX_COUNT = 2**COUNT_BITS - 1
MAX_ARTICLES = 2 ** (32 - COUNT_BITS)


class Postings(NamedTuple):
    terms: np.ndarray  # sorted hashes
    starts: np.ndarray  # term i has entries[starts[i]:starts[i + 1]]
    entries: np.ndarray  # article << COUNT_BITS | count, in article order
    lengths: np.ndarray  # the number of terms in each article


def invert(texts: Texts) -> Postings:
    assert len(texts) <= MAX_ARTICLES
    hashes, offsets = terms(texts)
    encoded = pa.array(hashes).dictionary_encode()
    vocabulary = encoded.dictionary.to_numpy()
    kept = ~np.isin(vocabulary, terms(STOP_WORDS)[0])
    numbers, entries, frequencies, lengths = _count(encoded.indices.to_numpy().view(np.uint32), offsets, kept)
    order = np.flatnonzero(kept)[np.argsort(vocabulary[kept])]
    starts = np.append(0, np.cumsum(frequencies[order], dtype=np.int64))
    cursors = np.empty(len(vocabulary), np.uint32)
    cursors[order] = starts[:-1]
    return Postings(vocabulary[order], starts, _group(numbers, entries, cursors), lengths)


@njit(cache=True, nogil=True)
def _count(tokens: np.ndarray, offsets: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each article's distinct terms and their entries, each term's article count, each article's length."""
    numbers, entries = np.empty(len(tokens) + 1, np.uint32), np.empty(len(tokens), np.uint32)
    counts, frequencies = np.zeros(len(kept), np.uint32), np.zeros(len(kept), np.uint32)
    lengths = np.zeros(len(offsets) - 1, np.int64)
    found = np.uint64(0)
    for article in range(len(lengths)):
        first = found
        for term in tokens[offsets[article] : offsets[article + 1]]:
            numbers[found] = term
            found += np.uint64(kept[term] & (counts[term] == 0))
            counts[term] += kept[term]
        for at in range(first, found):
            term = numbers[at]
            entries[at] = article << COUNT_BITS | min(counts[term], MAX_COUNT)
            lengths[article] += counts[term]
            frequencies[term] += 1
            counts[term] = 0
    return numbers[:found], entries[:found], frequencies, lengths


@njit(cache=True, nogil=True)
def _group(numbers: np.ndarray, entries: np.ndarray, cursors: np.ndarray) -> np.ndarray:
    """A counting sort by term."""
    grouped = np.empty_like(entries)
    for at, term in enumerate(numbers):
        grouped[cursors[term]] = entries[at]
        cursors[term] += 1
    return grouped
