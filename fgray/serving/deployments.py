"""The replicas, over the classes that the commands call.

The rows of concurrent requests share a batch. The work runs on a thread, which leaves the replica free to take
more requests and to answer health checks. Each warms up in its constructor, before Serve counts it as ready.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from ray import serve
from ray.serve import metrics

from fgray.core.records import Generated, Passage, Rated, Retrieved
from fgray.corpus.options import Role
from fgray.corpus.reader import open_corpus
from fgray.generation.prompt import Prompt
from fgray.serving.schemas import MOST_TEXTS, Claims

Columns = dict[str, list[str | None]]

_WARM_UP = (
    "The levee at Dunnowick failed on Monday after three days of rain, and the river ran into the lower town. "
    "About 400 people left their homes, the mayor said, and most of them spent the night in a school. "
    "Engineers expect to close the gap by the end of the week, if the water falls."
)
_RETURN_SECONDS = 0.2  # in which a client that has just been answered sends its next request


def _read(columns: Columns, role: Role) -> pa.Table:
    with open_corpus(pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string()))), role) as corpus:
        return corpus.read()


def _batch_rows() -> metrics.Histogram:
    return metrics.Histogram("fgray_batch_rows", "The rows in a batch.", boundaries=[1, 2, 4, 8, 16, 32, 64])


class _Batched:
    role: Role

    def __init__(self, model: Callable[[pa.Table], Sequence[Any]], warm_up: Columns) -> None:
        self._model, self._rows = model, _batch_rows()
        self._verdicts = metrics.Counter("fgray_verdicts", "The verdicts given.", ("verdict",))
        model(_read(warm_up, self.role))

    async def __call__(self, columns: Columns) -> list[Any]:
        results = await self._together(await asyncio.to_thread(self._checked, columns))
        for result in results:
            if verdict := getattr(result, "verdict", None):
                self._verdicts.inc(tags={"verdict": verdict})
        return results

    def _checked(self, columns: Columns) -> pa.Table:
        """A mistake is raised here, where it fails only its own request."""
        return _read(columns, self.role)

    @serve.batch(
        max_batch_size=MOST_TEXTS,
        batch_wait_timeout_s=0.002,
        batch_size_fn=lambda tables: sum(map(len, tables)),
    )
    async def _together(self, tables: list[pa.Table]) -> list[list[Any]]:
        self._rows.observe(sum(map(len, tables)))
        results = iter(await asyncio.to_thread(self._model, pa.concat_tables(tables)))
        return [list(islice(results, len(table))) for table in tables]


class Retrieval(_Batched):
    role = "claims"

    def __init__(self, index: Path) -> None:
        from fgray.retrieval.retriever import Retriever

        super().__init__(Retriever(index), {"text": [_WARM_UP]})


class Detection(_Batched):
    role = "texts"

    def __init__(self, detector: Path | None, model: Path | None) -> None:
        from fgray.detection.detector import Detector

        super().__init__(Detector(detector, model), {"text": [_WARM_UP]})


class Checking(_Batched):
    role = "checked"

    def __init__(self, index: Path, judge: str) -> None:
        from fgray.checking.checker import Checker, evidence_retriever

        first = _WARM_UP.partition(",")[0]
        super().__init__(
            Checker(evidence_retriever(index), judge), {"text": [first] * 2, "evidence": [first, None]}
        )


class Rating(_Batched):
    role = "texts"

    def __init__(self, rater: Path) -> None:
        from fgray.sources.rater import Rater

        self._rater = Rater(rater)
        super().__init__(self._rater, {"source": ["Dunnowick Post"], "text": [_WARM_UP]})

    def _checked(self, columns: Columns) -> pa.Table:
        from fgray.sources.articles import sources_of

        sources_of(rows := super()._checked(columns))
        return rows

    async def __call__(self, columns: Columns) -> list[Rated]:
        ratings = list(self._rater.ratings(await super().__call__(columns)))
        for each in ratings:
            self._verdicts.inc(tags={"verdict": each.rating or "none"})
        return ratings


@dataclass
class _Order:
    prompts: list[Prompt]
    stream: bool
    pieces: asyncio.Queue[Passage | Generated | None] = field(default_factory=asyncio.Queue)
    abandoned: bool = False


class Generation:
    def __init__(self, model: Path) -> None:
        from fgray.generation.generator import BATCH, Generator

        self._generator, self._rows = Generator(model), _batch_rows()
        self._tokens = metrics.Counter("fgray_tokens_written", "Tokens written, over all rows.")
        for rows in (1, BATCH):  # they take different kernels
            self._generator.write([Prompt("0", "Warm up.", [], 0, 2)] * rows)

    async def __call__(
        self, body: Claims, found: list[Retrieved] | None
    ) -> AsyncIterator[Passage | Generated]:
        """Each article as soon as it is finished. Its writing stops if the caller leaves."""
        rows = (await asyncio.to_thread(_read, {"text": [*body.texts]}, "claims")).to_pylist()
        prompts = [
            Prompt(row["id"], row["claim"] or "", found[at].facts if found else [], body.seed, body.tokens)
            for at, row in enumerate(rows)
        ]
        order, left = _Order(prompts, body.stream), len(prompts)
        batch = asyncio.ensure_future(self._together(order))
        batch.add_done_callback(lambda _: order.pieces.put_nowait(None))
        try:
            while left:
                if (piece := await order.pieces.get()) is None:
                    raise batch.exception() or RuntimeError("The batch ended early")
                left -= isinstance(piece, Generated)
                yield piece
        finally:
            order.abandoned = True

    @serve.batch(
        max_batch_size=MOST_TEXTS,
        batch_wait_timeout_s=0.03,
        batch_size_fn=lambda orders: sum(len(o.prompts) for o in orders),
    )
    async def _together(self, orders: list[_Order]) -> list[None]:
        loop, began = asyncio.get_running_loop(), time.monotonic()
        rows = [(order, prompt) for order in orders if not order.abandoned for prompt in order.prompts]
        self._rows.observe(len(rows))

        def wanted(row: int) -> bool:
            self._tokens.inc()
            return not rows[row][0].abandoned

        def write() -> None:
            prompts, live = [prompt for _, prompt in rows], [order.stream for order, _ in rows]
            for row, piece in self._generator.stream(prompts, live, wanted):
                loop.call_soon_threadsafe(rows[row][0].pieces.put_nowait, piece)

        await asyncio.to_thread(write)
        # Without the pause, steady clients would fall into groups that take turns in small batches.
        await asyncio.sleep(min(_RETURN_SECONDS, (time.monotonic() - began) / 20))
        return [None] * len(orders)
