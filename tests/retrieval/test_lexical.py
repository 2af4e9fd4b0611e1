import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from fgray.retrieval.lexical import LexicalSearch
from fgray.retrieval.postings import invert
from fgray.retrieval.terms import STOP_WORDS
from fgray.retrieval.weights import weigh

either_method = pytest.mark.parametrize("bm25", [False, True], ids=["tfidf", "bm25"])


def zipf_texts(rng, count, longest):
    """Common and rare words in the proportions of prose, so that pruning has work to do."""
    words = np.array(["the", *(f"w{number}" for number in range(3000))])
    odds = 1 / np.arange(1, len(words) + 1)
    return [" ".join(rng.choice(words, rng.integers(1, longest), p=odds / odds.sum())) for _ in range(count)]


def search_of(articles, bm25, *, size=10**6, ids=None, allowed=None):
    shards = [invert(articles[at : at + size]) for at in range(0, len(articles), size)]
    ids = pa.chunked_array([ids or [f"{number:06}" for number in range(len(articles))]])
    return LexicalSearch(shards, weigh(shards, ids), bm25, allowed)


def reference(articles, claims, bm25):
    """[claims, articles]: scikit-learn's tf-idf cosine, or Lucene's BM25 from its formula."""
    if not bm25:
        vectorizer = TfidfVectorizer(stop_words=STOP_WORDS, sublinear_tf=True).fit(articles)
        return (vectorizer.transform(claims) @ vectorizer.transform(articles).T).toarray()
    counter = CountVectorizer(stop_words=STOP_WORDS).fit(articles)
    counts = counter.transform(articles).toarray()
    having, lengths = (counts > 0).sum(axis=0), counts.sum(axis=1, keepdims=True)
    idf = np.log(1 + (len(articles) - having + 0.5) / (having + 0.5))
    return (
        counter.transform(claims)
        @ (idf * counts / (counts + 1.5 * (0.25 + 0.75 * lengths / lengths.mean()))).T
    )


def assert_top(hits, scores):
    for numbers, found, row in zip(hits.numbers, hits.scores, scores, strict=True):
        best = np.sort(row[row > 0])[::-1][: len(numbers)]
        numbers = numbers[numbers >= 0]
        assert len(set(numbers)) == len(best)
        np.testing.assert_allclose(found[: len(best)], best, rtol=1e-5)
        np.testing.assert_allclose(row[numbers], best, rtol=1e-5)


@either_method
@given(
    seed=st.integers(0, 10**6),
    count=st.integers(1, 200),
    size=st.integers(5, 130),
    k=st.integers(1, 12),
    share=st.sampled_from([1, 0.5, 0.05]),
)
def test_top_k_is_the_references_among_the_allowed_articles(bm25, seed, count, size, k, share):
    rng = np.random.default_rng(seed)
    articles, claims = [*zipf_texts(rng, count, 80), "w1 w2"], zipf_texts(rng, 8, 30)
    allowed = rng.random(len(articles)) < share
    hits = search_of(articles, bm25, size=size, allowed=allowed)(claims, k)
    assert_top(hits, reference(articles, claims, bm25) * allowed)


@either_method
def test_shards_and_batches_change_no_bit_of_a_result(bm25):
    rng = np.random.default_rng(0)
    articles, claims = zipf_texts(rng, 2000, 200), zipf_texts(rng, 100, 40)
    whole = search_of(articles, bm25)(claims, 10)
    assert_top(whole, reference(articles, claims, bm25))
    for size in (64, 333):
        search = search_of(articles, bm25, size=size)
        np.testing.assert_array_equal(search(claims, 10), whole)
        np.testing.assert_array_equal(search(claims[7:8], 10).scores, whole.scores[7:8])


@either_method
@pytest.mark.parametrize("size", [1, 2, 9])
def test_ties_break_by_id(bm25, size):
    search = search_of(["red kite"] * 5 + ["heron"], bm25, size=size, ids=["e", "b", "d", "a", "c", "f"])
    assert search(["kite"], 3).numbers.tolist() == [[3, 1, 4]]


@either_method
def test_claim_of_stop_words_or_unknown_words_finds_nothing(bm25):
    search = search_of(["the of", "the red kite", "a heron"], bm25, size=1)
    assert search(["the of", "zebra", "", "kite"], 2).numbers.tolist() == [[-1, -1]] * 3 + [[1, -1]]
    assert search([""], 1).numbers.tolist() == [[-1]]


def test_word_repeated_beyond_the_stored_count_does_not_spill_into_another_article():
    assert search_of(["kite " * 5000, "heron"], False)(["kite"], 2).numbers.tolist() == [[0, -1]]


@either_method
def test_high_counts_and_long_claims_of_common_terms_are_exact(bm25):
    rng = np.random.default_rng(0)
    words = [f"w{number}" for number in range(100)]
    texts = [" ".join(np.repeat(words, rng.geometric(1 / mean, 100) - 1)) for mean in [2, 30, 200] * 30]
    assert_top(search_of(texts[6:], bm25, size=70)(texts[:6], 5), reference(texts[6:], texts[:6], bm25))


def test_rankings_equal_scikit_learns_on_real_news(real_data):
    import pyarrow.parquet as pq

    table = pq.read_table(real_data / "cnn/validation-00000-of-00001.parquet")
    articles, claims = table["article"].to_pylist(), table["highlights"].to_pylist()[:200]
    assert_top(search_of(articles, False, size=200)(claims, 10), reference(articles, claims, False))
