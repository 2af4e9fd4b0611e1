"""The default sentence encoder on CTranslate2, in int8 on the CPU."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import ctranslate2
import numpy as np
from filelock import FileLock
from tokenizers import Tokenizer

from fgray.core import hardware
from fgray.core.artefact import fingerprint
from fgray.core.pretrained import pretrained_folder
from fgray.core.storage import publishing
from fgray.retrieval.options import DEFAULT_ENCODER
from fgray.retrieval.vectors import quantise

_MAX_TOKENS = 256  # the model's window
_PASS = 256  # tokens in one pass, whose activations then fit the cache


class Int8Encoder:
    """Each token is quantised by itself and no sentence is padded, so a vector does not depend on its batch."""

    width = 384

    def __init__(self) -> None:
        folder = pretrained_folder(DEFAULT_ENCODER, ("config.json", "model.safetensors", "tokenizer.json"))
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(_MAX_TOKENS)
        self.tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text stays text
        if "X86_V4" in np.show_config(mode="dicts")["SIMD Extensions"].get("found", ()):
            os.environ.setdefault(
                "CT2_FORCE_CPU_ISA", "AVX512"
            )  # faster, but CTranslate2 stops at AVX2 unasked
        # A pass to each thread is faster than all threads on one pass.
        self.model = ctranslate2.Encoder(
            str(_converted(folder)), compute_type="int8", inter_threads=hardware.threads(), intra_threads=1
        )

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        ids = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(list(sentences))]
        vectors = np.empty((len(ids), self.width), np.int8)

        def embed(rows: list[int]) -> None:
            states = self.model.forward_batch([ids[row] for row in rows]).last_hidden_state
            vectors[rows] = quantise(np.asarray(states).mean(axis=1))

        with ThreadPoolExecutor(self.model.num_encoders) as pool:
            list(pool.map(embed, _passes([len(sentence) for sentence in ids])))
        return vectors


def _passes(lengths: list[int]) -> list[list[int]]:
    """Groups of sentences of one length."""
    passes = []
    for length, group in groupby(sorted(range(len(lengths)), key=lengths.__getitem__), lengths.__getitem__):
        rows, size = list(group), _PASS // length
        passes += [rows[start : start + size] for start in range(0, len(rows), size)]
    return passes


def _converted(folder: Path) -> Path:
    """The model in CTranslate2's format. Converting needs torch, and is done once on each machine."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fgray"
    converted = cache / f"encoder-{fingerprint(folder.name, ctranslate2.__version__)}"
    if not converted.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "lock"), publishing(converted) as scratch:
            if not converted.exists():
                from ctranslate2.converters import TransformersConverter
                from transformers.utils import logging

                logging.disable_progress_bar()
                logging.set_verbosity_error()
                TransformersConverter(str(folder)).convert(str(scratch), quantization="int8", force=True)
    return converted
