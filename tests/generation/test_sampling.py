from collections import Counter

import numpy as np
import pytest
import torch
from scipy import stats
from transformers import TopPLogitsWarper

from fgray.generation.nucleus import nucleus_draws
from fgray.generation.sampler import Draft, whole_sentences, write
from fgray.generation.settings import Sampling
from fgray.generation.watermark import Watermark

KEY = b"k" * 32


@pytest.mark.parametrize(("top_p", "temperature"), [(0.05, 1), (0.5, 1), (0.9, 1), (0.9, 0.8), (1.0, 1)])
def test_draws_follow_the_nucleus_of_transformers(top_p, temperature):
    sampling = Sampling(temperature=temperature, top_p=top_p, tokens=1)
    torch.manual_seed(0)
    logits = torch.randn(1, 60)
    expected = TopPLogitsWarper(top_p)(None, logits / temperature).double().softmax(-1)[0].numpy()
    streams = [np.random.default_rng(row) for row in range(4000)]
    counts = np.bincount(
        [row[0] for row in nucleus_draws(logits.expand(4000, -1), sampling, streams)], minlength=60
    )
    inside = expected > 0
    assert not counts[~inside].any()
    assert inside.sum() == 1 or stats.chisquare(counts[inside], 4000 * expected[inside]).pvalue > 0.01


def written(model, vocabulary, sources, seeds, limits, watermark=None):
    drafts = [
        Draft(source, limit, np.random.default_rng(seed))
        for source, seed, limit in zip(sources, seeds, limits, strict=True)
    ]
    write(drafts, model, vocabulary, Sampling(temperature=1, top_p=0.9, tokens=80), watermark)
    return [draft.tokens for draft in drafts]


def test_a_row_does_not_depend_on_its_neighbours(model, vocabulary, sources):
    limits = [5, 20, 12]
    together = written(model, vocabulary, sources, [1, 2, 3], limits, Watermark(KEY))
    assert [len(row) for row in together] == limits
    for row, source in enumerate(sources):
        assert written(model, vocabulary, [source], [row + 1], [limits[row]], Watermark(KEY)) == [
            together[row]
        ]
    assert written(model, vocabulary, sources[1:2], [9], [20], Watermark(KEY)) != together[1:2]


def test_only_the_right_key_finds_the_watermark(model, vocabulary, sources):
    (marked,) = written(model, vocabulary, sources[:1], [0], [60], Watermark(KEY))
    (plain,) = written(model, vocabulary, sources[:1], [0], [60])
    assert Watermark(KEY).test(marked).p_value < 1e-9
    assert Watermark(b"another").test(marked).p_value > 0.01
    assert Watermark(KEY).test(plain).p_value > 0.01


def test_over_keys_the_watermark_leaves_the_draws_fair():
    chosen = Counter(
        Watermark(b"%d" % key).choose([1, 2, 3], [7, 8, 7, 9, 7, 8], set()) for key in range(6000)
    )
    assert stats.chisquare([chosen[7], chosen[8], chosen[9]], [3000, 2000, 1000]).pvalue > 0.01


@pytest.mark.parametrize("repeats", [1, 20])
def test_p_values_are_uniform_on_unmarked_text_however_repetitive(vocabulary, sample, repeats):
    texts = [vocabulary.encode(row["article"])[:60] * repeats for row in sample]
    assert stats.kstest([Watermark(KEY).test(text).p_value for text in texts], "uniform").pvalue > 0.01


def test_text_too_short_for_the_watermark_is_no_evidence():
    assert Watermark(KEY).test([1, 2]).p_value == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('The ferry sailed. "It was late." Then the', 'The ferry sailed. "It was late."'),
        ("The ferry sailed at noon. Then Dr. Quill", "The ferry sailed at noon."),
        ("The ferry sailed at noon. It cost 3.5", "The ferry sailed at noon."),
        ("The ferry sailed. It was late.", "The ferry sailed. It was late."),
        ("No. The ferry that sailed at noon was", "No. The ferry that sailed at noon was"),
    ],
)
def test_an_article_that_runs_out_ends_on_a_sentence(text, expected):
    assert whole_sentences(text) == expected
