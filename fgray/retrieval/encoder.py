"""Sentences to vectors."""

import shutil
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from fgray.core import hardware
from fgray.core.errors import FgrayError
from fgray.core.pretrained import pretrained_folder
from fgray.retrieval.options import DEFAULT_ENCODER
from fgray.retrieval.vectors import quantise


class Encoder(Protocol):
    width: int

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        """[sentences, width] of int8."""


def load_encoder(name: str) -> Encoder:
    if name != DEFAULT_ENCODER or has_gpu():
        return TorchEncoder(name)
    from fgray.retrieval.int8 import Int8Encoder

    return Int8Encoder()


def has_gpu() -> bool:
    """Torch is slow to import, so it is asked only where a driver is installed."""
    return shutil.which("nvidia-smi") is not None and hardware.device().type == "cuda"


class TorchEncoder:
    """Any model that sentence-transformers can load, on a GPU if there is one."""

    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        device, folder = hardware.device(), pretrained_folder(name)
        try:
            self.model = SentenceTransformer(str(folder), device=str(device)).to(hardware.precision(device))
        except (OSError, ValueError) as error:
            raise FgrayError(f"{name!r} is not a model that sentence-transformers can load.") from error
        self.batch_size = 256 if device.type == "cuda" else 32
        self.width = self(["width"]).shape[1]

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        if not sentences:
            return np.empty((0, self.width), np.int8)
        vectors = self.model.encode(
            list(sentences), batch_size=self.batch_size, show_progress_bar=False, convert_to_tensor=True
        )
        return quantise(vectors.float().cpu().numpy())
