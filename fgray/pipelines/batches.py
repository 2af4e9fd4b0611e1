"""The one batch runner. It calls the same worker in this process or on a pool of Ray Data actors."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pydantic import BaseModel

from fgray.core.artefact import Folder, fingerprint, replacing
from fgray.core.progress import log
from fgray.corpus.reader import Corpus, Input, Piece, ReadOptions, Role, open_corpus
from fgray.corpus.results import R, Results, json_lines, unit_folder
from fgray.corpus.writer import check_output, schema_of, write_rows
from fgray.pipelines import runtime
from fgray.pipelines.pool import map_units

_UNITS = 128  # to aim for: enough to balance, and few enough that Ray Data's 20 ms for each does not count
_UNIT_BATCHES = 32  # at most, which bounds the work that a kill loses


def run_batches(
    worker: Callable[[], Callable[[pa.Table], list[R]]],
    corpus: Corpus,
    record: type[R],
    *,
    what: str,
    work: str,
    out: Folder | None = None,
    batch_size: int,
    ray_above: int,
    gpu: bool = False,
) -> Results[R]:
    """One result for each row, in input order. With `out` they are also written, and a killed run resumes.

    `worker` is a picklable factory, and `work` is the fingerprint of its model and settings.
    """
    file = check_output(out, corpus.paths) if out else None
    step = batch_size * min(math.ceil(corpus.rows / batch_size / _UNITS), _UNIT_BATCHES)
    units = [
        _Unit(number, start, min(step, piece.rows - start))
        for number, piece in enumerate(corpus.pieces)
        for start in range(0, piece.rows, step)
    ]
    job = fingerprint(work, corpus.fingerprint, batch_size, step, str(schema_of(record)))
    with unit_folder(file, job) as folder:
        left = [unit for unit in units if not unit.file(folder).exists()]
        if len(left) < len(units):
            log.info(
                f"{what}: going on after {corpus.rows - sum(unit.rows for unit in left):,} finished rows"
            )
        finished = map_units(
            partial(_UnitWorker, worker, corpus.pieces, batch_size),
            left,
            what=what,
            sizes=[unit.rows for unit in left],
            gpu=gpu,
            on_ray=runtime.on_cluster() or corpus.rows > ray_above,
        )
        with closing(finished):
            for number, lines in finished:
                with replacing(left[number].file(folder)) as scratch:
                    scratch.write_bytes(lines)
        results = Results(record, (unit.file(folder).read_bytes() for unit in units))
        if file:
            write_rows(results.rows(), schema_of(record), file)
    return results


def open_batch(
    input: Input | Corpus, role: Role, options: ReadOptions, out: Folder | None
) -> AbstractContextManager[Corpus]:
    """On a cluster, the input is spooled beside `out`, which is on shared storage."""
    scratch = check_output(out).parent if out and runtime.on_cluster() else None
    return open_corpus(input, role, options, scratch=scratch)


class _Unit(NamedTuple):
    piece: int
    start: int
    rows: int

    def file(self, folder: Path) -> Path:
        return folder / f"{self.piece}-{self.start}.jsonl"


class _UnitWorker:
    def __init__(
        self,
        worker: Callable[[], Callable[[pa.Table], Sequence[BaseModel]]],
        pieces: list[Piece],
        batch_size: int,
    ) -> None:
        self.call, self.batch_size = worker(), batch_size
        self.read = lru_cache(1)(lambda piece: pieces[piece].read().table)  # units arrive in order

    def __call__(self, unit: _Unit) -> bytes:
        table = self.read(unit.piece).slice(unit.start, unit.rows)
        results: list[BaseModel] = []
        for start in range(0, len(table), self.batch_size):
            batch = table.slice(start, self.batch_size)
            results += self.call(batch)
            if len(results) != start + len(batch):
                raise RuntimeError(f"The worker gave {len(results) - start} results for {len(batch)} rows")
        return json_lines(results)
