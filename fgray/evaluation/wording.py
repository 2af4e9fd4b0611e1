"""Measures of an article's words: against a reference, against itself, and against its facts."""

import re
from collections.abc import Sequence

import numpy as np
from sacrebleu import BLEU

from fgray.evaluation.intervals import Estimate, bootstrapped, mean

_ORDER = 4


def bleu(texts: Sequence[str], references: Sequence[str]) -> Estimate:
    """Corpus BLEU-4, from 0 to 100, with sacrebleu's defaults."""
    metric = BLEU(effective_order=True)  # only so that it counts single texts without a warning
    each = (
        metric.sentence_score(text, [reference]) for text, reference in zip(texts, references, strict=True)
    )
    counts = np.array([[*score.counts, *score.totals, score.sys_len, score.ref_len] for score in each])

    def corpus_score(drawn: np.ndarray) -> list[float]:
        *grams, length, wanted = (drawn @ counts).tolist()
        return [BLEU.compute_bleu(grams[:_ORDER], grams[_ORDER:], length, wanted, "exp").score]

    return bootstrapped(corpus_score, np.arange(len(texts)))[0]


def _grams(text: str) -> list[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return list(zip(*(words[start:] for start in range(_ORDER)), strict=False))


def repetition(texts: Sequence[str]) -> Estimate:
    """The share of runs of four words that came earlier in the same text."""
    grams = list(map(_grams, texts))
    return mean([len(each) - len(set(each)) for each in grams], list(map(len, grams)))


def copied(texts: Sequence[str], facts: Sequence[Sequence[str]]) -> Estimate:
    """The share of runs of four words that are in one of the text's facts."""
    grams, known = (
        list(map(_grams, texts)),
        [{gram for fact in its for gram in _grams(fact)} for its in facts],
    )
    found = [sum(gram in theirs for gram in own) for own, theirs in zip(grams, known, strict=True)]
    return mean(found, list(map(len, grams)))
