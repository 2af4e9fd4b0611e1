"""From claims and the articles that may bear on them to verdicts.

An NLI model takes a report of another event for a contradiction, and now and then for support. So it reads only
premises that are near the claim, and may refute only with one that differs in one name or number at most.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fgray.checking.evidence import Lead
from fgray.checking.premises import Claim, Premise, premise
from fgray.classifier.model import Classifier
from fgray.core.errors import FgrayError
from fgray.core.records import Support

_LABELS = ("entailment", "neutral", "contradiction")
_TRIES = 2  # articles for a claim


class _Rules(NamedTuple):
    words: int  # of a premise, at most
    fit_to_read: float
    fit_to_refute: float
    leniency: float  # taken off the logit of neutral, which the model gives for a mere pronoun or misspelling
    most_new_words: float  # of a claim that is supported
    new_particular: float  # what each takes off the logit of support
    margin: float  # of contradiction over neutral, to refute


# An index offers the nearest of many articles, which is near by chance too, so its rules are the stricter.
_GIVEN = _Rules(150, 0.4, 0.7, leniency=6, most_new_words=1, new_particular=0, margin=-2)
_INDEXED = _Rules(80, 0.85, 1.05, leniency=2.5, most_new_words=1 / 3, new_particular=4, margin=2)
_TIE_TO_READ, _TIE_TO_REFUTE = 1.0, 1.3


class Finding(NamedTuple):
    verdict: Support
    support: float
    premise: Premise | None


NOTHING = Finding("not_enough", 0.0, None)


class Reading(NamedTuple):
    premise: Premise
    tie: float | None

    def finding(self, entailment: float, neutral: float, contradiction: float) -> Finding:
        """From the model's logits. The weights were chosen on the tuning halves in benchmarks/checking."""
        found, rules = self.premise, _rules(self.tie)
        against = np.logaddexp(
            neutral + 4 * found.new_words - rules.leniency, contradiction + 3 * found.new_pairs - 1
        )
        logit = entailment - against - rules.new_particular * found.new_particulars
        support = float(expit(min(logit, 12 * (rules.most_new_words - found.new_words)) / 2))
        if support > 0.5:
            return Finding("supported", support, found)
        same_event = (
            found.fit >= rules.fit_to_refute
            and found.new_particulars <= 1
            and (self.tie is None or self.tie >= _TIE_TO_REFUTE)
        )
        refuted = same_event and contradiction > max(entailment, neutral + rules.margin)
        return Finding("refuted" if refuted else "not_enough", support, found)


def _rules(tie: float | None) -> _Rules:
    return _GIVEN if tie is None else _INDEXED


def _readings(claim: Claim, leads: Sequence[Lead]) -> list[Reading]:
    """The premises worth reading, the best first."""
    found = [
        Reading(premise(claim, article, _rules(tie).words), tie)
        for article, tie in leads
        if tie is None or tie >= _TIE_TO_READ
    ]
    near = [each for each in found if each.premise.fit >= _rules(each.tie).fit_to_read]
    return sorted(near, key=lambda each: -each.premise.fit)[:_TRIES]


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

    def __call__(self, claims: Sequence[tuple[Claim, Sequence[Lead]]]) -> list[Finding]:
        """A claim that its best premise does not support is tried on the next, which can only support it."""
        findings = [NOTHING] * len(claims)
        waiting = [_readings(claim, leads) for claim, leads in claims]
        for turn in range(_TRIES):
            rows = [
                row for row, its in enumerate(waiting) if its[turn:] and findings[row].verdict != "supported"
            ]
            logits = self._logits([(waiting[row][turn].premise, claims[row][0]) for row in rows])
            for row, its_logits in zip(rows, logits, strict=True):
                found = waiting[row][turn].finding(*its_logits)
                if not turn or found.verdict == "supported":
                    findings[row] = found
        return findings
