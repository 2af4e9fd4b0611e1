"""`--method dense` against a flat FAISS index, on every core. Embedding the claims is left out of both."""

import faiss
import numpy as np

from benchmarks.retrieval.data import claims, dense_index
from benchmarks.timing import race, report
from fgray.retrieval.dense import DenseSearch
from fgray.retrieval.index import Index
from fgray.retrieval.int8 import Int8Encoder
from fgray.retrieval.retriever import BATCH
from fgray.retrieval.vectors import cosines, unit_length


def run():
    index, vectors = Index(dense_index()), Int8Encoder()(claims(2048))
    (segment,) = index.segments
    ours, flat = DenseSearch(index.segments, index.weights.ranks), faiss.IndexFlatIP(vectors.shape[1])
    flat.add(unit_length(segment.vectors))
    batches = np.split(vectors, len(vectors) // BATCH)
    seconds, found = race(
        3,
        fgray=lambda: np.vstack([ours(batch, 10).numbers for batch in batches]),
        flat=lambda: flat.search(unit_length(vectors), 10)[1],
    )
    print(f"{len(segment.vectors):,} sentences")
    report(seconds, len(vectors), "claims")

    def nearest_sentences(claim, articles):
        rows = np.concatenate([np.arange(segment.starts[i], segment.starts[i + 1]) for i in articles])
        return cosines(segment.vectors[rows], claim)

    # By score, since the corpus repeats some sentences and either copy is right.
    sentences = [
        min(10, (nearest_sentences(claim, articles) >= cosines(segment.vectors[exact], claim).min()).sum())
        for claim, articles, exact in zip(vectors, found["fgray"], found["flat"], strict=True)
    ]
    owners = np.searchsorted(segment.starts, flat.search(unit_length(vectors), 500)[1], "right") - 1
    exact_articles = (list(dict.fromkeys(row))[:10] for row in owners.tolist())
    articles = [len(set(a) & set(b)) for a, b in zip(found["fgray"], exact_articles, strict=True)]
    print(f"recall@10: {np.mean(sentences) / 10:.3f} of sentences, {np.mean(articles) / 10:.3f} of documents")
