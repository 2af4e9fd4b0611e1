"""When a premise is read, and what the NLI model's logits must be for a verdict.

An NLI model takes a report of another event for a contradiction, and now and then for support. So it reads only
premises that are near the claim, and may refute only with one that lacks one name or number at most.
The constants were chosen on the tuning halves in benchmarks/checking.
"""

from typing import NamedTuple

import numpy as np

from fgray.checking.premises import Article, Premise


class Logits(NamedTuple):
    entailment: float
    neutral: float
    contradiction: float


def _odds(found: Premise, logits: Logits, leniency: float, most_new_words: float, shift: float = 0) -> float:
    """Of support. `leniency` is taken off neutral, which the model gives for a mere pronoun or misspelling."""
    against = np.logaddexp(
        logits.neutral + 4 * found.new_words - leniency, logits.contradiction + 3 * found.new_pairs - 1
    )
    return min(logits.entailment - against + shift, 12 * (most_new_words - found.new_words))


class Given(NamedTuple):
    """For evidence that came with the claim."""

    fit_to_read: float
    fit_to_refute: float
    leniency: float
    words: int = 150  # of a premise, at most

    def reads(self, found: Premise) -> bool:
        return found.fit >= self.fit_to_read

    def support(self, found: Premise, logits: Logits) -> float:
        return _odds(found, logits, self.leniency, most_new_words=1)

    def refutes(self, found: Premise, logits: Logits) -> bool:
        same_event = found.fit >= self.fit_to_refute and found.new_particulars <= 1
        return same_event and logits.contradiction > logits.neutral - 2


class Indexed:
    """An index offers the nearest of many articles, which is near by chance too, so these are the stricter."""

    words = 80

    def reads(self, found: Premise) -> bool:
        return found.fit >= 0.85 and found.likeness >= -0.3

    def support(self, found: Premise, logits: Logits) -> float:
        shift = 5.2 - 8 * found.new_pairs - 4 * found.new_particulars
        return _odds(found, logits, leniency=2.5, most_new_words=0.45, shift=shift)

    def refutes(self, found: Premise, logits: Logits) -> bool:
        """Where no name or number differs, a contradiction is mostly a like event unless the wording is close."""
        likeness, margin = (0, -2) if found.new_particulars else (1, 2)
        same_event = found.likeness >= likeness and found.new_particulars <= 1
        return same_event and logits.contradiction > logits.neutral + margin


# One sentence is less often near a claim by chance than the nearest of many, and seldom names its subject.
_SENTENCE, _ARTICLE, _INDEXED = Given(0.25, 0.45, leniency=7), Given(0.4, 0.7, leniency=6), Indexed()


def rules_for(article: Article) -> Given | Indexed:
    if article.id is not None:
        return _INDEXED
    return _SENTENCE if len(article.sentences) == 1 else _ARTICLE
