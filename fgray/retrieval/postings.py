"""One shard's inverted index. It holds raw counts, so nothing in it changes when the corpus grows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit

from fgray.retrieval.terms import STOP_WORDS, Texts, terms

COUNT_BITS = 12
MAX_COUNT = 2**COUNT_BITS - 1
MAX_ARTICLES = 2 ** (32 - COUNT_BITS)

SUBLINEAR = np.append(0, 1 + np.log(np.arange(1, MAX_COUNT + 1))).astype(np.float32)  # by count
# A common term also has a byte for every article: its sublinear count in 27ths, rounded up.
STEPS = 27
LEVELS = np.ceil(STEPS * SUBLINEAR).astype(np.uint8)
_COMMON = 1 / 16  # of a shard's articles


class Postings(NamedTuple):
    terms: np.ndarray  # sorted hashes
    starts: np.ndarray  # term i has entries[starts[i]:starts[i + 1]]
    entries: np.ndarray  # article << COUNT_BITS | count, in article order
    lengths: np.ndarray  # the number of terms in each article
    columns: np.ndarray  # each term's row of `levels`, or -1
    levels: np.ndarray  # [common terms, articles]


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
    entries = _group(numbers, entries, cursors)
    common = np.flatnonzero(np.diff(starts) > _COMMON * len(texts))
    columns = np.full(len(order), -1, np.int32)
    columns[common] = np.arange(len(common))
    return Postings(
        vocabulary[order], starts, entries, lengths, columns, _spread(entries, starts, common, len(texts))
    )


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


@njit(cache=True, nogil=True)
def _spread(entries: np.ndarray, starts: np.ndarray, common: np.ndarray, articles: int) -> np.ndarray:
    levels = np.zeros((len(common), articles), np.uint8)
    for column, term in enumerate(common):
        for entry in entries[starts[term] : starts[term + 1]]:
            levels[column, entry >> COUNT_BITS] = LEVELS[entry & MAX_COUNT]
    return levels
