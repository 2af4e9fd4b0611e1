"""The classifier as it is called: texts or pairs in, logits out."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fgray.classifier.deberta import QuickDeberta, is_deberta_v3
from fgray.classifier.mean_pooled import BINARY, MeanPooled
from fgray.core.errors import FgrayError
from fgray.core.hardware import for_inference
from fgray.core.pretrained import pretrained_folder, quiet_transformers
from fgray.core.tokens import Runs, load_tokenizer

Pair = tuple[str, str]
Encoded = tuple[list[int], list[int]]  # tokens, and which text of a pair each is of

_PASS = {"cpu": 1024, "cuda": 32768}  # tokens


def load_network(folder: Path, **options: Any) -> Any:
    """`options` change its configuration. Where its heads are binary, it is mean-pooled."""
    from transformers import AutoConfig, AutoModelForSequenceClassification

    quiet_transformers()
    try:
        config = AutoConfig.from_pretrained(folder, **options)
        if options.get("problem_type") == BINARY or getattr(config, "mean_pooled", False):
            return MeanPooled.load(folder, config)
        return AutoModelForSequenceClassification.from_pretrained(
            folder, config=config, dtype=torch.float32, ignore_mismatched_sizes=bool(options)
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise FgrayError(f"{folder} is damaged, or is not a model that can classify text.") from error


def network_logits(network: Any, rows: Sequence[Encoded]) -> Tensor:
    def padded(values: Sequence[list[int]], pad: int) -> Tensor:
        return pad_sequence([torch.tensor(row) for row in values], True, pad).to(network.device)

    ids, segments = zip(*rows, strict=True)
    inputs = {
        "input_ids": padded(ids, network.config.pad_token_id or 0),
        "attention_mask": padded([[1] * len(row) for row in ids], 0),
    }
    if getattr(network.config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = padded(segments, 0)
    return network(**inputs).logits.float()


@torch.inference_mode()
def predicted_logits(network: Any, rows: Sequence[Encoded], quick: QuickDeberta | None = None) -> np.ndarray:
    """[rows, labels]. Rows of like length share a pass."""
    logits = np.empty((len(rows), network.config.num_labels), np.float32)
    order, first = np.argsort([-len(ids) for ids, _ in rows], kind="stable"), 0
    while first < len(rows):
        together = order[first : first + max(1, _PASS[network.device.type] // len(rows[order[first]][0]))]
        chosen = [rows[row] for row in together]
        found = quick([ids for ids, _ in chosen]) if quick else network_logits(network, chosen)
        logits[together] = found.cpu().numpy()
        first += len(together)
    return logits


class Classifier:
    def __init__(self, name: str, tokens: int) -> None:
        folder = pretrained_folder(name)
        self._network: Any = for_inference(load_network(folder))
        quick = self._network.device.type == "cpu" and is_deberta_v3(self._network)
        self._logits = partial(
            predicted_logits, self._network, quick=QuickDeberta(self._network) if quick else None
        )
        self._tokenizer = load_tokenizer(folder, tokens)
        self.labels = [label.lower() for _, label in sorted(self._network.config.id2label.items())]

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """The logits of each text. A long one is read whole, in runs."""
        runs = Runs.of(self._tokenizer, texts)
        return runs.pooled(self._logits([(ids, [0] * len(ids)) for ids in runs.ids]))

    def cut(self, inputs: Sequence[str] | Sequence[Pair]) -> np.ndarray:
        """The logits of each text or pair, cut to fit. Of a pair, the longer text is cut."""
        encodings = self._tokenizer.encode_batch_fast(list(inputs))
        return self._logits([(each.ids, each.type_ids) for each in encodings])
