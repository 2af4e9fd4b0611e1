"""The `blend` kind: a linear score over an article's words, its style and a frozen encoder's states."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from fgray.classifier.ngrams import ngram_features
from fgray.core.int8 import Int8Model
from fgray.core.progress import tracked_batches
from fgray.core.storage import load_arrays, save_arrays
from fgray.core.tokens import Runs
from fgray.sources.ordinal import Ordinal, fit_ordinal, median_rating
from fgray.sources.regression import fit_regression
from fgray.sources.settings import BlendSettings

_VIEWS = ("words", "style", "states")
_WINDOW = 256  # tokens


class Views:
    def __init__(self, settings: BlendSettings) -> None:
        self._words = HashingVectorizer(
            n_features=2**19, ngram_range=(1, 2), binary=True, alternate_sign=False
        )
        self._encoder, self._most = Int8Model(settings.pretrained, _WINDOW, settings.layers), settings.words

    def __call__(self, texts: Sequence[str]) -> list[Any]:
        """A matrix for each view, with a row for each text."""
        openings = [" ".join(text.split(maxsplit=self._most)[: self._most]) for text in texts]
        runs = Runs.of(self._encoder.tokenizer, openings)
        states = runs.pooled(self._encoder.means(runs.ids)).astype(float)
        return [self._words.transform(texts), ngram_features(texts), states]

    def of_sources(self, sources: Sequence[Sequence[str]]) -> list[Any]:
        """A matrix for each view, with the mean of each source's texts as a row."""
        rows = []
        for (texts,) in tracked_batches("Reading the sources", sources, 1):
            rows.append(
                [sparse.csr_matrix(np.full(len(texts), 1 / len(texts))) @ view for view in self(texts)]
            )
        words, style, states = zip(*rows, strict=True)
        return [sparse.vstack(words, "csr"), sparse.vstack(style, "csr"), np.vstack(states)]


def fit_blend(folder: Path, views: Sequence[Any], articles: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Store the fit to some sources, and give the rating that each gets when it is left out of the regression."""
    regression = fit_regression(views, labels)
    ordinal = fit_ordinal(regression.left_out, articles, labels)
    weights = {name: each.astype(np.float32) for name, each in zip(_VIEWS, regression.weights, strict=True)}
    save_arrays(folder, weights | {"ordinal": np.array([regression.bias, *ordinal])})
    return median_rating(ordinal(regression.left_out, articles))


class Blend:
    def __init__(self, folder: Path) -> None:
        (self._bias, *ordinal), *self._weights = load_arrays(folder, ["ordinal", *_VIEWS])
        self._ordinal = Ordinal(*ordinal)

    def scores(self, views: Sequence[Any]) -> np.ndarray:
        """[rows, 1]."""
        return self._bias + sum(view @ each[:, None] for view, each in zip(views, self._weights, strict=True))

    def probabilities(self, mean_scores: np.ndarray, articles: np.ndarray | int) -> np.ndarray:
        return self._ordinal(mean_scores[:, 0], articles)
