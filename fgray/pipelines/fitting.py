"""Starting the training loop on Ray Train, and watching it."""

import logging
import math
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fgray.core.errors import FgrayError
from fgray.core.mirror import fetch, keep, stored_bytes
from fgray.core.progress import log, track
from fgray.core.settings import Loop
from fgray.core.task import Task
from fgray.pipelines import runtime
from fgray.pipelines.loss_log import read_losses, sound
from fgray.pipelines.runtime import nodes, on_one_machine, ray_session, users_mistake, verbose

_RESTARTS = 3  # after a worker dies, each from the last checkpoint
# A step frees and asks again for the same large blocks. Left to itself, glibc returns each to the system.
# It does so for any thread but the first, which Ray Train does not use, unless there is one arena.
ALLOCATOR = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**34),
    "MALLOC_ARENA_MAX": "1",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


@dataclass(frozen=True)
class Job:
    task: Task
    loop: Loop
    seed: int
    folder: Path  # for what is kept; every worker sees both folders
    scratch: Path

    @property
    def losses(self) -> Path:
        """JSON Lines, a row for each step."""
        return self.folder / "losses.jsonl"

    @property
    def checkpoints(self) -> Path:
        return self.scratch / "checkpoints"


def fit(job: Job, what: str, workers: int | None = None) -> list[dict[str, Any]]:
    """Train a task through all its phases in one Ray Train run, and give each step's losses.

    The same job resumes from its last checkpoint.
    """
    fitted = job.scratch / "fitted"
    if not fitted.exists():
        keep(job.folder)
        keep(job.scratch)
        _train(job, what, workers)
        fetch(job.folder, but=job.scratch)
    losses = read_losses(job.losses)
    if not sound(losses[-1]):
        raise FgrayError(
            f"The loss or its gradient stopped being finite at step {len(losses)}. Lower the rates. "
            f"Any earlier checkpoint is kept in {job.checkpoints}."
        )
    fitted.touch()
    keep(fitted)
    return losses


def _train(job: Job, what: str, workers: int | None) -> None:
    with ray_session(), tempfile.TemporaryDirectory(prefix="fgray-") as meeting:
        from ray.train import CheckpointConfig, FailureConfig, RunConfig, TrainingFailedError
        from ray.train.torch import TorchTrainer

        from fgray.pipelines.rendezvous import FileRendezvous

        logging.getLogger("ray.train").setLevel(logging.INFO if verbose() else logging.CRITICAL)
        scaling = _scaling(workers, job.task.batch_size)
        local = FileRendezvous(backend="nccl" if scaling.use_gpu else "gloo", folder=meeting)
        trainer = TorchTrainer(
            _work,
            train_loop_config={"job": job},
            torch_config=local if on_one_machine() else None,
            scaling_config=scaling,
            run_config=RunConfig(  # type: ignore[call-arg]  # mypy sees the class of the older Ray Train
                name=job.checkpoints.name,
                storage_path=f"{job.checkpoints.parent}",
                failure_config=FailureConfig(max_failures=_RESTARTS),
                checkpoint_config=CheckpointConfig(num_to_keep=1),
                worker_runtime_env={"env_vars": ALLOCATOR},
            ),
        )
        steps = sum(phase.steps for phase in job.task.phases)
        with track(what, steps) as update, _watching(job.losses, update), _interruptible():
            try:
                trainer.fit()
            except TrainingFailedError as error:
                log.debug(error)
                raise users_mistake(error) or FgrayError(
                    f"Training failed {_RESTARTS + 1} times: {str(error).strip().splitlines()[-1][-300:]}\n"
                    "The same command goes on from the last checkpoint, and --verbose shows more."
                ) from None


def _work(config: dict[str, Job]) -> None:
    from fgray.pipelines.loop import Worker  # only workers pay for importing DeepSpeed

    Worker(config["job"]).run()


def _scaling(workers: int | None, batch: int) -> Any:
    """One worker to a GPU, else one to a node, each with its share of the cores.

    Over several nodes the number is elastic, so that training goes on with those that are left.
    """
    from ray.train import ScalingConfig

    gpus = runtime.gpus()
    usable = [node for node in nodes() if node.get("GPU" if gpus else "CPU")]
    if not usable:
        raise FgrayError("The Ray cluster has no node with a CPU. Start a worker node.")
    workers = workers or min(gpus or len(usable), batch)
    if workers > batch:
        raise FgrayError(f"{workers} workers cannot share a batch of {batch}. Use fewer, or a larger batch.")
    if gpus and workers > gpus:
        raise FgrayError(f"{workers} workers need a GPU each, and there are {gpus}. Lower --workers.")
    to_a_node = math.ceil(workers / len(usable))
    share = min(node.get("CPU", 0) / (node["GPU"] if gpus else to_a_node) for node in usable)
    cpus = math.floor(share) or math.floor(100 * share) / 100
    count: Any = (1, workers) if len(usable) > 1 and workers > 1 else workers
    return ScalingConfig(num_workers=count, use_gpu=gpus > 0, resources_per_worker={"CPU": cpus})


@contextmanager
def _watching(losses: Path, update: Callable[[int], None]) -> Iterator[None]:
    stop = threading.Event()

    def watch() -> None:
        while not stop.wait(1):
            with suppress(FgrayError):  # the store is out of reach for now
                update((stored_bytes(losses) or b"").count(b"\n"))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ray Train takes over Ctrl-C for good, and answers it by ending the program."""
    before = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, before)
