import hashlib
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats
from transformers import TopPLogitsWarper

from fgray.generation.decoding import Writer
from fgray.generation.endings import settled, whole_sentences
from fgray.generation.nucleus import nucleus_draws
from fgray.generation.sampler import Draft, writing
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
    sampling = Sampling(temperature=1, top_p=0.9, tokens=80)
    list(writing(drafts, Writer(model, quick=False), vocabulary, sampling, watermark))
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


def test_a_streamed_sentence_is_never_taken_back(sample):
    text = sample[0]["article"] + ' It cost 3.5 million, said Dr. Quill. "Too much." and so on'
    sent = [settled(text[:end]) for end in range(len(text) + 1)]
    assert len(set(sent)) > 5
    assert all(later.startswith(earlier) for earlier, later in pairwise([*sent, whole_sentences(text)]))


def test_an_article_ends_by_itself_only_after_a_sentence(model, vocabulary, sources):
    writer, (stop,), (word,) = Writer(model, quick=False), vocabulary.encode("."), vocabulary.encode(" the")
    eager = torch.full((2000,), -1e4).index_put_(
        [torch.tensor([vocabulary.end, word, stop])], torch.tensor([9.0, 2, 0])
    )
    writer.head = lambda states: eager.repeat(len(states), 1)
    drafts = [Draft(sources[1], 200, np.random.default_rng(seed)) for seed in range(8)]
    list(writing(drafts, writer, vocabulary, Sampling(temperature=1, top_p=0.99, tokens=200), None))
    assert {tuple(draft.tokens[-2:]) for draft in drafts} == {(stop, vocabulary.end)}
    assert min(len(draft.tokens) for draft in drafts) > 64


def test_the_watermarks_numbers_are_the_same_on_any_machine():
    """They come from BLAKE2 and not from a device's random numbers."""
    digest = hashlib.blake2b(np.array([1, 2, 3, 4], "<u4").tobytes(), key=KEY, digest_size=6).hexdigest()
    assert Watermark(KEY).test([1, 2, 3, 4]).p_value == pytest.approx(1 - int(digest, 16) / 2**48)


def test_the_gpu_benchmark_needs_only_transformers():
    script = (
        "import runpy, sys; sys.modules.update(dict.fromkeys(['pydantic', 'numba', 'ray', 'ctranslate2'])); "
        "runpy.run_module('benchmarks.generation.cuda')"
    )
    small = ["--blocks", "1", "--heads", "1", "--batches", "2", "--rounds", "1"]
    output = subprocess.check_output(
        [sys.executable, "-c", script, *small], cwd=Path(__file__).parents[2], text=True
    )
    assert "new tokens/s; fgray is" in output
