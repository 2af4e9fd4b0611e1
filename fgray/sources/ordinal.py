"""From a source's score to the probabilities of its ratings, which are in order: low, mixed, high."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

_BALANCES = (0, 0.5, 1)  # powers of the classes' rarity, by which they may be weighted


class Ordinal(NamedTuple):
    """Proportional odds. The mean score of n articles counts n / (n + patience), so that a few say little."""

    slope: float
    patience: float
    first_cut: float
    second_cut: float

    def __call__(self, scores: np.ndarray, articles: np.ndarray | int) -> np.ndarray:
        """[sources, 3]."""
        level = self.slope * scores * articles / (articles + self.patience)
        up_to = expit(np.array([self.first_cut, self.second_cut]) - level[:, None])
        return np.diff(up_to, prepend=0, append=1)


def median_rating(probabilities: np.ndarray) -> np.ndarray:
    """The rating with the least expected absolute error."""
    return (probabilities.cumsum(-1)[..., :2] < 0.5).sum(-1)


def macro_f1(labels: np.ndarray, ratings: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Over the ratings that are right or given at least once."""
    counts = np.bincount(3 * labels + ratings, weights, 9).reshape(3, 3)
    both = counts.sum(0) + counts.sum(1)
    return float(np.mean(2 * counts.diagonal()[both > 0] / both[both > 0]))


def fit_ordinal(scores: np.ndarray, articles: np.ndarray, labels: np.ndarray) -> Ordinal:
    """On scores from fits that left each source out. The classes are weighted as suits macro-F1 and MAE together."""
    rarity = len(labels) / np.bincount(labels)[labels]

    def merit(ordinal: Ordinal) -> float:
        ratings = median_rating(ordinal(scores, articles))
        return macro_f1(labels, ratings) - np.abs(ratings - labels).mean()

    return max((_fitted(scores, articles, labels, rarity**power) for power in _BALANCES), key=merit)


def _fitted(scores: np.ndarray, articles: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Ordinal:
    def ordinal(free: np.ndarray) -> Ordinal:
        slope, patience, gap = np.exp(free[:3])
        return Ordinal(4 * slope, patience, free[3], free[3] + 2 * gap)

    def loss(free: np.ndarray) -> float:
        right = ordinal(free)(scores, articles)[np.arange(len(labels)), labels]
        return -weights @ np.log(right + 1e-12) / weights.mean() + free @ (
            free / [2, 2, 2, 50]
        )  # a weak prior

    return ordinal(minimize(loss, np.zeros(4)).x)
