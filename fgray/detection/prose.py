"""A text as the detector reads it: the same for training and for use, and free of what is not authorship."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

FEWEST_WORDS = 25

_CYRILLIC = (
    "\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0458\u0455"
    "\u0410\u0412\u0415\u041a\u041c\u041d\u041e\u0420\u0421\u0422\u0425\u0406\u0408\u0405"
)
_GREEK = "\u03bf\u03bd\u0391\u0392\u0395\u0396\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a5\u03a7"
_PLAIN = (
    str.maketrans(_CYRILLIC + _GREEK, "aeopcyxijsABEKMHOPCTXIJS" + "ovABEZHIKMNOPTYX")
    | str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013", "''\"\"---")
    | str.maketrans({"\u2014": " -- "})
)
_FUNCTION_WORDS = frozenset(
    {"the", "and", "of", "to", "that", "with", "for", "is", "are", "was", "were", "has", "have", "had", "be"}
    | {
        "it",
        "he",
        "she",
        "they",
        "you",
        "his",
        "her",
        "their",
        "this",
        "from",
        "by",
        "at",
        "not",
        "but",
        "said",
    }
)


@dataclass(frozen=True)
class Prose:
    text: str  # on one line, with plain letters and punctuation
    _starts: list[int]  # of each word in `text`
    _origins: list[tuple[int, int]]  # each word's place in the original

    @classmethod
    def of(cls, original: str) -> "Prose":
        found = [(plain, word.span()) for word in re.finditer(r"\S+", original) if (plain := _plain(word[0]))]
        words = [word for word, _ in found]
        starts = list(accumulate((len(word) + 1 for word in words), initial=0))[:-1]
        return cls(" ".join(words), starts, [span for _, span in found])

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """The span of the original that holds the words in `text[start:end]`."""
        start += self.text[start] == " "
        first, last = bisect_right(self._starts, start) - 1, bisect_right(self._starts, end - 1) - 1
        return self._origins[first][0], self._origins[last][1]

    def unreadable(self) -> str | None:
        """Why the detector cannot judge this text, if it cannot."""
        words = self.text.lower().split()
        if len(words) < FEWEST_WORDS:
            return f"too short: {len(words)} words, where {FEWEST_WORDS} are needed"
        if sum(map(str.isalpha, self.text)) < 0.6 * sum(map(len, words)):
            return "not prose: too much of it is numbers or symbols"
        if sum(word.strip(".,;:!?\"'()") in _FUNCTION_WORDS for word in words) < 0.08 * len(words):
            return "not English prose: it has too few common English words"
        return None


def _plain(word: str) -> str:
    if not (word.isascii() and word.isprintable()):
        word = "".join(letter for letter in word if unicodedata.category(letter) not in ("Cf", "Cc", "Cs"))
        word = unicodedata.normalize("NFKC", word).translate(_PLAIN)
    return " ".join(word.replace("--", " -- ").split()) if "--" in word or " " in word else word
