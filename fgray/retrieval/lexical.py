"""The exact top k articles by tf-idf cosine or BM25."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from fgray.retrieval.postings import COUNT_BITS, MAX_COUNT, Postings
from fgray.retrieval.ranking import Hits, no_hits, offer
from fgray.retrieval.terms import Texts, terms
from fgray.retrieval.weights import SUBLINEAR, Weights, bm25_idf, tfidf_idf

_BLOCK = 64


class Queries(NamedTuple):
    """The claims' terms that the corpus has, rarest first."""

    hashes: np.ndarray  # sorted and distinct
    starts: np.ndarray  # claim i has terms[starts[i]:starts[i + 1]]
    terms: np.ndarray  # positions in `hashes`
    weights: np.ndarray


class LexicalSearch:
    def __init__(
        self, shards: Sequence[Postings], weights: Weights, bm25: bool, allowed: np.ndarray | None = None
    ) -> None:
        self.shards, self.weights, self.bm25 = shards, weights, bm25
        scales = np.ones_like(weights.inverse_norms) if bm25 else weights.inverse_norms
        self.scales = scales * (True if allowed is None else allowed)

    def __call__(self, claims: Texts, k: int) -> Hits:
        queries = self.queries(claims)
        hits = no_hits(len(claims), k, 0)
        first = 0
        for shard in self.shards:
            slots = _find(shard.terms, queries.hashes)
            _search(shard, first, slots, queries, self.bm25, self.weights, self.scales, hits)
            first += len(shard.lengths)
        return hits

    def queries(self, claims: Texts) -> Queries:
        hashes, offsets = terms(claims)
        hashes, tokens = np.unique(hashes, return_inverse=True)
        slots = _find(self.weights.terms, hashes)
        known = np.flatnonzero(slots >= 0)
        frequencies = self.weights.frequencies[slots[known]]
        rarest = np.argsort(frequencies, kind="stable")
        rarity = np.full(len(hashes), -1)
        rarity[known[rarest]] = np.arange(len(known))
        rows, tokens = np.repeat(np.arange(len(claims)), np.diff(offsets)), rarity[tokens]
        pairs, counts = np.unique((rows * len(hashes) + tokens)[tokens >= 0], return_counts=True)
        rows, places = np.divmod(pairs, max(1, len(hashes)))
        places = rarest[places]
        if self.bm25:
            weights = counts * bm25_idf(frequencies, len(self.scales))[places]
        else:
            idf = tfidf_idf(frequencies, len(self.scales))[places]
            weights = (1 + np.log(counts)) * idf
            weights *= idf / np.sqrt(np.bincount(rows, weights**2))[rows]
        starts = np.searchsorted(rows, np.arange(len(claims) + 1))
        return Queries(hashes[known], starts, places, weights.astype(np.float32))


def _find(terms: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Where each hash is in the sorted terms, or -1."""
    if not len(terms):
        return np.full(len(hashes), -1)
    slots = np.searchsorted(terms, hashes)
    return np.where(terms.take(slots, mode="clip") == hashes, slots, -1)


@njit(cache=True, nogil=True, error_model="numpy")
def _search(
    shard: Postings,
    first: int,
    slots: np.ndarray,
    queries: Queries,
    bm25: bool,
    weights: Weights,
    scales: np.ndarray,
    hits: Hits,
) -> None:
    size = len(shard.lengths)
    scales, saturations = scales[first : first + size], weights.saturations[first : first + size]
    sums = np.zeros(-(-size // _BLOCK) * _BLOCK, np.float32)
    for claim in range(len(hits.numbers)):
        numbers, scores = hits.numbers[claim], hits.scores[claim]
        for at in range(queries.starts[claim], queries.starts[claim + 1]):
            slot, weight = slots[queries.terms[at]], queries.weights[at]
            if slot < 0:
                continue
            entries = shard.entries[shard.starts[slot] : shard.starts[slot + 1]]
            if bm25:
                for entry in entries:
                    article, count = np.uint32(entry >> COUNT_BITS), np.float32(entry & MAX_COUNT)
                    sums[article] += weight * count / (count + saturations[article])
            else:
                for entry in entries:
                    sums[np.uint32(entry >> COUNT_BITS)] += weight * SUBLINEAR[entry & MAX_COUNT]
        for article in range(size):
            sums[article] *= scales[article]
        for start in range(0, size, _BLOCK):
            least, reached = max(scores[-1], np.float32(1e-30)), False
            for i in range(_BLOCK):
                reached |= sums[np.uint64(start + i)] >= least
            if reached:
                for article in range(start, start + _BLOCK):
                    if sums[article] >= least:
                        offer(first + article, sums[article], numbers, scores, weights.ranks)
        sums[:] = 0
