"""Claims, facts and articles as tokens."""

from collections.abc import Sequence
from pathlib import Path

from fgray.core.tokens import read_tokenizer
from fgray.corpus.sentences import first_words
from fgray.generation.settings import ARTICLE_TOKENS, CLAIM_TOKENS, FACT_TOKENS, ModelSettings


class Vocabulary:
    """A user's `<|endoftext|>` is spelt out like any text. A user's `[Fact]` cannot pass for the marker, which
    begins with a line break: claims and facts are put on one line."""

    def __init__(self, path: Path, settings: ModelSettings) -> None:
        self._settings = settings
        self._tokenizer = read_tokenizer(path)
        self.end = self._tokenizer.get_vocab()["<|endoftext|>"]
        (self.start,) = self.encode("\n")  # the decoder's input before an article's first token

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens))

    def ends_sentence(self, tokens: Sequence[int]) -> bool:
        return self.decode(tokens[-3:]).rstrip().rstrip("\"')\u201d\u2019").endswith((".", "!", "?"))

    def claim(self, claim: str) -> list[int]:
        return self._line(first_words(claim, self._settings.claim_words), CLAIM_TOKENS)

    def source(self, claim: str, facts: Sequence[str] = ()) -> list[int]:
        """`[Claim] claim [Fact] facts`, each part on its own line."""
        tokens = self.encode("[Claim]") + self.claim(claim)
        if facts:
            tokens += self.encode("\n[Fact]") + self._line(" ".join(facts), FACT_TOKENS)
        return [*tokens, self.start]

    def article(self, text: str) -> list[int]:
        """What the decoder learns to write. Only an article that was not cut has the end token."""
        kept = first_words(text, self._settings.article_words)
        return (self.encode(kept) + [self.end] * (kept == text.strip()))[:ARTICLE_TOKENS]

    def _line(self, text: str, limit: int) -> list[int]:
        return self.encode(" " + " ".join(text.split()))[:limit]
