"""Figures with their 95% intervals."""

from collections.abc import Callable, Sequence

import numpy as np
from pydantic import BaseModel
from scipy.stats import binomtest

_RESAMPLES = 1000


class Estimate(BaseModel):
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def share(flags: np.ndarray) -> Estimate | None:
    """With Wilson's interval, which unlike a bootstrap's is not empty when nothing is flagged."""
    if not len(flags):
        return None
    low, high = binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson")
    return Estimate(value=flags.mean(), low=low, high=high)


def bootstrapped(figures: Callable[[np.ndarray], Sequence[float]], groups: np.ndarray) -> list[Estimate]:
    """`figures` takes how many times each row is drawn, and may give NaN. The rows of a group are drawn together."""
    distinct, numbers = np.unique(groups, return_inverse=True)
    stream, count = np.random.default_rng(0), len(distinct)
    draws = (np.bincount(stream.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
    with np.errstate(invalid="ignore", divide="ignore"):
        lows, highs = np.nanquantile([figures(drawn[numbers]) for drawn in draws], [0.025, 0.975], axis=0)
    values = figures(np.ones(len(groups), int))
    return [Estimate(value=v, low=low, high=high) for v, low, high in zip(values, lows, highs, strict=True)]


def mean(values: Sequence[float] | np.ndarray, counts: Sequence[int] | np.ndarray | None = None) -> Estimate:
    """The sum of the values over the sum of their counts, which are 1 unless given."""
    tops, bottoms = np.asarray(values, float), np.ones(len(values)) if counts is None else np.asarray(counts)
    return bootstrapped(lambda drawn: [drawn @ tops / max(drawn @ bottoms, 1)], np.arange(len(tops)))[0]
