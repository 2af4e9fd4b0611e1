"""How well a detector tells generated articles from human ones."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from sklearn.metrics import roc_auc_score

from fgray.detection.calibration import Calibration


class Separation(BaseModel):
    accuracy: float  # of the logit's sign, as in the paper
    auroc: float


class Verdicts(BaseModel):
    """At the detector's false-positive rate."""

    caught: float
    false_positives: float


def separation(token_scores: Sequence[np.ndarray], machine: Sequence[bool]) -> Separation:
    scores = np.array([row.mean() for row in token_scores])
    return Separation(accuracy=float(np.mean((scores > 0) == machine)), auroc=roc_auc_score(machine, scores))


def verdicts(
    token_scores: Sequence[np.ndarray], machine: Sequence[bool], calibration: Calibration, fpr: float
) -> Verdicts:
    flagged, truth = np.array([calibration.p_value(row) <= fpr for row in token_scores]), np.array(machine)
    return Verdicts(caught=float(flagged[truth].mean()), false_positives=float(flagged[~truth].mean()))
