"""The default sentence encoder, in int8 on the CPU."""

from collections.abc import Sequence

import numpy as np

from fgray.core.int8 import Int8Model
from fgray.retrieval.options import DEFAULT_ENCODER
from fgray.retrieval.vectors import quantise

_MAX_TOKENS = 256  # the model's window


class Int8Encoder:
    width = 384

    def __init__(self) -> None:
        self._model = Int8Model(DEFAULT_ENCODER, _MAX_TOKENS)

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        if not sentences:
            return np.empty((0, self.width), np.int8)
        encodings = self._model.tokenizer.encode_batch_fast(list(sentences))
        return quantise(self._model.means([encoding.ids for encoding in encodings]))
