"""Text to terms, straight from Arrow's UTF-8 buffer.

A term is a lower-cased run of two or more word characters, as in scikit-learn. It is known by a 64-bit hash,
so that shards and claims agree on it without sharing a vocabulary.
"""

import sys
from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numba import njit

Texts: TypeAlias = Sequence[str] | pa.Array | pa.ChunkedArray

# Function words only: the usual lists also drop "fire", "bill" and "system", which matter in news.
STOP_WORDS = """
about above across after again against all almost along already also although always am among an and another
any anyone anything are aren around as at be became because become been before behind being below between
beyond both but by can cannot could couldn did didn do does doesn doing don done down during each either
else enough even ever every everyone everything few for from further get go had hadn has hasn have haven
having he her here hers herself him himself his how however if in into is isn it its itself just last least
less ll made many may me might more most much must my myself neither never next no none nor not nothing now
of off often on once one only onto or other others our ours ourselves out over own per perhaps rather re
same several she should shouldn since so some someone something still such than that the their theirs them
themselves then there these they this those though through thus to together too toward towards under until
up upon us ve very via was wasn we well were weren what whatever when where whether which while who whom
whose why will with within without would wouldn yet you your yours yourself
""".split()  # noqa: SIM905

MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with well-spread bits: 2**64 over the golden ratio


def terms(texts: Texts) -> tuple[np.ndarray, np.ndarray]:
    """All the texts' terms in order, and offsets: text i has `hashes[offsets[i]:offsets[i + 1]]`."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    array = (
        texts.cast(pa.large_string()) if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())
    )
    _, ends, data = array.buffers()
    bounds = np.frombuffer(ends, np.int64)[array.offset : array.offset + len(array) + 1]
    utf8 = np.frombuffer(data or b"", np.uint8)
    bounds.flags.writeable = utf8.flags.writeable = False  # one compiled form, wherever the text came from
    return _scan(utf8, bounds, _folding())


@cache
def _folding() -> np.ndarray:
    """For each code point, its lower case if it is a word character, else 0."""
    points = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    characters = points.view("U1")
    table = points * (np.strings.isalnum(characters) | (characters == "_"))
    capitals = np.flatnonzero(np.strings.istitle(characters) & (table > 0))
    table[capitals] = [ord(chr(point).lower()[0]) for point in capitals]
    return table


@njit(cache=True, nogil=True)
def _scan(utf8: np.ndarray, bounds: np.ndarray, folding: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hashes = np.empty((bounds[-1] - bounds[0]) // 2 + 1, np.uint64)
    offsets = np.zeros(len(bounds), np.int64)
    one, found = np.uint64(1), np.uint64(0)  # unsigned indices spare numba's checks for negative ones
    for row in range(len(bounds) - 1):
        at, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        state = length = np.uint64(0)
        while at < end:
            point = np.uint32(utf8[at])
            at += one
            if point >= 0xC0:
                more = 1 if point < 0xE0 else 2 if point < 0xF0 else 3
                point = np.uint32(point & (0x3F >> more))
                for _ in range(more):
                    point = np.uint32((point << 6) | (utf8[at] & 0x3F))
                    at += one
            # Where a word ends cannot be predicted, so this part has no branches.
            letter = np.uint64(folding[point])
            inside = np.uint64(letter != 0)
            hashes[found] = state
            found += np.uint64(length > one) & (inside ^ one)
            state = (state ^ (state >> np.uint64(32)) ^ letter) * (MIXER * inside)
            length = (length + one) * inside
        hashes[found] = state
        found += np.uint64(length > one)
        offsets[row + 1] = found
    return hashes[:found], offsets
