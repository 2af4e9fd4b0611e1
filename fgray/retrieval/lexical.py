"""The exact top k articles by tf-idf cosine or BM25.

Most postings belong to common terms, which add little to any score. Once a claim has k hits, such terms are
left out of the sums and looked up only for the articles that they could still lift into the top k (MaxScore,
with a bound for each article). Terms are always added rarest first, so no score depends on what was left out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from fgray.retrieval.instructions import prefetch
from fgray.retrieval.postings import COUNT_BITS, MAX_COUNT, Postings
from fgray.retrieval.ranking import Hits, no_hits, offer
from fgray.retrieval.terms import Texts, terms
from fgray.retrieval.weights import COMMON, SUBLINEAR, Weights, bm25_idf, tfidf_idf

_kernel = njit(cache=True, nogil=True, error_model="numpy")
_BLOCK = 64
_LEFT_OUT = 0.3  # the share of the k-th score that the terms left out could add to a typical article
_ROUNDING = np.float32(0.9999)  # keeps a bound safe from float32's errors
_TINY = np.float32(1e-30)


class Queries(NamedTuple):
    """The claims' terms that the corpus has, rarest first."""

    hashes: np.ndarray  # sorted and distinct
    starts: np.ndarray  # claim i has the positions starts[i]:starts[i + 1] of the arrays below
    commons: np.ndarray  # of which those from commons[i] on are common terms
    terms: np.ndarray  # positions in `hashes`
    weights: np.ndarray  # for tf-idf, with the article's idf in them too
    bounds: np.ndarray  # times an article's peak, the most that a common term adds


class _Articles(NamedTuple):
    scales: np.ndarray  # from an article's sum to its score; 0 if it is filtered out
    peaks: np.ndarray
    saturations: np.ndarray
    ranks: np.ndarray


class LexicalSearch:
    def __init__(
        self, shards: Sequence[Postings], weights: Weights, bm25: bool, allowed: np.ndarray | None = None
    ) -> None:
        self.shards, self.weights, self.bm25 = shards, weights, bm25
        allowed = np.ones(len(weights.ranks), np.float32) * (True if allowed is None else allowed)
        scales, peaks = (1, weights.bm25_peaks) if bm25 else (weights.inverse_norms, weights.tfidf_peaks)
        self.articles = _Articles(scales * allowed, peaks * allowed, weights.saturations, weights.ranks)

    def __call__(self, claims: Texts, k: int) -> Hits:
        queries, hits, first = self.queries(claims), no_hits(len(claims), k, 0), 0
        for shard in self.shards:
            _search(shard, first, queries, self.articles, self.bm25, hits)
            first += len(shard.lengths)
        return hits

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
            weights = bounds = counts * bm25_idf(frequencies, articles)[places]
        else:
            idf = tfidf_idf(frequencies, articles)[places]
            vectors = (1 + np.log(counts)) * idf
            bounds = vectors / np.sqrt(np.bincount(rows, vectors**2))[rows]
            weights = bounds * idf
        starts = np.searchsorted(rows, np.arange(len(claims) + 1))
        commons = starts[1:] - np.bincount(
            rows[frequencies[places] > COMMON * articles], minlength=len(claims)
        )
        return Queries(
            hashes[known], starts, commons, places, weights.astype(np.float32), bounds.astype(np.float32)
        )


