"""Consistency: whether an article agrees with its claim, by a stance model or an NLI model in its place."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fgray.checking.checker import Checker
from fgray.classifier.model import Classifier
from fgray.core.artefact import find_artefact
from fgray.core.progress import tracked_batches

KIND = "stance"
AGREE = "agree"


class Stance:
    def __init__(self, name: str) -> None:
        self._model: Classifier | Checker
        if trained := find_artefact(name, KIND):
            settings = trained.manifest.settings["stance"]
            self._model = Classifier(str(trained.parts[-1]), settings["tokens"])
            self.name = f"{settings['pretrained']}, fine-tuned for stance"
        else:
            self._model, self.name = Checker(judge=name), f"{name}, standing in for a stance model"

    def agrees(self, claims: Sequence[str], texts: Sequence[str]) -> np.ndarray:
        """For an NLI model, a text agrees if it supports more of the claim's sentences than it refutes."""
        if isinstance(self._model, Classifier):
            return stances(self._model, claims, texts) == AGREE
        rows = pa.table({"id": [""] * len(claims), "text": claims, "evidence": texts})
        batches = tracked_batches("Reading stances", rows, 16)
        verdicts = [
            [each.verdict for each in row.sentences] for batch in batches for row in self._model(batch)
        ]
        return np.array([its.count("supported") > its.count("refuted") for its in verdicts])


def stances(classifier: Classifier, claims: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    batches = tracked_batches("Reading stances", list(zip(texts, claims, strict=True)), 256)
    logits = np.concatenate([classifier.cut(batch) for batch in batches])
    return np.array(classifier.labels)[logits.argmax(1)]
