"""Units of work, in this process or on a pool of Ray Data actors."""

import logging
import pickle
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast
from uuid import uuid4

import pyarrow as pa

from fgray.core.errors import FgrayError
from fgray.core.progress import log, track
from fgray.pipelines import runtime

U = TypeVar("U")
V = TypeVar("V")

_RETRIES = 2  # of a pool that died without finishing a unit
_ACTOR_CPU = 0.9  # of each core, so that a pool never holds every CPU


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
            stack.enter_context(_quiet_ray_data())
            finished = stack.enter_context(closing(_on_actors(worker, units, gpu)))
        else:
            finished = (pair for pair in enumerate(map(worker(), units)))
        update, done = stack.enter_context(track(what, sum(sizes))), 0
        for number, result in finished:
            update(done := done + sizes[number])
            yield number, result


@contextmanager
def _quiet_ray_data() -> Iterator[None]:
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
