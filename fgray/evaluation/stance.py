"""Consistency: whether an article agrees with its claim, by a stance model or an NLI model in its place."""

from collections.abc import Sequence

import numpy as np

from fgray.classifier.model import Classifier
from fgray.core.artefact import find_artefact
from fgray.core.errors import FgrayError
from fgray.core.progress import tracked_batches

KIND = "stance"
AGREE = "agree"


class Stance:
    def __init__(self, name: str) -> None:
        if trained := find_artefact(name, KIND):
            settings = trained.manifest.settings["stance"]
            self.classifier = Classifier(str(trained.parts[-1]), settings["tokens"])
            self.name = f"{settings['pretrained']}, fine-tuned for stance"
        else:
            self.classifier, self.name = Classifier(name, 512), f"{name}, standing in for a stance model"
        if not {AGREE, "entailment"} & set(self.classifier.labels):
            raise FgrayError(f"{name} has no label agree or entailment. Name a stance model or an NLI model.")

    def agrees(self, claims: Sequence[str], texts: Sequence[str]) -> np.ndarray:
        return np.isin(stances(self.classifier, claims, texts), [AGREE, "entailment"])


def stances(classifier: Classifier, claims: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    batches = tracked_batches("Reading stances", list(zip(texts, claims, strict=True)), 256)
    logits = np.concatenate([classifier.pairs(batch) for batch in batches])
    return np.array(classifier.labels)[logits.argmax(1)]
