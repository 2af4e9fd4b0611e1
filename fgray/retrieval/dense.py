"""Search over every sentence of the corpus. FAISS draws up a shortlist, and the stored vectors order it."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numba import njit

from fgray.core import hardware
from fgray.core.storage import intact
from fgray.retrieval.encoder import has_gpu
from fgray.retrieval.ranking import Hits, no_hits, offer
from fgray.retrieval.segment import Segment
from fgray.retrieval.vectors import cosine, unit_length

FLAT_UP_TO = 20_000  # sentences; far more than an IVF index needs to train on
_FILE = "sentences.faiss"
_TRAINING = 40  # vectors for each list
_PROBES, _PROBED = 64, 20  # the least number of lists to search, and otherwise one in this many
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
            shortlists, segment = search(claims, k * _SHORTLIST), search.segment
            _rank(shortlists, search.rows, segment.vectors, segment.starts, claims, first, self.ranks, hits)
        return hits


class SegmentSearch:
    """The stored IVF index where that serves. For few sentences or a GPU, a new index of just those."""

    def __init__(self, segment: Segment, allowed: np.ndarray | None = None) -> None:
        self.segment, vectors = segment, segment.vectors
        wanted = np.full(len(vectors), True) if allowed is None else allowed.repeat(np.diff(segment.starts))
        self.rows = np.flatnonzero(wanted)
        self.on_gpu = has_gpu() and hasattr(faiss, "StandardGpuResources")
        self.stored = len(self.rows) > FLAT_UP_TO and not self.on_gpu
        self.index: Any = faiss.IndexFlatIP(vectors.shape[1])
        self.parameters: Any = None
        if len(self.rows) > FLAT_UP_TO:
            with intact(segment.folder / _FILE):
                self.index = faiss.read_index(str(segment.folder / _FILE))
            # A filter thins every list, so more of them are probed.
            probes = max(_PROBES, self.index.nlist // _PROBED) * len(vectors) // len(self.rows)
            self.index.nprobe = min(self.index.nlist, probes)
        if not self.stored:
            empty = _to_gpu(self.index, vectors) if self.on_gpu else self.index
            self.index = _fill(empty, vectors, self.rows)
        elif allowed is not None:
            self.bitmap = np.packbits(wanted, bitorder="little")  # FAISS does not keep these two alive
            self.selector = faiss.IDSelectorBitmap(len(self.bitmap), faiss.swig_ptr(self.bitmap))
            self.parameters = faiss.SearchParametersIVF()
            self.parameters.nprobe, self.parameters.sel = self.index.nprobe, self.selector

    def __call__(self, claims: np.ndarray, depth: int) -> np.ndarray:
        """For each claim, the rows of up to `depth` near sentences, padded with -1."""
        faiss.omp_set_num_threads(hardware.threads())
        depth = max(1, min(depth, _GPU_LIMIT if self.on_gpu else len(self.rows)))
        labels = self.index.search(unit_length(claims), depth, params=self.parameters)[1]
        return labels if self.stored else np.append(self.rows, -1)[labels]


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
def _rank(
    shortlists: np.ndarray,
    allowed: np.ndarray,
    vectors: np.ndarray,
    starts: np.ndarray,
    claims: np.ndarray,
    first: int,
    ranks: np.ndarray,
    hits: Hits,
) -> None:
    """Bring each claim's hits up to date with the articles of its shortlisted sentences."""
    for claim in range(len(claims)):
        rows = np.sort(shortlists[claim][shortlists[claim] >= 0])
        articles = np.searchsorted(starts, rows, "right") - 1
        if np.count_nonzero(np.diff(articles)) + min(1, len(rows)) < hits.numbers.shape[1]:
            rows = allowed  # a few articles filled the list
            articles = np.searchsorted(starts, rows, "right") - 1
        best = np.float32(-1)
        for at, row in enumerate(rows):
            best = max(best, cosine(vectors[row], claims[claim]))
            if at + 1 == len(rows) or articles[at + 1] != articles[at]:
                offer(first + articles[at], best, hits.numbers[claim], hits.scores[claim], ranks)
                best = np.float32(-1)
