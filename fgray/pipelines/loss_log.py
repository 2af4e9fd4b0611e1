"""The record of a training's steps: JSON Lines, and the same for TensorBoard."""

import json
import math
import time
from pathlib import Path
from typing import Any, Self

from fgray.core.mirror import keep

_KEEP_EVERY = 10  # seconds; the driver shows progress from what is stored


def read_losses(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def sound(figures: dict[str, Any]) -> bool:
    """Whether a step left the weights usable. DeepSpeed gives -1 for a gradient's norm that is not finite."""
    return math.isfinite(figures["loss"]) and 0 <= figures["gradient"] < math.inf


class LossLog:
    def __init__(self, path: Path, done: int) -> None:
        """Steps after the first `done` are forgotten, since they will be taken again."""
        from tensorboardX import SummaryWriter

        self._path, self._due = path, 0.0
        self._file = path.open("a+b", buffering=0)
        self._file.truncate(sum(map(len, path.read_bytes().splitlines(keepends=True)[:done])))
        self._board = SummaryWriter(str(path.with_name("tensorboard")), purge_step=done + 1, flush_secs=10)

    def __call__(self, step: int, phase: str, figures: dict[str, float]) -> None:
        self._file.write(json.dumps({"step": step, "phase": phase, **figures}).encode() + b"\n")
        for name, value in figures.items():
            self._board.add_scalar(name, value, step)
        if time.monotonic() > self._due:
            keep(self._path)
            self._due = time.monotonic() + _KEEP_EVERY

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._board.close()
        self._file.close()
