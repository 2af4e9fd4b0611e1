"""The running top k of a batch of claims."""

from typing import NamedTuple

import numpy as np
from numba import njit


class Hits(NamedTuple):
    """[claims, k], best first. Where there are fewer than k, the rest are -1."""

    numbers: np.ndarray
    scores: np.ndarray


def no_hits(claims: int, k: int, floor: float) -> Hits:
    """Only scores above the floor can enter."""
    return Hits(np.full((claims, k), -1), np.full((claims, k), floor, np.float32))


@njit(cache=True, nogil=True)
def offer(number: int, score: np.float32, numbers: np.ndarray, scores: np.ndarray, ranks: np.ndarray) -> None:
    """Insert an article into a sorted top k, if it belongs there."""
    at = len(scores)
    while at and (
        score > scores[at - 1] or (score == scores[at - 1] and ranks[number] < ranks[numbers[at - 1]])
    ):
        if at < len(scores):
            numbers[at], scores[at] = numbers[at - 1], scores[at - 1]
        at -= 1
    if at < len(scores):
        numbers[at], scores[at] = number, score
