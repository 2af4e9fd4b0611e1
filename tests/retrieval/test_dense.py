import faiss
import numpy as np
import pyarrow as pa
import pytest

from fgray.core.storage import save_arrays, save_table
from fgray.retrieval import dense
from fgray.retrieval.dense import DenseSearch, write_faiss
from fgray.retrieval.segment import Segment
from fgray.retrieval.vectors import quantise, unit_length


def vectors_of(count, seed):
    """Clusters that spread in few directions, as embeddings do."""
    topics, mixing = np.split(np.random.default_rng(0).normal(size=(58, 64)), [50])
    rng = np.random.default_rng(seed)
    return quantise(topics[rng.integers(50, size=count)] + rng.normal(size=(count, 8)) @ mixing)


def segment_of(folder, vectors, sizes):
    folder.mkdir(exist_ok=True)
    save_table(folder / "sentences.arrow", pa.table({"text": [""] * len(vectors)}))
    save_arrays(folder, {"starts": np.cumsum([0, *sizes]), "vectors": vectors})
    write_faiss(folder)
    return Segment(folder)


def brute_force(vectors, claims, size):
    return (unit_length(claims) @ unit_length(vectors).T).reshape(len(claims), -1, size).max(axis=2)


def test_small_segments_are_flat_and_exact(tmp_path):
    vectors, claims = vectors_of(500, 1), vectors_of(20, 2)
    segments = [
        segment_of(tmp_path / "a", vectors[:300], [5] * 60),
        segment_of(tmp_path / "b", vectors[300:], [5] * 40),
    ]
    search, scores = DenseSearch(segments, np.arange(100)), brute_force(vectors, claims, 5)
    assert isinstance(search.searches[0].index, faiss.IndexFlatIP)
    hits = search(claims, 10)
    np.testing.assert_array_equal(hits.numbers, np.argsort(-scores)[:, :10])
    np.testing.assert_allclose(hits.scores, -np.sort(-scores)[:, :10], atol=1e-6)


@pytest.mark.parametrize("share", [1, 0.5, 0.02])
def test_ivf_finds_the_exact_top_10_among_the_allowed_articles(tmp_path, monkeypatch, share):
    monkeypatch.setattr(dense, "FLAT_UP_TO", 2000)
    vectors, claims = vectors_of(10_000, 1), vectors_of(50, 2)
    allowed = np.random.default_rng(3).random(2000) < share
    search = DenseSearch(
        [segment_of(tmp_path, vectors, [5] * 2000)], np.arange(2000), None if share == 1 else allowed
    )
    assert isinstance(search.searches[0].index, faiss.IndexIVF) == (share > 0.02)
    found, exact = search(claims, 10).numbers, np.argsort(-brute_force(vectors, claims, 5) * allowed)[:, :10]
    assert allowed[found].all()
    assert np.mean([len(set(a) & set(b)) for a, b in zip(found, exact, strict=True)]) >= 9.5


def test_ivf_index_does_not_depend_on_the_number_of_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(dense, "FLAT_UP_TO", 2000)
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        segment_of(tmp_path / threads, vectors_of(5000, 1), [5] * 1000)
    assert (tmp_path / "1/sentences.faiss").read_bytes() == (tmp_path / "2/sentences.faiss").read_bytes()


def test_fewer_sentences_than_wanted_give_fewer_hits_and_never_the_last_by_accident(tmp_path):
    vectors = vectors_of(3, 1)
    segments = [segment_of(tmp_path, vectors, [1, 0, 1, 1])]
    for allowed, numbers in ([True, True, False, False], [0, -1, -1]), ([False] * 4, [-1] * 3):
        assert DenseSearch(segments, np.arange(4), np.array(allowed))(vectors[2:], 3).numbers.tolist() == [
            numbers
        ]


def test_long_article_does_not_crowd_out_the_others(tmp_path):
    claim = vectors_of(1, 2)
    vectors = np.vstack([claim.repeat(200, axis=0), vectors_of(3, 1)])
    hits = DenseSearch([segment_of(tmp_path, vectors, [200, 1, 1, 1])], np.arange(4))(claim, 4)
    assert hits.numbers[0, 0] == 0
    assert sorted(hits.numbers[0]) == [0, 1, 2, 3]
