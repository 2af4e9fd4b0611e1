"""FactGen's schedule (algorithm 1 of the paper) as a task for the training loop."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from fgray.core.storage import load_table
from fgray.core.task import Phase, drawn_rows
from fgray.generation.head import SummedLoss
from fgray.generation.model import FactGen
from fgray.generation.reconstructor import Reconstructor
from fgray.generation.settings import Architecture, Schedule
from fgray.generation.stored import EARLY_WEIGHTS, TOKENIZER, WEIGHTS
from fgray.generation.transformer import packed, row_means
from fgray.generation.vocabulary import Vocabulary
from fgray.generation.weights import initialised, loaded


@dataclass(frozen=True)
class Example:
    source: list[int]
    article: list[int]
    claim: list[int]
    masked: list[bool]  # for each token of the claim
    joint: bool  # whether the reconstructor is told of the article; in warm-up, the two train apart


class Joint(nn.Module):
    """The generator and the claim reconstructor under one loss (equation 1)."""

    def __init__(
        self, model: FactGen, reconstructor: Reconstructor | None, weight: float, start: int, end: int
    ) -> None:
        super().__init__()
        self.model, self.reconstructor = model, reconstructor
        self._weight, self._start, self._end = weight, start, end

    def forward(self, share: list[Example], batch: list[Example]) -> dict[str, Tensor]:
        device = self.model.device
        inputs = [[self._start, *(token for token in e.article if token != self._end)] for e in share]
        states = self.model([e.source for e in share], inputs).split([len(row) for row in inputs])

        predicting = torch.cat([row[: len(e.article)] for row, e in zip(states, share, strict=True)])
        targets = packed([e.article for e in share], device)
        language = SummedLoss.apply(predicting, self.model.tokens.weight, targets)
        language = language / sum(len(e.article) for e in batch)

        tokens = language.new_tensor(sum(len(e.source) + len(e.article) for e in share))
        figures = {"loss": language, "language": language, "tokens": tokens}
        if self.reconstructor is None:
            return figures

        h_y = row_means(torch.cat([row[1:] for row in states]), [len(row) - 1 for row in states])
        h_y = h_y * torch.tensor([[e.joint] for e in share], device=device)
        masked = packed([e.masked for e in share], device).bool()
        claim = self.reconstructor([e.claim for e in share], masked, h_y) / sum(sum(e.masked) for e in batch)
        return figures | {"loss": language + self._weight * claim, "claim": claim}


def _parameters(module: nn.Module | None) -> list[nn.Parameter]:
    return list(module.parameters()) if module else []


@dataclass(frozen=True)
class GeneratorTask:
    architecture: Architecture
    schedule: Schedule
    seed: int
    articles: int
    folder: Path  # the model's files
    start: Path  # the weights at step 0
    pairs: Path  # Arrow: claim, text
    facts: Path  # Arrow: row, facts; for the rows of `pairs` that are drawn with facts, in rising order

    @property
    def phases(self) -> list[Phase]:
        return [Phase(name, steps) for name, steps in self.schedule.steps(self.articles).items()]

    @property
    def batch_size(self) -> int:
        return self.schedule.batch

    @property
    def exports(self) -> dict[str, int]:
        last = sum(phase.steps for phase in self.phases)
        early = self.phases[0].steps if self.schedule.early_step is None else self.schedule.early_step
        return {EARLY_WEIGHTS: min(early, last), WEIGHTS: last}

    def rows(self, phase: Phase, step: int, steps: int = 1) -> list[int]:
        """The rows that some steps of a phase draw. Each phase goes on where the last one stopped."""
        done = sum(earlier.steps for earlier in self.phases[: self.phases.index(phase)]) + step
        return drawn_rows(self.articles, self.seed, done * self.batch_size, steps * self.batch_size)

    def module(self) -> Joint:
        weight = self.schedule.reconstruction_weight
        return Joint(
            loaded(lambda: FactGen(self.architecture), self.start),
            initialised(lambda: Reconstructor(self.architecture), self.seed) if weight else None,
            weight,
            self._vocabulary.start,
            self._vocabulary.end,
        )

    def groups(self, module: Joint) -> list[tuple[list[nn.Parameter], float]]:
        model, rates = module.model, self.schedule.rates
        new = [*model.to_encoder.parameters(), *_parameters(model.encoder), *model.new_maps()]
        is_new = set(new)
        return [
            (new, rates.encoder),
            (
                [parameter for parameter in model.decoder.parameters() if parameter not in is_new],
                rates.decoder,
            ),
            (list(model.tokens.parameters()), rates.tokens),
            (_parameters(module.reconstructor), rates.reconstructor),
        ]

    def batch(self, phase: Phase, step: int) -> list[Example]:
        examples = []
        for row in self.rows(phase, step):
            claim, text = (self._pairs[column][row].as_py() for column in ("claim", "text"))
            tokens = self._vocabulary.claim(claim)
            stream = np.random.default_rng([self.seed, self.phases.index(phase), step, row])
            chances = stream.random(len(tokens))
            examples.append(
                Example(
                    source=self._vocabulary.source(
                        claim, self._facts_of(row) if phase.name in self.schedule.phases_with_facts else ()
                    ),
                    article=self._vocabulary.article(text),
                    claim=tokens,
                    masked=(chances <= max(self.schedule.mask, chances.min())).tolist(),  # at least one
                    joint=phase.name != "warm_up",
                )
            )
        return examples

    def export(self, name: str, weights: dict[str, Tensor]) -> None:
        kept = {
            key.removeprefix("model."): value for key, value in weights.items() if key.startswith("model.")
        }
        if name == EARLY_WEIGHTS:  # the detector reads no source
            kept = {key: value for key, value in kept.items() if not re.search("encoder|memory_kv", key)}
        save_file(kept, self.folder / name)

    def _facts_of(self, row: int) -> list[str]:
        rows, facts = self._facts
        return facts[int(np.searchsorted(rows, row))].as_py()

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.folder / TOKENIZER, self.architecture)

    @cached_property
    def _pairs(self) -> pa.Table:
        return load_table(self.pairs)

    @cached_property
    def _facts(self) -> tuple[np.ndarray, pa.ChunkedArray]:
        table = load_table(self.facts)
        return table["row"].to_numpy(), table["facts"]
