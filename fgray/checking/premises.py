"""The few sentences of an article that bear most on a claim."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fgray.retrieval.terms import STOP_WORDS
from fgray.retrieval.vectors import cosines

_WORD = re.compile(r"\w+")
_STOP_WORDS = frozenset([*STOP_WORDS, "s", "t", "a", "i", "say", "says", "said"])
_PARTICULAR = re.compile(r"\b(?:\d[\d,.]*|[A-Z]\w+(?: [A-Z]\w+)*)")
_STEM = 5  # letters


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def content_words(text: str) -> dict[str, str]:
    """By their stems."""
    return {
        w if w[0].isdigit() else w[:_STEM].removesuffix("s"): w for w in words(text) if w not in _STOP_WORDS
    }


def particulars(text: str) -> list[set[str]]:
    """The stems of each number, and of each name's last word. A lone capitalised word at the start is no name."""
    found = (each[0] for each in _PARTICULAR.finditer(text) if each.start() or not each[0].isalpha())
    stems = (list(content_words(each))[0 if each[0].isdigit() else -1 :] for each in found)
    return list(filter(None, map(set, stems)))


@dataclass(frozen=True)
class Claim:
    text: str
    vector: np.ndarray
    weights: dict[str, float]  # of its stems: how much each tells one event from another

    def weight_in(self, stems: set[str]) -> float:
        return sum(weight for stem, weight in self.weights.items() if stem in stems)


@dataclass(frozen=True)
class Article:
    id: str | None  # None for a row's own evidence
    sentences: Sequence[str]
    vectors: np.ndarray

    @cached_property
    def stems(self) -> list[set[str]]:
        return [set(content_words(sentence)) for sentence in self.sentences]

    @cached_property
    def all_stems(self) -> set[str]:
        return set().union(*self.stems)

    @cached_property
    def phrases(self) -> set[tuple[str, str]]:
        return {pair for sentence in self.sentences for pair in pairwise(words(sentence))}


@dataclass(frozen=True)
class Premise:
    article: Article
    sentences: list[str]  # in the article's order
    closeness: float  # the cosine of the claim and the nearest sentence
    covered: float  # the share of the claim's weight whose words are in the sentences
    # Of the claim, what is nowhere in the article:
    new_words: float  # as a share of its weight
    new_pairs: float  # as a share of its pairs of neighbouring words
    new_particulars: int  # names and numbers

    @property
    def fit(self) -> float:
        return self.closeness + self.covered

    @property
    def likeness(self) -> float:
        """Highest, of a claim's premises, for the one from the article that the claim was made of."""
        return 2 * self.closeness + self.covered / 2 - self.new_words - 1.5 * self.new_pairs


def premise(claim: Claim, article: Article, most_words: int) -> Premise:
    """Sentences are taken one by one, by their nearness and by the claim's words that they add."""
    near = cosines(article.vectors, claim.vector)
    weights = np.array(list(claim.weights.values())) / (sum(claim.weights.values()) or 1)
    shortlist = np.argsort(-near, kind="stable")[:200]
    has = np.array([[stem in article.stems[at] for stem in claim.weights] for at in shortlist], bool)
    merit, missing = near[shortlist] + has @ weights / 2, weights.copy()
    chosen: list[int] = []
    while len(chosen) < len(shortlist):
        best = int(np.argmax(merit + has @ missing))
        most_words -= len(words(article.sentences[shortlist[best]]))
        if chosen and most_words < 0:
            break
        chosen.append(shortlist[best])
        merit[best], missing[has[best]] = -np.inf, 0
    pairs = list(pairwise(words(claim.text)))
    return Premise(
        article,
        [article.sentences[at] for at in sorted(chosen)],
        closeness=float(near.max()),
        covered=float(weights.sum() - missing.sum()),
        new_words=1 - claim.weight_in(article.all_stems) / (sum(claim.weights.values()) or 1),
        new_pairs=sum(pair not in article.phrases for pair in pairs) / max(1, len(pairs)),
        new_particulars=sum(not stems <= article.all_stems for stems in particulars(claim.text)),
    )
