"""Fine-tuning a classifier, as a task for the training loop."""

import json
import math
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F

from fgray.classifier.mean_pooled import BINARY, MeanPooled
from fgray.classifier.model import Encoded, load_network, network_logits, predicted_logits
from fgray.classifier.settings import FineTuning
from fgray.core.artefact import replacing
from fgray.core.hardware import for_inference
from fgray.core.pretrained import pretrained_folder
from fgray.core.storage import load_table, save_table
from fgray.core.task import Phase, drawn_rows
from fgray.core.tokens import load_tokenizer

Example = tuple[Encoded, int]

VALIDATION = "validation.json"  # the loss after each epoch
_GAIN = 0.001  # the least fall in that loss that counts as progress


class Classifying(nn.Module):
    def __init__(self, network: nn.Module, weights: Sequence[float]) -> None:
        super().__init__()
        self.network, self._weights = network, weights

    def forward(self, share: list[Example], batch: list[Example]) -> dict[str, Tensor]:
        logits = network_logits(self.network, [encoded for encoded, _ in share])
        return {"loss": self.summed_loss(logits, [label for _, label in share]) / len(batch)}

    def summed_loss(self, logits: Tensor, labels: Sequence[int]) -> Tensor:
        wanted, weights = torch.tensor(labels, device=logits.device), logits.new_tensor(self._weights)
        if isinstance(self.network, MeanPooled):
            flags = F.one_hot(wanted, len(weights)).to(logits)
            return F.binary_cross_entropy_with_logits(logits, flags, weights[wanted, None], reduction="sum")
        return F.cross_entropy(logits, wanted, weights, reduction="sum")


@dataclass(frozen=True)
class ClassifierTask:
    """It keeps the epoch with the lowest validation loss, or with no validation rows the last."""

    settings: FineTuning
    seed: int
    labels: list[str]
    weights: list[float]  # of each label in the loss
    scratch: Path
    out: Path
    binary: bool  # a mean-pooled encoder with a head for each label, in place of transformers' classifier

    @classmethod
    def prepared(
        cls,
        examples: pa.Table,
        labels: list[str],
        settings: FineTuning,
        seed: int,
        scratch: Path,
        out: Path,
        *,
        balanced: bool,
        binary: bool = False,
    ) -> "ClassifierTask":
        """`examples` has `text`, `label` (a number), `validation` (a flag) and optionally a second text, `pair`."""
        held_out = examples["validation"].to_numpy()
        save_table(scratch / "training.arrow", examples.filter(~held_out))
        save_table(scratch / "validation.arrow", examples.filter(held_out))
        counts = np.bincount(examples["label"].to_numpy(), minlength=len(labels)).clip(1)
        weights = counts.mean() / counts if balanced else np.ones(len(labels))
        task = cls(settings, seed, labels, weights.tolist(), scratch, out, binary)
        shutil.copyfile(pretrained_folder(settings.pretrained) / "tokenizer.json", out / "tokenizer.json")
        task._network().config.save_pretrained(out)
        return task

    @property
    def phases(self) -> list[Phase]:
        return [Phase("fine-tuning", max(self.exports.values()))]

    @property
    def batch_size(self) -> int:
        return self.settings.batch

    @property
    def exports(self) -> dict[str, int]:
        steps = math.ceil(len(self._training) / self.batch_size)
        return {str(epoch): epoch * steps for epoch in range(1, self.settings.epochs + 1)}

    def module(self) -> Any:
        return Classifying(self._network(), self.weights)

    def groups(self, module: Any) -> list[tuple[list[nn.Parameter], float]]:
        """The token table is frozen: it is most of Adam's work, and few of its rows would be seen."""
        table = module.network.get_input_embeddings().weight
        return [([table], 0), ([p for p in module.parameters() if p is not table], self.settings.rate)]

    def batch(self, phase: Phase, step: int) -> list[Example]:
        rows = drawn_rows(len(self._training), self.seed, step * self.batch_size, self.batch_size)
        return list(self._examples(self._training.take(rows)))

    def export(self, name: str, weights: dict[str, Tensor]) -> bool:
        weights = {key.removeprefix("network."): value for key, value in weights.items()}
        if not len(validation := load_table(self.scratch / "validation.arrow")):
            self._keep(weights)
            return False
        module = self.module()
        module.network.load_state_dict(weights, strict=False)  # the buffers are not among them
        encoded, labels = zip(*self._examples(validation), strict=True)
        logits = torch.from_numpy(predicted_logits(for_inference(module.network), encoded))
        file = self.out / VALIDATION
        losses = json.loads(file.read_text()) if file.exists() else {}
        losses[name] = float(module.summed_loss(logits, labels)) / len(labels)
        if min(losses, key=losses.__getitem__) == name:
            self._keep(weights)
        with replacing(file) as path:
            path.write_text(json.dumps(losses))
        so_far, patience = list(losses.values())[: int(name)], self.settings.patience
        return min(so_far[-patience:]) > min(so_far[:-patience], default=math.inf) - _GAIN

    def _keep(self, weights: dict[str, Tensor]) -> None:
        with replacing(self.out / "model.safetensors") as path:
            save_file(weights, path, {"format": "pt"})

    def _network(self) -> Any:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            return load_network(
                pretrained_folder(self.settings.pretrained),
                id2label=dict(enumerate(self.labels)),
                label2id={label: number for number, label in enumerate(self.labels)},
                problem_type=BINARY if self.binary else None,
            )

    def _examples(self, table: pa.Table) -> Iterable[Example]:
        texts = table["text"].to_pylist()
        if "pair" in table.column_names:
            texts = list(zip(texts, table["pair"].to_pylist(), strict=True))
        encoded = ((each.ids, each.type_ids) for each in self._tokenizer.encode_batch_fast(texts))
        return zip(encoded, table["label"].to_pylist(), strict=True)

    @cached_property
    def _tokenizer(self) -> Any:
        return load_tokenizer(self.out, self.settings.tokens)

    @property
    def _training(self) -> pa.Table:
        return load_table(self.scratch / "training.arrow")
