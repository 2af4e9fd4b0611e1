"""Texts as the tokens of a pretrained model, in runs that fit its window."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from fgray.core.errors import FgrayError
from fgray.core.storage import intact


def read_tokenizer(path: Path) -> Tokenizer:
    """With it, "[SEP]" in a user's text stays text."""
    with intact(path):
        tokenizer = Tokenizer.from_buffer(path.read_bytes())
    tokenizer.encode_special_tokens = True
    return tokenizer


def load_tokenizer(folder: Path, tokens: int) -> Tokenizer:
    """It does not pad, and what lies beyond `tokens` overflows."""
    if not (folder / "tokenizer.json").is_file():
        raise FgrayError(f"{folder} has no tokenizer.json. Name a model that has one.")
    tokenizer = read_tokenizer(folder / "tokenizer.json")
    tokenizer.no_padding()
    tokenizer.enable_truncation(tokens)
    return tokenizer


@dataclass(frozen=True)
class Runs:
    ids: list[list[int]]
    firsts: np.ndarray  # each text's first run

    @classmethod
    def of(cls, tokenizer: Tokenizer, texts: Sequence[str]) -> "Runs":
        encodings = [[first, *first.overflowing] for first in tokenizer.encode_batch_fast(list(texts))]
        return cls([run.ids for runs in encodings for run in runs], np.cumsum([0, *map(len, encodings)])[:-1])

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """From values for each run to each text's mean, weighted by tokens."""
        tokens = np.array([len(run) for run in self.ids], np.float32)
        return (np.add.reduceat(values.T * tokens, self.firsts, -1) / np.add.reduceat(tokens, self.firsts)).T