@_kernel
def _find(terms: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Where each hash is in the sorted terms, or -1."""
    slots = np.full(len(hashes), -1)
    for i in range(len(hashes) if len(terms) else 0):
        at = _last_up_to(terms, 0, len(terms), hashes[i])
        slots[i] = at if terms[at] == hashes[i] else -1
    return slots


@_kernel
def _last_up_to(values: np.ndarray, start: int, end: int, limit: int) -> int:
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
    size, entries, weights, bounds = len(shard.lengths), shard.entries, queries.weights, queries.bounds
    slots = _find(shard.terms, queries.hashes)[queries.terms]
    starts, ends = shard.starts[slots], shard.starts[slots + (slots >= 0)]  # equal for an absent term
    sums = np.zeros(-(-size // _BLOCK) * _BLOCK, np.float32)
    scales, peaks, live = sums.copy(), sums.copy(), np.empty(len(sums), np.uint32)
    scales[:size], peaks[:size] = articles.scales[first : first + size], articles.peaks[first : first + size]
    saturations = articles.saturations[first : first + size]
    typical_peak = peaks.sum() / max(1, np.count_nonzero(peaks))
    for claim in range(len(hits.numbers)):
        numbers, scores = hits.numbers[claim], hits.scores[claim]
        start, common, end = queries.starts[claim], queries.commons[claim], queries.starts[claim + 1]
        for ahead in range(end, queries.starts[min(claim + 2, len(hits.numbers))]):
            for line in range(4):  # most lists are short, and waiting for their start is what they cost
                prefetch(entries, starts[ahead] + 16 * line)
        _add(sums, entries, starts, ends, weights, range(start, common), saturations, bm25)
        least = max((scores[-1] or _floor(sums, scales, len(scores))) * _ROUNDING, _TINY)
        cut, rest = end, np.float32(0)
        while cut > common and (rest + bounds[cut - 1]) * typical_peak < _LEFT_OUT * least:
            cut -= 1
            rest += bounds[cut]
        _add(sums, entries, starts, ends, weights, range(common, cut), saturations, bm25)
        count = _scan(sums, scales, peaks, rest, least, live)
        for term in range(cut, end):
            rest -= bounds[term]
            if starts[term] == ends[term]:
                continue
            kept = 0
            for i in range(count):
                article = live[i]
                live[kept] = article
                key = article << COUNT_BITS | MAX_COUNT
                entry = entries[_last_up_to(entries, starts[term], ends[term], key)]
                present = np.float32(entry >> COUNT_BITS == article)
                sums[article] += present * _gain(entry, weights[term], saturations[article], bm25)
                kept += sums[article] * scales[article] + rest * peaks[article] >= least
            count = kept
        for finalist in live[:count]:
            score = np.float32(sums[finalist] * scales[finalist])
            if score >= least:
                offer(first + finalist, score, numbers, scores, articles.ranks)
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
            sums[article] += _gain(entries[at], weight, saturations[article], bm25)


@_kernel
def _gain(entry: int, weight: np.float32, saturation: np.float32, bm25: bool) -> np.float32:
    count = entry & MAX_COUNT
    return weight * (np.float32(count) / (np.float32(count) + saturation) if bm25 else SUBLINEAR[count])


@_kernel
def _floor(sums: np.ndarray, scales: np.ndarray, k: int) -> np.float32:
    """A score that k articles have already reached: the k-th best among the best of 64 groups."""
    best = np.zeros(_BLOCK, np.float32)
    for block in range(0, len(sums), _BLOCK):
        for i in range(_BLOCK):
            best[i] = max(best[i], sums[np.uint64(block + i)] * scales[np.uint64(block + i)])
    return np.sort(best)[-k] if k <= _BLOCK else np.float32(0)


@_kernel
def _scan(
    sums: np.ndarray,
    scales: np.ndarray,
    peaks: np.ndarray,
    rest: np.float32,
    least: np.float32,
    live: np.ndarray,
) -> int:
    """List in `live` the articles that could still reach the least score, and count them."""
    flags = np.empty(len(sums), np.uint8)
    for article in range(len(sums)):
        flags[article] = sums[article] * scales[article] + rest * peaks[article] >= least
    count, words = 0, flags.view(np.uint64).reshape(-1, _BLOCK // 8)
    for block in range(len(words)):
        mask = np.uint64(0)  # flag 8 * i + j becomes bit 8 * j + i
        for i in range(_BLOCK // 8):
            mask |= words[block, i] << np.uint64(i)
        while mask:
            bit = np.int64(trailing_zeros(mask))
            live[count] = _BLOCK * block + 8 * (bit & 7) + (bit >> 3)
            count += 1
            mask &= mask - np.uint64(1)
    return count
