"""Fitting linear heads, one for each style of machine text.

Chat models write unlike people, and base models nearly like them. One head for both is worse at each, so the
generators are sorted by how well a first head tells them from people, and each sort gets its own.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

from fgray.detection.examples import FACTGEN, Example, numbered

_FOLDS = 3
_PLAIN = 0.95  # a generator is plain to see if its mean score is above this share of the human scores
_FEWEST = 20  # groups, for a head of their own
_DOUBT = 4  # taken off the logits of all heads but the first, whose generators users meet the most


class _Head(NamedTuple):
    weights: list[np.ndarray]  # for each matrix of features
    bias: float
    held_out: np.ndarray  # each row's score from a fit that did not see its group


def fit_heads(
    matrices: Sequence[Any], passages: Sequence[Example], seed: int
) -> tuple[list[np.ndarray], np.ndarray]:
    """Weights, [width, heads] for each matrix, and biases. The log-sum-exp of the heads' logits is the score."""
    machine, groups = np.array([e.machine for e in passages]), numbered([e.group for e in passages])

    def fitted(style: np.ndarray) -> _Head:
        rows = np.flatnonzero(style | ~machine)
        return _head([matrix[rows] for matrix in matrices], machine[rows], groups[rows], seed)

    def enough(style: np.ndarray) -> bool:
        return len(set(groups[style])) >= _FEWEST

    factgen = np.array([e.generator == FACTGEN for e in passages])
    styles = [machine & ~factgen, factgen] if enough(factgen) and enough(machine & ~factgen) else [machine]
    heads = [fitted(style) for style in styles]

    scores = np.zeros(len(passages))
    scores[styles[0] | ~machine] = heads[0].held_out
    authors = numbered([(e.generator or e.group) if e.machine else "" for e in passages])
    means = (np.bincount(authors, scores) / np.bincount(authors))[authors]
    plain = styles[0] & (means > np.quantile(scores[~machine], _PLAIN))
    if enough(plain) and enough(styles[0] & ~plain):
        heads[:1] = fitted(plain), fitted(styles[0] & ~plain)
    biases = [head.bias - _DOUBT * (place > 0) for place, head in enumerate(heads)]
    return [np.column_stack(each) for each in zip(*(h.weights for h in heads), strict=True)], np.array(biases)


def _head(matrices: Sequence[Any], machine: np.ndarray, groups: np.ndarray, seed: int) -> _Head:
    """A regression on each matrix. They count equally, by their spread on held-out human text."""
    folds = list(
        StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=seed).split(machine, machine, groups)
    )
    weights, bias, held_out = [], 0.0, np.zeros(len(machine))
    for matrix in matrices:
        scores = np.empty(len(machine))
        for seen, unseen in folds:
            its_weights, its_bias = _regression(matrix[seen], machine[seen])
            scores[unseen] = matrix[unseen] @ its_weights + its_bias
        spread = scores[~machine].std() or 1
        its_weights, its_bias = _regression(matrix, machine)
        weights.append(its_weights / spread)
        bias += its_bias / spread
        held_out += scores / spread
    logit = LogisticRegression(class_weight="balanced").fit(held_out[:, None], machine)
    slope = abs(logit.coef_.item())  # with no signal it may come out below zero
    return _Head([slope * each for each in weights], slope * bias + logit.intercept_.item(), held_out)


def _regression(matrix: Any, machine: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights and bias, for the features as they come: their scaling is folded in."""
    if sparse.issparse(matrix):
        scale = np.log1p(len(machine) / (1 + matrix.getnnz(axis=0))) / 4  # idf
        model = LogisticRegression(
            C=5, solver="liblinear", dual=True, class_weight="balanced", random_state=0
        )
        model.set_params(max_iter=1000).fit(matrix @ sparse.diags(scale), machine)
        return model.coef_[0] * scale, model.intercept_.item()
    mean, scale = matrix.mean(0), 1 / matrix.std(0).clip(1e-3)
    model = LogisticRegression(C=0.01, class_weight="balanced", max_iter=1000)
    weights = model.fit((matrix - mean) * scale, machine).coef_[0] * scale
    return weights, model.intercept_.item() - float(mean @ weights)
