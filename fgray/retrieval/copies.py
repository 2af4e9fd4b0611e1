"""Whether an article is a copy of another: the same text, or a cut or lightly edited version of it."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from fgray.retrieval.terms import MIXER, terms

_PHRASE = 4  # words
_SHARED = 0.5  # of the shorter text's phrases


def copies(text: str, articles: Sequence[str]) -> np.ndarray:
    """For each article, whether it and the text share half the four-word phrases of the shorter one."""
    return _containments(*terms([text, *articles])) >= _SHARED


@njit(cache=True, nogil=True)
def _containments(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    own = words[: offsets[1]]
    containments = np.zeros(len(offsets) - 2)
    own_phrases = _phrases(own)
    for i in range(len(containments)):
        other = words[offsets[i + 1] : offsets[i + 2]]
        if min(len(own), len(other)) >= _PHRASE:
            other_phrases = _phrases(other)
            containments[i] = len(own_phrases & other_phrases) / min(len(own_phrases), len(other_phrases))
        else:  # a name or a slogan is found in many articles that are no copy of it
            containments[i] = np.array_equal(own, other)
    return containments


@njit(cache=True, nogil=True)
def _phrases(words: np.ndarray) -> set[np.uint64]:
    hashes = np.zeros(max(0, len(words) - _PHRASE + 1), np.uint64)
    for shift in range(_PHRASE):
        hashes = ((hashes ^ (hashes >> np.uint64(32))) ^ words[shift : shift + len(hashes)]) * MIXER
    return set(hashes >> np.uint64(16))
