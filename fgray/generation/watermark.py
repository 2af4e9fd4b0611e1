"""A keyed watermark that leaves the distribution of the text as it was.

The key gives every token, after every three tokens of context, a number u between 0 and 1. Of several
independent draws for the next token, the sampler keeps the one with the highest u ** (1 / times drawn). Over
keys, that is again one fair draw. Marked text therefore has high numbers, and any other text uniform ones.
"""

import hashlib
import math
import secrets
import struct
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fgray.core.records import WatermarkTest

CONTEXT = 3
KEY_BYTES = 32


def write_key(path: Path) -> None:
    path.touch(mode=0o600)
    path.write_bytes(secrets.token_bytes(KEY_BYTES))


class Watermark:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def _number(self, gram: Sequence[int]) -> float:
        digest = hashlib.blake2b(struct.pack(f"<{len(gram)}I", *gram), key=self._key, digest_size=6).digest()
        return (int.from_bytes(digest) + 0.5) / 2**48

    def choose(self, written: Sequence[int], draws: Sequence[int], used: set[tuple[int, ...]]) -> int:
        """One of the draws. `used` gathers the text's contexts: marking one twice would favour loops."""
        context = tuple(written[-CONTEXT:])
        if len(context) < CONTEXT or context in used:
            return draws[0]
        used.add(context)
        counts = Counter(draws)
        return max(counts, key=lambda token: math.log(self._number((*context, token))) / counts[token])

    def test(self, tokens: Sequence[int]) -> "WatermarkTest":
        """How unlikely the tokens' numbers are in unmarked text. A repeat counts once, so the p-value is exact."""
        from scipy.special import gammaincc  # marking needs only the standard library

        from fgray.core.records import WatermarkTest

        grams = {tuple(tokens[at : at + CONTEXT + 1]) for at in range(len(tokens) - CONTEXT)}
        if not grams:
            return WatermarkTest(z=0, p_value=1)
        total = math.fsum(-math.log1p(-self._number(gram)) for gram in grams)  # Gamma(n, 1) if unmarked
        return WatermarkTest(
            z=(total - len(grams)) / math.sqrt(len(grams)), p_value=gammaincc(len(grams), total)
        )
