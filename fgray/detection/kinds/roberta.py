"""The `roberta` kind: a fine-tuned encoder, the rival in FactGen's paper."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from fgray.classifier.model import Classifier
from fgray.classifier.task import ClassifierTask
from fgray.detection.examples import chance
from fgray.detection.scorer import Training
from fgray.detection.settings import RobertaSettings

_VALIDATION = 10  # one group in so many decides when to stop


class Roberta:
    learns = True

    def __init__(self, folder: Path, settings: RobertaSettings) -> None:
        self._classifier = Classifier(str(folder), settings.tokens)

    @classmethod
    def train(cls, training: Training, settings: RobertaSettings) -> None:
        passages, seed = training.passages, training.seed
        held_out = set(sorted({e.group for e in passages}, key=lambda g: chance(g, seed))[::_VALIDATION])
        examples = pa.Table.from_pylist(
            [{"text": e.text, "label": int(e.machine), "validation": e.group in held_out} for e in passages]
        )
        training.fit(
            ClassifierTask.prepared(
                examples,
                ["human", "machine"],
                settings,
                seed,
                training.scratch,
                training.folder,
                balanced=True,
            )
        )

    def __call__(self, passages: Sequence[str]) -> np.ndarray:
        human, machine = self._classifier.texts(passages).T
        return machine - human
