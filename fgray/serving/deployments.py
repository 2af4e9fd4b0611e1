"""Retrieval, generation and detection as Ray Serve deployments, over the classes that the commands call.

Each takes one row, so that rows of different requests share a batch. The work runs on a thread, which leaves
the replica free to take more rows and to answer health checks.
"""

import asyncio
from pathlib import Path
from typing import Any

import pyarrow as pa
from ray import serve

from fgray.core.records import Detected, Generated, Retrieved
from fgray.generation.prompt import Prompt

Row = dict[str, Any]

_BATCH = 32
_WAIT = 0.005  # seconds for a batch to fill
_deployment = serve.deployment(max_ongoing_requests=2 * _BATCH)
_batched = serve.batch(max_batch_size=_BATCH, batch_wait_timeout_s=_WAIT)


class _Replica:
    async def ready(self) -> None:
        """Answers once the replica has loaded its model."""


@_deployment
class Retrieval(_Replica):
    def __init__(self, index: Path) -> None:
        from fgray.retrieval.retriever import Retriever

        self._retriever = Retriever(index)
        self._retriever(pa.table({"id": ["0"], "claim": ["Warm up."]}))  # loads the kernels and the encoder

    @_batched
    async def __call__(self, rows: list[Row]) -> list[Retrieved]:
        return await asyncio.to_thread(self._retriever, pa.Table.from_pylist(rows))


@_deployment
class Generation(_Replica):
    def __init__(self, model: Path) -> None:
        from fgray.generation.generator import Generator

        self._generator = Generator(model)

    @_batched
    async def __call__(self, prompts: list[Prompt]) -> list[Generated]:
        return await asyncio.to_thread(self._generator.write, prompts)


@_deployment
class Detection(_Replica):
    def __init__(self, detector: Path, model: Path | None) -> None:
        from fgray.detection.detector import Detector

        self._detector = Detector(detector, model)

    @_batched
    async def __call__(self, rows: list[Row]) -> list[Detected]:
        return await asyncio.to_thread(self._detector, pa.Table.from_pylist(rows))
