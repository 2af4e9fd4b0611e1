"""The one batch runner. It calls the same worker in this process or on a pool of Ray Data actors."""

import logging
import math
import pickle
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast
from uuid import uuid4

import pyarrow as pa
from pydantic import BaseModel

from fgray.core.artefact import Folder, fingerprint, replacing
from fgray.core.errors import FgrayError
from fgray.core.progress import log, track
from fgray.corpus.reader import Corpus, Input, Piece, ReadOptions, Role, open_corpus
from fgray.corpus.results import R, Results, json_lines, unit_folder
from fgray.corpus.writer import check_output, schema_of, write_rows
from fgray.pipelines import runtime

__all__ = ["Results", "map_units", "open_batch", "quiet_ray_data", "run_batches"]

U = TypeVar("U")
V = TypeVar("V")

_UNITS = 128  # to aim for: enough to balance, and few enough that Ray Data's 20 ms for each does not count
_UNIT_BATCHES = 32  # at most, which bounds the work that a kill loses
_RETRIES = 2  # of a pool that died without finishing a unit
_ACTOR_CPU = 0.9  # of each core, so that a pool never holds every CPU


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


def map_units(
    worker: Callable[[], Callable[[U], V]],
    units: Sequence[U],
    *,
    what: str,
    sizes: Sequence[int] | None = None,
    gpu: bool = False,
    on_ray: bool = True,
) -> Generator[tuple[int, V], None, None]:
    """Yield each unit's position and result as it finishes, and show progress in `sizes`.

    `worker` is called once in each process, and what it returns is called on the units.
    """
    if not units:
        return
    sizes = sizes or [1] * len(units)
    with ExitStack() as stack:
        if on_ray:
            stack.enter_context(runtime.ray_session())
            stack.enter_context(quiet_ray_data())
            finished = stack.enter_context(closing(_on_actors(worker, units, gpu)))
        else:
            finished = (pair for pair in enumerate(map(worker(), units)))
        update, done = stack.enter_context(track(what, sum(sizes))), 0
        for number, result in finished:
            update(done := done + sizes[number])
            yield number, result


@contextmanager
def quiet_ray_data() -> Iterator[None]:
    """Within a Ray session, keep Ray Data's bars and logs off the terminal unless the user asked for them."""
    import ray.data

    context, logger = ray.data.DataContext.get_current(), logging.getLogger("ray.data")
    before = context.enable_progress_bars, logger.level
    if not runtime.verbose():
        context.enable_progress_bars = False
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        context.enable_progress_bars = before[0]
        logger.setLevel(before[1])


def _on_actors(
    worker: Callable[[], Callable[[U], V]], units: Sequence[U], gpu: bool
) -> Generator[tuple[int, V], None, None]:
    """When an actor dies, a new pool takes what is left. Ray Data's own restarts would never give up."""
    from ray.exceptions import ObjectLostError, OutOfMemoryError, RayActorError

    left, failures = dict(enumerate(units)), 0
    while left:
        try:
            for number, result in _on_one_pool(worker, left, gpu):
                if isinstance(result, FgrayError):
                    raise result
                del left[number]
                failures = 0
                yield number, result
        except (RayActorError, OutOfMemoryError, ObjectLostError) as error:
            log.debug(error)
            if (failures := failures + 1) > _RETRIES:
                raise FgrayError(
                    "A worker kept dying, most often for lack of memory. --verbose shows why."
                ) from error
            log.warning("A worker died. Starting new workers for the unfinished parts.")


def _on_one_pool(worker: Callable[[], Any], units: dict[int, U], gpu: bool) -> Iterator[tuple[int, Any]]:
    import ray.data

    pool = plan_pool(runtime.nodes(), len(units), gpu)
    variables = {"OMP_NUM_THREADS": str(pool.threads)} | ({} if pool.gpus else {"CUDA_VISIBLE_DEVICES": ""})
    prefix = f"fgray-{uuid4().hex}"
    items = [{"number": number, "unit": pickle.dumps(unit)} for number, unit in units.items()]
    with warnings.catch_warnings(action="ignore"):  # `max_restarts` is deprecated, as yet without a successor
        results = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
            _Actor,
            fn_constructor_args=(worker,),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(
                min_size=1,
                max_size=pool.actors,
                initial_size=pool.actors,
                # A queue hides latency, but with few units the first actor to start would take them all.
                max_tasks_in_flight_per_actor=2 if len(units) > 8 * pool.actors else 1,
            ),
            num_cpus=pool.threads * _ACTOR_CPU,
            num_gpus=pool.gpus,
            runtime_env={"env_vars": variables},
            max_restarts=0,
            ray_remote_args_fn=lambda: {"name": f"{prefix}-{uuid4().hex}"},
        )
    try:
        for block in results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            for row in cast(pa.Table, block).to_pylist():
                yield row["number"], pickle.loads(row["result"])
    finally:
        _end_actors(prefix)


def _end_actors(prefix: str) -> None:
    """Ray Data leaves its actors to the garbage collector, and the next job would wait for their CPUs."""
    import ray

    for name in map(str, ray.util.list_named_actors()):
        if name.startswith(prefix):
            with suppress(ValueError):  # it has just ended
                ray.kill(ray.get_actor(name))


class Pool(NamedTuple):
    actors: int
    threads: int  # of each actor
    gpus: int  # of each actor


def plan_pool(nodes: list[dict[str, float]], units: int, gpu: bool) -> Pool:
    """An actor for each GPU or else each core. With fewer units than that, each takes more cores."""
    if gpu and (with_gpus := [node for node in nodes if node.get("GPU", 0) >= 1 and node.get("CPU")]):
        threads = min(int(node["CPU"] // node["GPU"]) for node in with_gpus)
        return Pool(min(units, sum(int(node["GPU"]) for node in with_gpus)), max(1, threads), 1)
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    if not cores:
        raise FgrayError("The Ray cluster has no CPUs for work. Start a worker node, or unset RAY_ADDRESS.")
    threads = max(1, min(sum(cores) // units, *cores))
    return Pool(min(units, sum(count // threads for count in cores)), threads, 0)


class _Actor:
    """Builds its worker on first use, so that a user's mistake in that comes back like any other."""

    def __init__(self, worker: Callable[[], Callable[[Any], Any]]) -> None:
        self.worker = cache(worker)

    def __call__(self, block: pa.Table) -> pa.Table:
        results = [pickle.dumps(self._run(pickle.loads(unit))) for unit in block["unit"].to_pylist()]
        return pa.table({"number": block["number"], "result": pa.array(results, pa.large_binary())})

    def _run(self, unit: Any) -> Any:
        try:
            return self.worker()(unit)
        except FgrayError as mistake:  # as a value, so that Ray neither wraps nor logs it
            return mistake
