"""Passages as hashed n-grams. Names and numbers are masked, since they tell the topic and not the author."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse
from xxhash import xxh3_64_intdigest

BITS = 17
WIDTH = 2**BITS

_TOKEN = re.compile(r"[A-Za-z]+(?:'[a-z]+)?|\d+|[^\w\s]")
_COMMON = frozenset(
    """a about according additionally after against all also although amid among an and another any are around
    as at back be because been before being between both but by can could despite did do does down during each
    even first for from further furthermore get had has have he her here him his how however i if in including
    into is it it's its just last like made make many may me meanwhile more moreover most mr much must my new no
    not now of off on once one only or other our out over people said say says several she should since so some
    still such than that the their them then there these they this those though through time to told two under
    until up us very was we were what when where whether which while who will with without would year years yet
    you your""".split()  # noqa: SIM905
)
_ENDINGS = ("ing", "ed", "ly", "tion", "ment", "ity", "al", "ive", "ous", "s")
_MIX = np.uint64(0x9E3779B97F4A7C15)


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode())


@lru_cache(2**17)
def _views(token: str) -> tuple[int, int, tuple[int, ...]]:
    """The hashes of a token as a word, as a shape such as "-ing", and as runs of four letters."""
    word = shape = token.lower()
    if word not in _COMMON and token[0].isalnum():
        if not token[0].islower():
            word = shape = "0" if token[0].isdigit() else "Name"
        else:
            shape = next((f"-{end}" for end in _ENDINGS if word.endswith(end)), "w" * min(len(word) // 3, 3))
    padded = f" {word} "
    runs = [] if word == shape else [_hash("runs " + padded[at : at + 4]) for at in range(len(padded) - 3)]
    return _hash(word), _hash("shape " + shape), tuple(runs)


def _grams(hashes: np.ndarray, longest: int) -> np.ndarray:
    grams = [hashes]
    for size in range(1, longest):
        grams.append(grams[-1][:-1] * _MIX + hashes[size:])
    return np.concatenate(grams)


def ngram_features(passages: Sequence[str]) -> sparse.csr_matrix:
    """[passages, WIDTH]: which 1- and 2-grams of words, 1- to 3-grams of shapes and runs of letters occur."""
    columns, values = [], []
    for passage in passages:
        words, shapes, runs = zip(*map(_views, _TOKEN.findall(passage) or ["."]), strict=True)
        blocks = (
            _grams(np.array(words, np.uint64), 2),
            _grams(np.array(shapes, np.uint64), 3),
            np.array([run for each in runs for run in each], np.uint64),
        )
        present = [np.unique(block * _MIX >> np.uint64(64 - BITS)) for block in blocks]
        columns.append(np.concatenate(present))
        values.append(np.concatenate([np.full(len(each), max(1, len(each)) ** -0.5) for each in present]))
    rows = np.cumsum([0, *map(len, columns)])
    return sparse.csr_matrix(
        (np.concatenate(values), np.concatenate(columns).astype(np.int32), rows), (len(passages), WIDTH)
    )
