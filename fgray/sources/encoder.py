"""The `encoder` kind, as published: a fine-tuned, mean-pooled encoder with a binary head for each rating."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import log_expit, softmax

from fgray.classifier.model import Classifier
from fgray.sources.settings import EncoderSettings


class Encoder:
    def __init__(self, folder: Path, settings: EncoderSettings) -> None:
        self._classifier, self._windows = Classifier(str(folder), settings.tokens), settings.windows

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """The heads' probabilities, scaled to a sum of 1."""
        logits = self._classifier.texts(texts) if self._windows else self._classifier.cut(texts)
        return softmax(log_expit(logits.astype(float)), 1)
