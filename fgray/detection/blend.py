"""The detector's parts, loaded from their files and joined into one score."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from fgray.core.storage import load_arrays
from fgray.detection.scorers import StateScorer, TailMass, tail_scores
from fgray.detection.settings import Blend
from fgray.generation.settings import Architecture
from fgray.generation.stored import EARLY_WEIGHTS, TOKENIZER
from fgray.generation.vocabulary import Vocabulary
from fgray.generation.weights import for_inference, loaded

STATE_WEIGHTS = "state.safetensors"
TAIL_BANDS = "tail-bands"


class BlendedScorer:
    def __init__(self, folder: Path, architecture: Architecture, blend: Blend) -> None:
        self.vocabulary = Vocabulary(folder / TOKENIZER, architecture)
        self._blend, start = blend, self.vocabulary.start
        if blend.state:
            self._state = for_inference(
                loaded(partial(StateScorer, architecture, start), folder / STATE_WEIGHTS)
            )
        if blend.tail:
            self._tail = for_inference(loaded(partial(TailMass, architecture, start), folder / EARLY_WEIGHTS))
            (self._bands,) = load_arrays(folder, [TAIL_BANDS])

    def parts(self, texts: Sequence[list[int]]) -> dict[str, list[np.ndarray]]:
        """Each part's weighted score for each token of each text."""
        parts = {}
        if self._blend.state:
            parts["state"] = [self._blend.state * row for row in self._state.read(texts)]
        if self._blend.tail:
            parts["tail"] = [
                self._blend.tail * tail_scores(row, self._bands) for row in self._tail.read(texts)
            ]
        return parts

    def __call__(self, texts: Sequence[list[int]]) -> list[np.ndarray]:
        return joined(self.parts(texts))


def joined(parts: dict[str, list[np.ndarray]]) -> list[np.ndarray]:
    return [np.sum(rows, axis=0) for rows in zip(*parts.values(), strict=True)]
