"""A pretrained text encoder on CTranslate2, in int8 on the CPU. Once converted, it needs no torch."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from filelock import FileLock

from fgray.core import hardware
from fgray.core.artefact import fingerprint
from fgray.core.errors import FgrayError
from fgray.core.pretrained import pretrained_folder, quiet_transformers
from fgray.core.storage import publishing
from fgray.core.tokens import load_tokenizer

_PASS = 256  # tokens in one pass, whose activations then fit the cache


class Int8Model:
    """Each token is quantised by itself and no text is padded, so a result does not depend on its batch."""

    def __init__(self, name: str, tokens: int, layers: int | None = None) -> None:
        """The tokenizer cuts at `tokens`. With `layers`, only so many of the model's first layers are run."""
        folder = pretrained_folder(name, ("config.json", "*.safetensors", "tokenizer.json"))
        if "X86_V4" in np.show_config(mode="dicts")["SIMD Extensions"].get("found", ()):
            os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")  # CTranslate2 stops at AVX2 unasked
        # A pass to each thread is faster than all threads on one pass.
        options = {"compute_type": "int8", "inter_threads": hardware.threads(), "intra_threads": 1}
        # Loading sets OpenMP to `intra_threads` for the thread that loads, which would hold torch to one core.
        with ThreadPoolExecutor(1) as loader:
            self._model = loader.submit(
                ctranslate2.Encoder, str(_converted(folder, layers)), **options
            ).result()
        self.tokenizer = load_tokenizer(folder, tokens)

    def means(self, ids: Sequence[list[int]]) -> np.ndarray:
        """The mean of each text's last states: [texts, width]."""

        def mean(rows: list[int]) -> np.ndarray:
            return np.asarray(self._model.forward_batch([ids[row] for row in rows]).last_hidden_state).mean(1)

        passes = _passes([len(text) for text in ids])
        with ThreadPoolExecutor(self._model.num_encoders) as pool:
            return np.concatenate(list(pool.map(mean, passes)))[np.argsort(np.concatenate(passes))]


def _passes(lengths: list[int]) -> list[list[int]]:
    """Groups of texts of one length. The longest come first, so that the threads end together."""
    passes = []
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    for length, group in groupby(order, lengths.__getitem__):
        rows, size = list(group), max(1, _PASS // length)
        passes += [rows[start : start + size] for start in range(0, len(rows), size)]
    return passes


def _converted(folder: Path, layers: int | None) -> Path:
    """The model in CTranslate2's format. Converting needs torch, and is done once on each machine."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fgray"
    weights = [(str(file.resolve()), file.stat().st_mtime) for file in sorted(folder.glob("*.safetensors"))]
    converted = cache / f"encoder-{fingerprint(weights, layers, ctranslate2.__version__)}"
    if not converted.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "lock"), publishing(converted) as scratch:
            if not converted.exists():
                _convert(folder, layers, scratch)
    return converted


def _convert(folder: Path, layers: int | None, out: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):
        def load_model(self, *arguments: Any, **options: Any) -> Any:
            model = super().load_model(*arguments, **options)
            if not hasattr(model, "embeddings"):
                raise ValueError("it is not an encoder")
            if layers:
                model.config.num_hidden_layers = min(layers, model.config.num_hidden_layers)
            return model

    quiet_transformers()
    try:
        Converter(str(folder)).convert(str(out), quantization="int8", force=True)
    except (ValueError, OSError) as error:
        raise FgrayError(f"Cannot run {folder} in int8. Name a BERT or RoBERTa model.") from error
