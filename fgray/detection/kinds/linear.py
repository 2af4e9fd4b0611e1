"""The `ngram` and `blend` kinds: linear heads over features that are not themselves trained."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fgray.classifier.ngrams import ngram_features
from fgray.core.progress import tracked_batches
from fgray.core.storage import load_arrays, save_arrays
from fgray.core.tokens import Runs
from fgray.detection.scorer import Training
from fgray.detection.settings import BlendSettings, KindSettings

Features = Callable[[Sequence[str]], Any]  # a sparse or dense matrix, with a row for each passage


class Ngram:
    learns = True

    def __init__(self, folder: Path, settings: KindSettings) -> None:
        self._features = self.features(settings)
        self._bias, *weights = load_arrays(folder, ["bias", *self._features])
        self._weights = [each.astype(np.float32) for each in weights]  # [width, heads]

    @staticmethod
    def features(settings: Any) -> dict[str, Features]:
        return {"ngrams": ngram_features}

    @classmethod
    def train(cls, training: Training, settings: KindSettings) -> None:
        from fgray.detection.kinds.heads import fit_heads

        texts, matrices = [example.text for example in training.passages], {}
        for name, features in cls.features(settings).items():
            parts = [features(batch) for batch in tracked_batches(f"Computing the {name}", texts, 128)]
            matrices[name] = sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.vstack(parts)
        weights, bias = fit_heads(list(matrices.values()), training.passages, training.seed)
        halved = {name: each.astype(np.float16) for name, each in zip(matrices, weights, strict=True)}
        save_arrays(training.folder, halved | {"bias": bias})

    def __call__(self, passages: Sequence[str]) -> np.ndarray:
        parts = zip(self._features.values(), self._weights, strict=True)
        # In fp64, so that a passage's score does not depend on its place in the product.
        logits = self._bias + sum(features(passages).astype(float) @ weights for features, weights in parts)
        return np.logaddexp.reduce(logits, axis=1)


class Blend(Ngram):
    @staticmethod
    def features(settings: BlendSettings) -> dict[str, Features]:
        from fgray.core.int8 import Int8Model

        encoder = Int8Model(settings.pretrained, 512, settings.layers)

        def states(passages: Sequence[str]) -> np.ndarray:
            runs = Runs.of(encoder.tokenizer, passages)
            return runs.pooled(encoder.means(runs.ids))

        return {"ngrams": ngram_features, "states": states}
