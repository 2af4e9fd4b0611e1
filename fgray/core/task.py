"""What the one training loop needs to know about the thing that it trains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from torch import Tensor, nn


@dataclass(frozen=True)
class Phase:
    name: str
    steps: int


class Task(Protocol):
    """A task is sent to every worker, so it holds paths and settings, and loads the rest on demand."""

    @property
    def phases(self) -> Sequence[Phase]: ...

    @property
    def batch_size(self) -> int:
        """The examples in a step, over all workers."""

    @property
    def exports(self) -> Mapping[str, int]:
        """Each name under which to export the weights, and after how many steps."""

    def module(self) -> nn.Module:
        """The untrained module, the same on every worker.

        `module(share, batch)` takes some of a batch's examples and returns named figures to log, with `loss`
        among them. Each is summed over the shares, so a loss is divided by the whole batch's count.
        """

    def groups(self, module: Any) -> list[tuple[list[nn.Parameter], float]]:
        """The parameters in groups, each with its rate. A rate of 0 freezes its group."""

    def batch(self, phase: Phase, step: int) -> list[Any]:
        """The examples for a step of a phase. They depend on nothing else, so a run can resume anywhere."""

    def export(self, name: str, weights: dict[str, Tensor]) -> bool | None:
        """Keep the weights. Returning True ends the training early."""


@lru_cache(maxsize=2)
def _permutation(rows: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(rows)


def drawn_rows(rows: int, seed: int, start: int, count: int) -> list[int]:
    """`count` row numbers from place `start` of an endless stream that shuffles the rows for each epoch."""
    return [int(_permutation(rows, seed, at // rows)[at % rows]) for at in range(start, start + count)]
