"""From a score to a p-value, by its rank among the scores of human texts of the same length."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

import numpy as np

from fgray.core.errors import FgrayError
from fgray.core.progress import tracked_batches
from fgray.corpus.sentences import first_words
from fgray.detection.prose import FEWEST_WORDS, word_count
from fgray.detection.scorer import Scorer, read

_TIE = 1e-5  # scores as close as this are equal, and a tie counts against an accusation
LENGTHS = (FEWEST_WORDS, 100, 200, 400, 800)  # words
_NEAR = 0.8  # a text with this share of a length's words reaches it


@dataclass(frozen=True)
class Calibration:
    scores: np.ndarray  # [lengths, texts]: of each text, cut to each length
    words: np.ndarray  # [texts]

    @classmethod
    def fit(cls, scorer: Scorer, humans: Sequence[str], longest: int) -> "Calibration":
        lengths = [length for length in LENGTHS if length <= longest]
        scores = [
            reading.score
            for batch in tracked_batches("Calibrating", humans, 16)
            for reading in read(scorer, [first_words(text, length) for text in batch for length in lengths])
        ]
        table = np.array(scores, np.float32).reshape(len(humans), -1).T.copy()
        return cls(table, np.array([word_count(text) for text in humans], np.float32))

    @property
    def texts(self) -> int:
        return len(self.words)

    def p_value(self, score: float, words: int) -> float:
        """Conformal: the chance that a human text like the calibration's, and so long, scores at least as high."""
        rows = range(len(self.scores))
        place = float(np.interp(math.log(words), np.log(LENGTHS[: len(rows)]), rows))
        below, above = (self._rank(score, row) for row in (math.floor(place), math.ceil(place)))
        return below * (above / below) ** (place % 1)

    def _rank(self, score: float, row: int) -> float:
        """Among the texts that reach the length. Above all of those, the shorter texts refine the p-value.

        Their scores spread more, so that errs towards `human`.
        """
        as_high, reach = self.scores[row] >= score - _TIE, self.words >= _NEAR * LENGTHS[row]
        among_all = (1 + int(as_high.sum())) / (1 + self.texts)
        higher, rivals = int((as_high & reach).sum()), int(reach.sum())
        return (1 + higher) / (1 + rivals) if higher else min(1 / (1 + rivals), among_all)


def lowest_fpr(texts: int, scorers: int) -> float:
    """The smallest rate at which each scorer can flag a text, rounded up to two digits."""
    return float(Context(prec=2, rounding=ROUND_CEILING).divide(scorers, texts + 1))


def check_fpr(fpr: float, texts: int, scorers: int) -> None:
    if not 0 < fpr < 1:
        raise FgrayError(f"A false-positive rate lies between 0 and 1, and {fpr:g} does not.")
    if fpr < scorers / (texts + 1):
        raise FgrayError(
            f"{texts:,} human texts are too few to calibrate a false-positive rate of {fpr:g}. Ask for --fpr "
            f"{lowest_fpr(texts, scorers):g} or more, or calibrate on {math.ceil(scorers / fpr) - 1:,} texts."
        )
