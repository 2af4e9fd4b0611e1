"""The `blend` kind: a source scores like the training sources whose articles are like its own.

Likeness is in a frozen encoder's mean state, and in n-grams of style.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fgray.classifier.ngrams import ngram_features
from fgray.core.int8 import Int8Model
from fgray.core.progress import tracked_batches
from fgray.core.storage import load_arrays, save_arrays
from fgray.core.tokens import Runs
from fgray.corpus.sentences import first_words
from fgray.sources.ordinal import Ordinal, fit_ordinal, median_rating
from fgray.sources.regression import fit_regression
from fgray.sources.settings import BlendSettings

_WINDOW = 256  # tokens
_BATCH = 128  # articles


class Features(NamedTuple):
    """With a row for each article, or the mean of its articles for each source."""

    style: sparse.csr_matrix
    states: np.ndarray


class Reader:
    def __init__(self, settings: BlendSettings) -> None:
        self._encoder, self._most = Int8Model(settings.pretrained, _WINDOW, settings.layers), settings.words

    def __call__(self, texts: Sequence[str]) -> Features:
        openings = [first_words(text, self._most) for text in texts]
        runs = Runs.of(self._encoder.tokenizer, openings)
        return Features(ngram_features(texts), runs.pooled(self._encoder.means(runs.ids)).astype(float))

    def of_sources(self, sources: Sequence[Sequence[str]]) -> Features:
        owners = [(number, text) for number, texts in enumerate(sources) for text in texts]
        style = states = 0
        for batch in tracked_batches("Reading the articles", owners, _BATCH):
            numbers, texts = zip(*batch, strict=True)
            weights = [1 / len(sources[number]) for number in numbers]
            shares = sparse.csr_matrix((weights, (numbers, range(len(batch)))), (len(sources), len(batch)))
            found = self(texts)
            style, states = style + shares @ found.style, states + shares @ found.states
        return Features(style, np.asarray(states))


class Blend(NamedTuple):
    """An article's scores are the part from its style, and then its states. A source's are their mean."""

    style: np.ndarray  # the weight of each n-gram
    centre: np.ndarray  # of the training sources' states
    spread: np.ndarray
    directions: np.ndarray  # [training sources, width]
    duals: np.ndarray
    ordinal: np.ndarray  # the bias, and then an `Ordinal`

    @classmethod
    def load(cls, folder: Path) -> "Blend":
        return cls(*load_arrays(folder, cls._fields))

    def save(self, folder: Path) -> None:
        save_arrays(folder, self._asdict())

    def scores(self, features: Features) -> np.ndarray:
        return np.column_stack([features.style @ self.style, features.states])

    def probabilities(self, scores: np.ndarray, articles: np.ndarray | int) -> np.ndarray:
        likeness = _likeness(_directions(scores[:, 1:], self.centre, self.spread), self.directions)
        return Ordinal(*self.ordinal[1:])(self.ordinal[0] + scores[:, 0] + likeness @ self.duals, articles)


def fit_blend(sources: Features, articles: np.ndarray, labels: np.ndarray) -> tuple[Blend, np.ndarray]:
    """The fit, and the rating that each source gets when it is left out of the regression."""
    centre, spread = sources.states.mean(0), sources.states.std(0).clip(1e-6)
    directions, users = _directions(sources.states, centre, spread), sources.style.getnnz(axis=0)
    idf = np.log1p(len(labels) / users.clip(1)) * (users > 1)  # without what only one source has
    scaled = sources.style @ sparse.diags(idf)
    products = (scaled @ scaled.T).toarray()
    products += (
        products.mean() - products.mean(0) - products.mean(1)[:, None]
    )  # as if the features were centred
    size = max(products.diagonal().mean(), 1e-9)
    regression = fit_regression([products / size, _likeness(directions, directions)], labels)
    style = idf * (scaled.T @ (regression.duals[0] - regression.duals[0].mean())) / size
    ordinal = fit_ordinal(regression.left_out, articles, labels)
    numbers = np.array([regression.bias - (sources.style @ style).mean(), *ordinal])
    blend = Blend(style.astype(np.float32), centre, spread, directions, regression.duals[1], numbers)
    return blend, median_rating(ordinal(regression.left_out, articles))


def _directions(states: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Without the length, which mostly tells how few articles a mean is of."""
    offsets = (states - centre) / spread
    return offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(1e-9)


def _likeness(directions: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.exp(directions @ others.T - 1)
