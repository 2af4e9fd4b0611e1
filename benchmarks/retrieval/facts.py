"""Claims to facts on a dense index, against scikit-learn, sparse_dot_topn and sentence-transformers."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.retrieval.data import WORK, claims, corpus, dense_index
from benchmarks.retrieval.embedding import peer_encoder
from benchmarks.timing import FGRAY, execute, race, report
from fgray.core.hardware import threads
from fgray.retrieval.retriever import Retriever
from fgray.retrieval.terms import STOP_WORDS
from fgray.retrieval.vectors import unit_length


class Peer:
    """Takes its sentences and vectors from the index, since embedding them would take it half an hour."""

    def __init__(self, index):
        from sklearn.feature_extraction.text import TfidfVectorizer

        self.vectorizer = TfidfVectorizer(stop_words=STOP_WORDS, sublinear_tf=True, dtype=np.float32)
        self.matrix = self.vectorizer.fit_transform(index.articles["text"].to_pylist()).T.tocsr()
        (segment,) = index.segments
        self.sentences, self.starts = segment.sentences.to_pylist(), segment.starts
        self.vectors, self.encoder = unit_length(segment.vectors), peer_encoder()

    def candidates(self, texts):
        from sparse_dot_topn import sp_matmul_topn

        top = sp_matmul_topn(self.vectorizer.transform(texts), self.matrix, top_n=10, n_threads=threads())
        for articles in np.split(top.indices, top.indptr[1:-1]):
            yield np.concatenate(
                [np.arange(0), *(np.arange(self.starts[i], self.starts[i + 1]) for i in articles)]
            )

    def __call__(self, texts):
        found = []
        for rows, claim in zip(self.candidates(texts), self.encoder.encode(texts), strict=True):
            nearest = rows[np.argsort(-(self.vectors[rows] @ claim))[:20]]
            found.append(list(dict.fromkeys(self.sentences[row] for row in nearest))[:5])
        return found


def run():
    ours, texts = Retriever(dense_index()), claims(10_000)
    peer, rows = Peer(ours.index), _rows(texts)
    ours(rows[:8]), peer(texts[:8])
    seconds, found = race(1, fgray=lambda: ours(rows), peers=lambda: peer(texts))
    report(seconds, len(texts), "claims")
    print(f"same facts, from the same stored vectors: {_shared(found['fgray'], found['peers']):.1%}")


def agreement():
    """The peer embeds the candidate sentences too, in fp32, so nothing of fgray's encoder is left in it."""
    ours, texts = Retriever(dense_index()), claims(100)
    peer = Peer(ours.index)
    rows = np.unique(np.concatenate(list(peer.candidates(texts))))
    peer.vectors[rows] = peer.encoder.encode([peer.sentences[row] for row in rows])
    print(f"same facts for {len(texts)} claims: {_shared(ours(_rows(texts)), peer(texts)):.1%}")


def own_article():
    """Training rows through Ray Data, against the index that holds their articles."""
    file, out = corpus()[0], WORK / "own.parquet"
    command = FGRAY, "retrieve", file, "--index", dense_index(), "--out", out, "--ray-above", 0
    seconds, _ = race(1, fgray=lambda: execute(*command))
    report(seconds)
    results = pq.read_table(out).to_pylist()
    own = sum(any(document["id"] == row["id"] for document in row["documents"]) for row in results)
    full = sum(len(row["documents"]) == 10 for row in results)
    print(f"{len(results):,} claims: {own} retrieved their own article, {full:,} have 10 documents")


def _rows(texts):
    return pa.table({"id": [str(row) for row in range(len(texts))], "claim": texts})


def _shared(ours, theirs):
    pairs = zip(ours, theirs, strict=True)
    return sum(len({fact.text for fact in a.facts} & set(b)) for a, b in pairs) / sum(map(len, theirs))
