"""What every kind of detector is: a scorer of passages, with a way to train it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from fgray.detection.options import Kind
from fgray.detection.prose import windows, word_count

if TYPE_CHECKING:
    from fgray.core.task import Task
    from fgray.detection.examples import Example
    from fgray.generation.stored import StoredModel

_CLASSES = {
    "blend": "linear.Blend",
    "ngram": "linear.Ngram",
    "roberta": "roberta.Roberta",
    "curvature": "curvature.Curvature",
    "factgen": "factgen.FactGenScorer",
}


@dataclass(frozen=True)
class Training:
    passages: "list[Example]"
    folder: Path  # for the scorer's files
    scratch: Path
    seed: int
    generator: "StoredModel | None"
    fit: "Callable[[Task], object]"  # runs the shared training loop


class Scorer(Protocol):
    learns: ClassVar[bool]  # from machine text

    def __init__(self, folder: Path, settings: Any) -> None: ...

    @classmethod
    def train(cls, training: Training, settings: Any) -> None:
        """Write the files from which the scorer is built."""

    def __call__(self, passages: Sequence[str]) -> np.ndarray:
        """A score for each normalised passage. Higher means machine."""


def scorer_class(kind: Kind) -> type[Scorer]:
    """Imported on demand, since the default kind needs no torch."""
    module, name = _CLASSES[kind].split(".")
    return getattr(import_module(f"fgray.detection.kinds.{module}"), name)


class Reading(NamedTuple):
    """A text, window by window."""

    spans: list[tuple[int, int]]
    words: np.ndarray
    scores: np.ndarray

    @property
    def score(self) -> float:
        return float(np.average(self.scores, weights=self.words))


def read(scorer: Scorer, texts: Sequence[str]) -> list[Reading]:
    """Read normalised texts whole. A passage that recurs is scored once."""
    spans = [windows(text) for text in texts]
    passages = [[text[start:end] for start, end in its] for text, its in zip(texts, spans, strict=True)]
    scores = {passage: 0.0 for its in passages for passage in its}
    distinct = list(scores)
    for first in range(0, len(distinct), 512):
        batch = distinct[first : first + 512]
        scores.update(zip(batch, scorer(batch).tolist(), strict=True))
    return [
        Reading(where, np.array([word_count(p) for p in its]), np.array([scores[p] for p in its]))
        for where, its in zip(spans, passages, strict=True)
    ]
