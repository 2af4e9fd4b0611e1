"""The exact top k articles by tf-idf cosine or BM25.

A claim's rare terms are added to the articles' sums posting by posting. Most postings belong to its few
common terms, so those are only bounded, by vector arithmetic on their byte columns, and are added exactly for
the articles that could reach the top k. Terms are added rarest first, so no score depends on the shards.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from fgray.retrieval.instructions import prefetch, trailing_zeros
from fgray.retrieval.postings import COUNT_BITS, LEVELS, MAX_COUNT, STEPS, SUBLINEAR, Postings
from fgray.retrieval.ranking import Hits, no_hits, offer
from fgray.retrieval.terms import Texts, terms
from fgray.retrieval.weights import Weights, bm25_idf, tfidf_idf

_kernel = njit(cache=True, nogil=True, error_model="numpy")
_BLOCK = 64
_MOST_BOUNDED = 64  # terms of one claim, so that their weighted levels fit 16 bits
_ROUNDING = np.float32(0.9999)  # keeps a bound safe from float32's errors
_TINY = np.float32(1e-30)
# The count of each level, or -1 where several counts share it.
_COUNTS = np.where(np.bincount(LEVELS) == 1, np.searchsorted(LEVELS, np.arange(LEVELS[-1] + 1)), -1)


class Queries(NamedTuple):
    """The claims' terms that the corpus has, rarest first."""

    hashes: np.ndarray  # sorted and distinct
    starts: np.ndarray  # claim i has the positions starts[i]:starts[i + 1] of the arrays below
    terms: np.ndarray  # positions in `hashes`
    weights: np.ndarray  # for tf-idf, with the article's idf in them too


class _Articles(NamedTuple):
    scales: np.ndarray  # from an article's sum to its score; 0 if it is filtered out
    slopes: np.ndarray
    saturations: np.ndarray
    ranks: np.ndarray


class LexicalSearch:
    def __init__(
        self, shards: Sequence[Postings], weights: Weights, bm25: bool, allowed: np.ndarray | None = None
    ) -> None:
        self.shards, self.weights, self.bm25 = shards, weights, bm25
        scales = np.ones_like(weights.inverse_norms) if bm25 else weights.inverse_norms
        scales = scales * (True if allowed is None else allowed)
        self.articles = _Articles(scales, weights.slopes, weights.saturations, weights.ranks)

    def __call__(self, claims: Texts, k: int) -> Hits:
        queries, hits, first = self.queries(claims), no_hits(len(claims), k, 0), 0
        for shard in self.shards:
            _search(shard, first, queries, self.articles, self.bm25, hits)
            first += len(shard.lengths)
        return hits

    def frequencies(self, words: Texts) -> np.ndarray:
        """How many articles have each word. One that is not indexed, such as a single digit, has 0."""
        hashes, offsets = terms(words)
        slots, counts = _find(self.weights.terms, hashes), np.zeros(len(words), np.int64)
        owners = np.repeat(np.arange(len(words)), np.diff(offsets))
        counts[owners[slots >= 0]] = self.weights.frequencies[slots[slots >= 0]]
        return counts

    def queries(self, claims: Texts) -> Queries:
        hashes, offsets = terms(claims)
        hashes, tokens = np.unique(hashes, return_inverse=True)
        slots = _find(self.weights.terms, hashes)
        known, articles = np.flatnonzero(slots >= 0), len(self.weights.ranks)
        frequencies = self.weights.frequencies[slots[known]]
        rarest = np.argsort(frequencies, kind="stable")
        rarity = np.full(len(hashes), -1)
        rarity[known[rarest]] = np.arange(len(known))
        rows, tokens = np.repeat(np.arange(len(claims)), np.diff(offsets)), rarity[tokens]
        pairs, counts = np.unique((rows * len(hashes) + tokens)[tokens >= 0], return_counts=True)
        rows, places = pairs // max(1, len(hashes)), rarest[pairs % max(1, len(hashes))]
        if self.bm25:
            weights = counts * bm25_idf(frequencies, articles)[places]
        else:
            idf = tfidf_idf(frequencies, articles)[places]
            weights = (1 + np.log(counts)) * idf
            weights *= idf / np.sqrt(np.bincount(rows, weights**2))[rows]
        starts = np.searchsorted(rows, np.arange(len(claims) + 1))
        return Queries(hashes[known], starts, places, weights.astype(np.float32))


