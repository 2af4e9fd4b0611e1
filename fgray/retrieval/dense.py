"""Search over every sentence of the corpus. FAISS draws up a shortlist, and the stored vectors order it."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numba import njit

from fgray.core import hardware
from fgray.retrieval.encoder import cosines, has_gpu, unit_length
from fgray.retrieval.ranking import Hits, no_hits, offer
from fgray.retrieval.segment import Segment
from fgray.retrieval.storage import intact

FLAT_UP_TO = 20_000  # sentences; far more than an IVF index needs to train on
_FILE = "sentences.faiss"
_TRAINING = 40  # vectors for each list
_PROBES = 64
_SHORTLIST = 6  # sentences for each article wanted
_GPU_LIMIT = 2048  # FAISS's, on the number of results


def write_faiss(folder: Path) -> None:
    """Add an IVF index to a segment that is large enough. A flat one is made as fast as it could be read."""
    vectors = Segment(folder).vectors
    count, width = vectors.shape
    if count > FLAT_UP_TO:
        faiss.omp_set_num_threads(hardware.threads())
        lists = min(4 * math.isqrt(count), count // _TRAINING)
        index = faiss.index_factory(width, f"IVF{lists},PQ{width // 2}x4fs", faiss.METRIC_INNER_PRODUCT)
        index.train(_sample(vectors, lists * _TRAINING))
        faiss.write_index(_fill(index, vectors, np.arange(count)), str(folder / _FILE))


class DenseSearch:
    """Ranks articles by the cosine of their nearest sentence."""

    def __init__(
        self, segments: Sequence[Segment], ranks: np.ndarray, allowed: np.ndarray | None = None
    ) -> None:
        self.ranks, size = ranks, len(segments[0])
        self.searches = {
            first: SegmentSearch(segment, None if allowed is None else allowed[first : first + size])
            for first, segment in zip(range(0, len(ranks), size), segments, strict=True)
        }

    def __call__(self, claims: np.ndarray, k: int) -> Hits:
        hits = no_hits(len(claims), k, -np.inf)
        for first, search in self.searches.items():
            segment, depth = search.segment, k * _SHORTLIST
            for row, shortlist in enumerate(search(claims, depth)):
                found = hits.numbers[row], hits.scores[row]
                articles, scores = _best(segment.vectors, segment.starts, shortlist, claims[row])
                if len(articles) < k and len(shortlist) < len(search.rows):  # a few articles filled the list
                    articles, scores = _best(segment.vectors, segment.starts, search.rows, claims[row])
                _offer_all(first + articles, scores, *found, self.ranks)
        return hits


class SegmentSearch:
    def __init__(self, segment: Segment, allowed: np.ndarray | None = None) -> None:
        self.segment, vectors = segment, segment.vectors
        wanted = (
            np.full(len(vectors), True) if allowed is None else np.repeat(allowed, np.diff(segment.starts))
        )
        self.rows = np.flatnonzero(wanted)
        self.parameters, self.on_gpu = None, has_gpu() and hasattr(faiss, "StandardGpuResources")
        self.stored = len(self.rows) > FLAT_UP_TO and not self.on_gpu
        if len(self.rows) <= FLAT_UP_TO:
            index = faiss.IndexFlatIP(vectors.shape[1])
        else:
            with intact(segment.folder / _FILE):
                index = faiss.read_index(str(segment.folder / _FILE))
            # A filter thins every list, so more of them are probed.
            index.nprobe = min(index.nlist, _PROBES * len(vectors) // len(self.rows))
        if not self.stored:
            index = _fill(_to_gpu(index, vectors) if self.on_gpu else index, vectors, self.rows)
        elif allowed is not None:
            self.bitmap = np.packbits(wanted, bitorder="little")
            self.parameters = faiss.SearchParametersIVF(
                nprobe=index.nprobe, sel=faiss.IDSelectorBitmap(self.bitmap)
            )
        self.index = index

    def __call__(self, claims: np.ndarray, depth: int) -> Iterator[np.ndarray]:
        """For each claim, the rows of up to `depth` near sentences."""
        faiss.omp_set_num_threads(hardware.threads())
        depth = max(1, min(depth, _GPU_LIMIT if self.on_gpu else len(self.rows)))
        for labels in self.index.search(unit_length(claims), depth, params=self.parameters)[1]:
            labels = labels[labels >= 0]  # FAISS pads with -1
            yield labels if self.stored else self.rows[labels]


def _sample(vectors: np.ndarray, count: int) -> np.ndarray:
    return unit_length(vectors[np.linspace(0, len(vectors) - 1, count, dtype=int)])


def _fill(index: Any, vectors: np.ndarray, rows: np.ndarray) -> Any:
    for start in range(0, len(rows), 2**16):
        index.add(unit_length(vectors[rows[start : start + 2**16]]))
    return index


def _to_gpu(index: Any, vectors: np.ndarray) -> Any:
    """An empty index like this one. On a GPU, IVF keeps its lists but takes 8-bit codes."""
    if isinstance(index, faiss.IndexIVF):
        like, kind = index, faiss.ScalarQuantizer.QT_8bit
        index = faiss.IndexIVFScalarQuantizer(like.quantizer, like.d, like.nlist, kind, like.metric_type)
        index.train(_sample(vectors, FLAT_UP_TO))
        index.nprobe = min(like.nprobe, _GPU_LIMIT)
    return faiss.index_cpu_to_gpu(_gpu_resources(), hardware.device().index, index)


@cache
def _gpu_resources() -> Any:
    return faiss.StandardGpuResources()


@njit(cache=True, nogil=True)
def _best(
    vectors: np.ndarray, starts: np.ndarray, rows: np.ndarray, claim: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The articles of some sentences, each with the cosine of its nearest one."""
    articles = np.unique(np.searchsorted(starts, rows, "right") - 1)
    scores = np.empty(len(articles), np.float32)
    for at, article in enumerate(articles):
        scores[at] = cosines(vectors[starts[article] : starts[article + 1]], claim).max()
    return articles, scores


@njit(cache=True, nogil=True)
def _offer_all(
    articles: np.ndarray, scores: np.ndarray, numbers: np.ndarray, best: np.ndarray, ranks: np.ndarray
) -> None:
    for at, article in enumerate(articles):
        offer(article, scores[at], numbers, best, ranks)
