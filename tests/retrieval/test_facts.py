import numpy as np
import pyarrow as pa

from fgray.retrieval.facts import OnDemand, fact_sentences


def test_datelines_fragments_run_ons_and_repeats_are_not_facts():
    lines = [
        "Editor's note: this story has been updated.",
        "PORT VELL, Ardia (CNN) -- The harbour reopened on Monday. Not bad.",
        "Watch the ships come in",
        "The harbour  reopened on MONDAY!",
        "and then " * 80 + "it ended.",
        '"We waited for weeks."',
    ]
    assert fact_sentences("\n".join(lines)) == [lines[0], "The harbour reopened on Monday.", lines[-1]]


def test_lone_headline_is_a_fact():
    assert fact_sentences("Harbour reopens after dredging") == ["Harbour reopens after dredging"]


def test_cache_embeds_once_and_forgets_the_least_recently_used():
    embedded = []

    def encoder(sentences):
        embedded.extend(int(sentence[-2]) for sentence in sentences)
        return np.array([[int(sentence[-2])] * 10_000 for sentence in sentences], np.int8)

    cache = OnDemand(pa.chunked_array([[f"This is article number {n}." for n in range(5)]]), encoder, 25_000)
    for articles in ([0, 1, 0], [0], [2], [0], [1], [2, 3, 4]):
        assert [found.vectors[0, 0] for found in cache(articles)] == articles
    assert embedded == [0, 1, 2, 1, 2, 3, 4]
    assert list(cache.cache) == [3, 4]
