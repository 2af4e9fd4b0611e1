"""A linear score for sources, from several views of their articles.

It is a Gaussian process with a linear kernel for each view. Each view's weight and the noise are set by the
marginal likelihood, so nothing is tuned on held-out sources, and a view that does not help drops out.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import minimize


class Regression(NamedTuple):
    weights: list[np.ndarray]  # for each view's features as they come
    bias: float
    left_out: np.ndarray  # each source's score from the fit to all the others


def fit_regression(views: Sequence[Any], labels: np.ndarray) -> Regression:
    """Each view is [sources, width]: the mean of their articles' features. Scores are about 0 on average."""
    target, scales = labels - labels.mean(), [_scales(view) for view in views]
    kernels, spreads = zip(*map(_kernel, views, scales), strict=True)
    parts = np.stack([*kernels, np.eye(len(labels))])

    def inverse(logs: np.ndarray) -> tuple[np.ndarray, float]:
        factor = linalg.cho_factor(np.tensordot(np.exp(logs), parts, 1) + 1)  # the 1 is the bias's variance
        return linalg.cho_solve(factor, np.eye(len(labels))), 2 * np.log(factor[0].diagonal()).sum()

    def surprise(logs: np.ndarray) -> tuple[float, np.ndarray]:
        precision, log_determinant = inverse(logs)
        dual = precision @ target
        slopes = np.tensordot(parts, precision - np.outer(dual, dual)) * np.exp(logs)
        return target @ dual + log_determinant, slopes

    logs = minimize(surprise, np.full(len(parts), -2.0), jac=True, bounds=[(-9, 3)] * len(parts)).x
    precision, _ = inverse(logs)
    dual = precision @ target
    weights = [
        np.exp(log) / spread * scale**2 * (view.T @ (dual - dual.mean()))
        for view, scale, spread, log in zip(views, scales, spreads, logs, strict=False)
    ]
    mean = sum((view @ each).mean() for view, each in zip(views, weights, strict=True))
    return Regression(weights, dual.sum() - mean, target - dual / precision.diagonal())


def _scales(view: Any) -> np.ndarray:
    if not sparse.issparse(view):
        return 1 / view.std(0).clip(1e-6)
    sources = view.getnnz(axis=0)
    return np.log1p(view.shape[0] / sources.clip(1)) * (sources > 1)  # idf, without what only one source has


def _kernel(view: Any, scales: np.ndarray) -> tuple[np.ndarray, float]:
    """Centred, and divided by its spread."""
    scaled = view @ sparse.diags(scales)
    products = scaled @ scaled.T
    kernel = products.toarray() if sparse.issparse(products) else products
    kernel = kernel - kernel.mean(0) - kernel.mean(1)[:, None] + kernel.mean()
    spread = max(kernel.diagonal().mean(), 1e-9)
    return kernel / spread, spread
