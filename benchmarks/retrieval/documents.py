"""The exact top 10 documents on one thread, tokenising included."""

import pickle

import numpy as np
import pyarrow.parquet as pq

from benchmarks.retrieval.data import WORK, claims, corpus, lexical_index
from benchmarks.retrieval.indexing import fit_sklearn
from benchmarks.timing import race, report
from fgray.retrieval.index import Index
from fgray.retrieval.lexical import LexicalSearch
from fgray.retrieval.retriever import BATCH
from fgray.retrieval.terms import STOP_WORDS


def run(scale):
    import bm25s
    from sparse_dot_topn import sp_matmul_topn

    index, texts = Index(lexical_index(scale)), claims(2048 if scale == 1 else 1024)
    if not (fitted := WORK / f"sklearn-{scale}.pickle").exists():
        fit_sklearn(corpus(scale), fitted)
    vectorizer, matrix = pickle.loads(fitted.read_bytes())
    matrix = matrix.T.tocsr()
    peer = bm25s.BM25.load(_bm25s_index(scale), backend="numba")

    def ours(bm25):
        search = LexicalSearch(index.postings, index.weights, bm25)
        return lambda: np.vstack(
            [search(texts[at : at + BATCH], 10).numbers for at in range(0, len(texts), BATCH)]
        )

    def with_bm25s():
        tokens = bm25s.tokenize(texts, stopwords=STOP_WORDS, return_ids=False, show_progress=False)
        return peer.retrieve(tokens, k=10, n_threads=1, show_progress=False).documents

    def with_sparse_dot_topn():
        return sp_matmul_topn(vectorizer.transform(texts), matrix, top_n=10, sort=True)

    print(f"{len(index.articles):,} articles, tf-idf")
    seconds, found = race(3, fgray=ours(False), sparse_dot_topn=with_sparse_dot_topn, bm25s=with_bm25s)
    report(seconds, len(texts), "claims")
    _agreement(found["fgray"], found["sparse_dot_topn"].tolil().rows)
    print("BM25")
    seconds, found = race(3, fgray=ours(True), bm25s=with_bm25s)
    report(seconds, len(texts), "claims")
    _agreement(found["fgray"], found["bm25s"])


def _agreement(ours, theirs):
    """Short of 100% since the peers index datelines too."""
    shared = [len(set(a) & set(b)) / 10 for a, b in zip(ours, theirs, strict=True)]
    print(f"same documents: {np.mean(shared):.2%}")


def _bm25s_index(scale):
    import bm25s

    if not (folder := WORK / f"bm25s-{scale}").exists():
        texts = (text for path in corpus(scale) for text in pq.read_table(path)["article"].to_pylist())
        peer = bm25s.BM25(backend="numba")
        peer.index(bm25s.tokenize(texts, stopwords=STOP_WORDS, show_progress=False), show_progress=False)
        peer.save(folder)
    return folder