@_kernel
def _find(terms: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Where each hash is in the sorted terms, or -1."""
    slots = np.full(len(hashes), -1)
    for i in range(len(hashes) if len(terms) else 0):
        at = _last_up_to(terms, 0, len(terms), hashes[i])
        slots[i] = at if terms[at] == hashes[i] else -1
    return slots


@_kernel
def _last_up_to(values: np.ndarray, start: int, end: int, limit: int) -> np.int64:
    """A binary search without branches. It gives `start` if every value is over the limit."""
    at, size = np.uint64(start), np.uint64(end - start)
    while size > 1:
        half = size >> np.uint64(1)
        at += half * np.uint64(values[at + half] <= limit)
        size -= half
    return np.int64(at)


@_kernel
def _search(
    shard: Postings, first: int, queries: Queries, articles: _Articles, bm25: bool, hits: Hits
) -> None:
    """Bring each claim's hits up to date with one shard, whose first article has the number `first`."""
    if not len(shard.terms):
        return
    size, entries, levels, weights = len(shard.lengths), shard.entries, shard.levels, queries.weights
    slots = _find(shard.terms, queries.hashes)
    present = slots >= 0
    starts, ends = shard.starts[slots][queries.terms], shard.starts[slots + present][queries.terms]
    columns = np.where(present, shard.columns[slots], -1)[queries.terms]
    scales, slopes = articles.scales[first : first + size], articles.slopes[first : first + size]
    saturations = articles.saturations[first : first + size]
    sums, bounds, live = np.zeros(size, np.float32), np.empty(size, np.uint16), np.empty(size, np.uint32)
    flags = np.zeros(-(-size // _BLOCK) * _BLOCK, np.uint8)
    for claim in range(len(hits.numbers)):
        numbers, scores = hits.numbers[claim], hits.scores[claim]
        start, end = queries.starts[claim], queries.starts[claim + 1]
        for ahead in range(end, queries.starts[min(claim + 2, len(hits.numbers))]):
            for line in range(starts[ahead], ends[ahead] if columns[ahead] < 0 else 0, 16):
                prefetch(entries, line)  # short lists otherwise cost more in waiting than in work
        cut = end
        while cut > max(start, end - _MOST_BOUNDED) and columns[cut - 1] >= 0:
            cut -= 1
        _add(sums, entries, starts, ends, weights, range(start, cut), saturations, bm25)
        unit = _bound(bounds, levels, columns[cut:end], weights[cut:end])
        least = max((scores[-1] or _floor(sums, scales, len(scores))) * _ROUNDING, _TINY)
        for i in range(size):
            flags[i] = _most(sums[i], bounds[i], unit, slopes[i], scales[i], bm25) >= least
        for article in live[: _list(flags, live)]:
            total, scale = sums[article], scales[article]
            if _most(total, bounds[article], unit, slopes[article], scale, bm25) < scores[-1] * _ROUNDING:
                continue
            for term in range(cut, end):
                count = _COUNTS[levels[columns[term], article]]
                if count < 0:
                    key = article << COUNT_BITS | MAX_COUNT
                    count = entries[_last_up_to(entries, starts[term], ends[term], key)] & MAX_COUNT
                total += _gain(count, weights[term], saturations[article], bm25)
            offer(first + article, total * scale, numbers, scores, articles.ranks)
        sums[:] = 0


@_kernel
def _add(
    sums: np.ndarray,
    entries: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    terms: range,
    saturations: np.ndarray,
    bm25: bool,
) -> None:
    for term in terms:
        weight = weights[term]
        for at in range(np.uint64(starts[term]), np.uint64(ends[term])):
            article = np.uint32(entries[at] >> COUNT_BITS)
            sums[article] += _gain(entries[at] & MAX_COUNT, weight, saturations[article], bm25)


@_kernel
def _gain(count: int, weight: np.float32, saturation: np.float32, bm25: bool) -> np.float32:
    return weight * (np.float32(count) / (np.float32(count) + saturation) if bm25 else SUBLINEAR[count])


@_kernel
def _bound(bounds: np.ndarray, levels: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.float32:
    """Bound each article's weighted sum of sublinear counts for the common terms. Returns the bounds' unit."""
    unit = weights.sum() / np.float32(255 - len(weights))
    rows, factors = np.empty(4, np.int64), np.empty(4, np.uint16)
    bounds[:] = 0
    for at in range(0, len(columns), 4):  # four columns a pass; the last is filled up with factors of 0
        for j in range(4):
            rows[j] = columns[min(at + j, len(columns) - 1)]
            factors[j] = np.ceil(weights[at + j] / unit) if at + j < len(columns) else 0
        a, b, c, d = levels[rows[0]], levels[rows[1]], levels[rows[2]], levels[rows[3]]
        p, q, r, s = factors
        for i in range(len(bounds)):
            bounds[i] += p * a[i] + q * b[i] + r * c[i] + s * d[i]
    return np.float32(unit / STEPS)


@_kernel
def _most(
    total: np.float32, bound: int, unit: np.float32, slope: np.float32, scale: np.float32, bm25: bool
) -> np.float32:
    """The highest score that an article could have."""
    return (total + np.float32(bound) * unit * (slope if bm25 else np.float32(1))) * scale


@_kernel
def _floor(sums: np.ndarray, scales: np.ndarray, k: int) -> np.float32:
    """A score that k articles have already reached: the k-th best among the best of 64 groups."""
    best = np.zeros(_BLOCK, np.float32)
    for block in range(0, len(sums) - _BLOCK + 1, _BLOCK):
        for i in range(_BLOCK):
            best[i] = max(best[i], sums[np.uint64(block + i)] * scales[np.uint64(block + i)])
    return np.sort(best)[-k] if k <= _BLOCK else np.float32(0)


@_kernel
def _list(flags: np.ndarray, live: np.ndarray) -> int:
    """List in `live` the articles whose flag is set, and count them."""
    count, words = 0, flags.view(np.uint64).reshape(-1, _BLOCK // 8)
    for block in range(len(words)):
        mask = np.uint64(0)  # flag 8 * i + j becomes bit 8 * j + i
        for i in range(_BLOCK // 8):
            mask |= words[block, i] << np.uint64(i)
        while mask:
            bit = trailing_zeros(mask)
            live[count] = _BLOCK * block + 8 * (bit & 7) + (bit >> 3)
            count += 1
            mask &= mask - np.uint64(1)
    return count
