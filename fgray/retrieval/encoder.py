"""Sentences to vectors. Every vector is stored and compared as int8, scaled by its own largest value."""

import bisect
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np
from numba import njit

from fgray.core import hardware
from fgray.core.errors import FgrayError
from fgray.core.pretrained import pretrained_folder
from fgray.retrieval.options import DEFAULT_ENCODER

_MAX_TOKENS = 256  # the default model's window
_PACK = 384  # tokens in one pass, whose activations then fit the cache


class Encoder(Protocol):
    width: int

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        """[sentences, width] of int8."""


def load_encoder(name: str) -> Encoder:
    return Int8Encoder() if name == DEFAULT_ENCODER and not has_gpu() else TorchEncoder(name)


def has_gpu() -> bool:
    """Torch is slow to import, so it is asked only where a driver is installed."""
    return shutil.which("nvidia-smi") is not None and hardware.device().type == "cuda"


class Int8Encoder:
    """The default model on the CPU, without torch."""

    def __init__(self) -> None:
        from tokenizers import Tokenizer

        from fgray.retrieval.bert import Bert

        folder = pretrained_folder(DEFAULT_ENCODER, ("config.json", "model.safetensors", "tokenizer.json"))
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(_MAX_TOKENS)
        self.tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text stays text
        self.model = Bert(folder)
        self.width = self.model.words.shape[1]

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        ids = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(list(sentences))]
        vectors = np.empty((len(ids), self.width), np.int8)

        def embed(rows: list[int]) -> None:
            vectors[rows] = quantise(self.model([ids[row] for row in rows]))

        with ThreadPoolExecutor(hardware.threads()) as pool:
            list(pool.map(embed, _packs([len(sentence) for sentence in ids])))
        return vectors


def _packs(lengths: list[int]) -> Iterator[list[int]]:
    """Groups of sentences that fill a pass: each time, the longest that still fits."""
    left = sorted(range(len(lengths)), key=lengths.__getitem__)
    while left:
        pack, room = [], _PACK
        while fitting := bisect.bisect(left, room, key=lengths.__getitem__):
            pack.append(left.pop(fitting - 1))
            room -= lengths[pack[-1]]
        yield pack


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


def quantise(vectors: np.ndarray) -> np.ndarray:
    return np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-20))).astype(np.int8)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    floats = vectors.astype(np.float32)
    return floats / np.linalg.norm(floats, axis=1, keepdims=True).clip(1)


@njit(cache=True, nogil=True)
def cosine(a: np.ndarray, b: np.ndarray) -> np.float32:
    """From exact integer sums, so equal sentences tie wherever they are stored."""
    ab = aa = bb = np.int32(0)
    for i in range(len(a)):
        ab, aa, bb = np.int32(ab + a[i] * b[i]), np.int32(aa + a[i] * a[i]), np.int32(bb + b[i] * b[i])
    return np.float32(ab / max(1.0, np.sqrt(np.float64(aa) * bb)))


@njit(cache=True, nogil=True)
def cosines(vectors: np.ndarray, claim: np.ndarray) -> np.ndarray:
    return np.array([cosine(vectors[row], claim) for row in range(len(vectors))], np.float32)
