"""A Gaussian process over several kernels.

Each kernel's weight and the noise are set by the marginal likelihood, so nothing is tuned on held-out sources,
and a kernel that does not help drops out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.optimize import minimize


class Regression(NamedTuple):
    duals: (
        np.ndarray
    )  # [kernels, sources]: a new source's score is the sum of its kernels' products with these
    bias: float
    left_out: np.ndarray  # each source's score from the fit to all the others


def fit_regression(kernels: Sequence[np.ndarray], labels: np.ndarray) -> Regression:
    """Each kernel is [sources, sources], with a diagonal of about 1. Scores are about 0 on average."""
    target, parts = labels - labels.mean(), np.stack([*kernels, np.eye(len(labels))])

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
    return Regression(np.outer(np.exp(logs[:-1]), dual), dual.sum(), target - dual / precision.diagonal())
