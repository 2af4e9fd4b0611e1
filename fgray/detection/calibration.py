"""From a score to a p-value, by its rank among the scores of human texts of the same length."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

import numpy as np

from fgray.core.errors import FgrayError

_TIE = 1e-5  # scores as close as this are equal, and a tie counts against an accusation


@dataclass(frozen=True)
class Calibration:
    """A score is a mean over tokens, so a human text gives one for every length up to its own."""

    scores: np.ndarray  # [texts, window]: the score of each text's first 1, 2, ... tokens

    @classmethod
    def fit(cls, token_scores: Sequence[np.ndarray], window: int) -> "Calibration":
        """A text shorter than the window stands for longer ones with its whole score, which varies more."""
        means = [row[:window].cumsum() / np.arange(1, len(row[:window]) + 1) for row in token_scores]
        return cls(
            np.stack([np.pad(row, (0, window - len(row)), "edge") for row in means]).astype(np.float32)
        )

    @property
    def window(self) -> int:
        return self.scores.shape[1]

    @property
    def lowest_fpr(self) -> float:
        """The smallest p-value that there can be, rounded up to two digits."""
        return float(Context(prec=2, rounding=ROUND_CEILING).divide(1, len(self.scores) + 1))

    def p_value(self, token_scores: np.ndarray) -> float:
        """Conformal: the chance that a human text like the calibration's scores at least as high."""
        human = self.scores[:, min(len(token_scores), self.window) - 1]
        return (1 + int((human >= token_scores.mean() - _TIE).sum())) / (1 + len(human))

    def check(self, fpr: float) -> None:
        if not 0 < fpr < 1:
            raise FgrayError(f"A false-positive rate lies between 0 and 1, and {fpr:g} does not.")
        if fpr < 1 / (len(self.scores) + 1):
            raise FgrayError(
                f"This detector was calibrated on {len(self.scores)} human texts, too few for a false-positive "
                f"rate of {fpr:g}. Ask for {self.lowest_fpr:g} or more, or train it on a larger corpus."
            )
