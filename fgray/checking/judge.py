"""From claims and the articles that may bear on them to verdicts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fgray.checking.premises import Article, Claim, Premise, premise
from fgray.checking.rules import Logits, rules_for
from fgray.classifier.model import Classifier
from fgray.core.errors import FgrayError
from fgray.core.records import Support

_LABELS = ("entailment", "neutral", "contradiction")
_TRIES = 2  # articles for a claim


class Finding(NamedTuple):
    verdict: Support
    support: float
    premise: Premise | None


NOTHING = Finding("not_enough", 0.0, None)


def _finding(found: Premise, logits: Logits) -> Finding:
    rules = rules_for(found.article)
    if (support := float(expit(rules.support(found, logits) / 2))) > 0.5:
        return Finding("supported", support, found)
    refuted = logits.contradiction > logits.entailment and rules.refutes(found, logits)
    return Finding("refuted" if refuted else "not_enough", support, found)


def _premises(claim: Claim, articles: Sequence[Article]) -> list[Premise]:
    """Those worth reading, the best first."""
    found = (premise(claim, article, rules_for(article).words) for article in articles)
    near = [each for each in found if rules_for(each.article).reads(each)]
    return sorted(near, key=lambda each: -each.likeness)[:_TRIES]


class Judge:
    def __init__(self, name: str) -> None:
        self._classifier = Classifier(name, 512)
        if sorted(self._classifier.labels) != sorted(_LABELS):
            raise FgrayError(f"{name} is not an NLI model. Name one whose labels are {', '.join(_LABELS)}.")
        self._order = [self._classifier.labels.index(label) for label in _LABELS]

    def _logits(self, pairs: Sequence[tuple[Premise, Claim]]) -> np.ndarray:
        return self._classifier.cut([(" ".join(p.sentences), claim.text) for p, claim in pairs])[
            :, self._order
        ]

    def __call__(self, claims: Sequence[tuple[Claim, Sequence[Article]]]) -> list[Finding]:
        """A claim that its best premise does not support is tried on the next, which can only support it."""
        findings = [NOTHING] * len(claims)
        waiting = [_premises(claim, articles) for claim, articles in claims]
        for turn in range(_TRIES):
            rows = [
                row for row, its in enumerate(waiting) if its[turn:] and findings[row].verdict != "supported"
            ]
            logits = self._logits([(waiting[row][turn], claims[row][0]) for row in rows])
            for row, its_logits in zip(rows, logits, strict=True):
                found = _finding(waiting[row][turn], Logits(*its_logits))
                if not turn or found.verdict == "supported":
                    findings[row] = found
        return findings
