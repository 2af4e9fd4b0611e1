"""Fine-tuning the paper's detector, as a task for the training loop."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F

from fgray.core.mirror import fetch
from fgray.core.storage import load_table
from fgray.core.task import Phase, drawn_rows
from fgray.detection.kinds.decoder import StateScorer
from fgray.detection.settings import FactGenSettings
from fgray.generation.settings import Architecture
from fgray.generation.weights import read_weights

Labelled = tuple[list[int], bool]  # tokens, and whether a machine wrote them


class Classifying(nn.Module):
    def __init__(self, scorer: StateScorer) -> None:
        super().__init__()
        self.scorer = scorer

    def forward(self, share: list[Labelled], batch: list[Labelled]) -> dict[str, Tensor]:
        scores = torch.stack([row.mean() for row in self.scorer([tokens for tokens, _ in share])])
        labels = scores.new_tensor([machine for _, machine in share])
        return {"loss": F.binary_cross_entropy_with_logits(scores, labels, reduction="sum") / len(batch)}


@dataclass(frozen=True)
class StateTask:
    architecture: Architecture
    settings: FactGenSettings
    seed: int
    start_token: int
    early: Path  # the generator's early checkpoint
    examples: Path  # Arrow: tokens, machine
    out: Path  # the file for the weights

    @property
    def phases(self) -> list[Phase]:
        pairs = len(load_table(self.examples)) / 2
        return [Phase("detector", math.ceil(self.settings.epochs * pairs / self.settings.batch_pairs))]

    @property
    def batch_size(self) -> int:
        return 2 * self.settings.batch_pairs

    @property
    def exports(self) -> dict[str, int]:
        return {self.out.name: self.phases[0].steps}

    def module(self) -> Classifying:
        with torch.device("meta"):
            scorer = StateScorer(self.architecture, self.start_token)
        head = {f"head.{name}": torch.zeros(value.shape) for name, value in scorer.head.named_parameters()}
        fetch(self.early)
        scorer.load_state_dict(read_weights(self.early) | head, assign=True)
        return Classifying(scorer.float())

    def groups(self, module: Classifying) -> list[tuple[list[nn.Parameter], float]]:
        return [
            (list(module.scorer.tokens.parameters()), 0),
            (list(module.scorer.decoder.parameters()), self.settings.decoder_rate),
            (list(module.scorer.head.parameters()), self.settings.head_rate),
        ]

    def batch(self, phase: Phase, step: int) -> list[Labelled]:
        """As many of each class."""
        size = self.settings.batch_pairs
        return [
            (texts[row].as_py(), machine)
            for machine, texts in self._classes.items()
            for row in drawn_rows(len(texts), self.seed, step * size, size)
        ]

    def export(self, name: str, weights: dict[str, Tensor]) -> None:
        save_file({key.removeprefix("scorer."): value for key, value in weights.items()}, self.out)

    @cached_property
    def _classes(self) -> dict[bool, pa.ChunkedArray]:
        table = load_table(self.examples)
        return {flag: table["tokens"].filter(table["machine"].to_numpy() == flag) for flag in (False, True)}
