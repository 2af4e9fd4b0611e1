"""The one training loop: what each Ray Train worker runs, on DeepSpeed. CPUs and GPUs take the same path."""

import math
import time
from contextlib import nullcontext
from typing import Any

import deepspeed
import ray.train
import torch
from torch import nn

from fgray.core import hardware
from fgray.core.mirror import fetch, keep
from fgray.core.settings import Loop
from fgray.core.task import Phase
from fgray.pipelines import checkpoints
from fgray.pipelines.fitting import Job
from fgray.pipelines.loss_log import LossLog, sound


def rate_factor(loop: Loop, step: int, steps: int) -> float:
    """What every group's own rate is multiplied by. It depends on the step alone, so it survives a resume."""
    ramp = math.ceil(loop.ramp * steps)
    if step < ramp:
        return (step + 1) / ramp
    return (steps - step) / (steps - ramp) if loop.decay else 1.0


def passes(batch: int, workers: int, micro_batch: int) -> int:
    """The forward passes that each worker makes in a step. Each needs at least one example."""
    return min(math.ceil(batch / (workers * micro_batch)), batch // workers)


class Worker:
    def __init__(self, job: Job) -> None:
        self.job, self.task = job, job.task
        context = ray.train.get_context()
        self.rank, self.workers = context.get_world_rank(), context.get_world_size()
        self.passes = passes(self.task.batch_size, self.workers, job.loop.micro_batch)
        self.device = hardware.device()
        torch.set_num_threads(hardware.threads())
        for folder in (job.folder, job.scratch):
            fetch(folder, but=job.checkpoints)
            folder.mkdir(parents=True, exist_ok=True)
        self.module = self.task.module().to(self.device).train()
        self.saved = checkpoints.latest(job.checkpoints)
        self.engine, self.rates = self._engine()

    def _engine(self) -> tuple[Any, list[float]]:
        loop = self.job.loop
        groups: list[dict[str, Any]] = []
        for parameters, rate in self.task.groups(self.module):
            for parameter in parameters:
                parameter.requires_grad_(rate > 0)
            if rate > 0 and parameters:
                groups.append({"params": parameters, "lr": rate})
        bf16 = loop.precision == "auto" and hardware.precision(self.device) == torch.bfloat16
        # This op is compiled on first use, and a compile that is killed leaves a lock that hangs the next run.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        engine, *_ = deepspeed.initialize(
            model=self.module,
            optimizer=torch.optim.Adam(groups, betas=loop.betas, eps=loop.epsilon, fused=True),
            config={
                "train_micro_batch_size_per_gpu": loop.micro_batch,
                "gradient_accumulation_steps": self.passes,
                "gradient_clipping": loop.clip,
                "bf16": {"enabled": bf16},
                # One worker has nothing to exchange, and would only copy its gradients through the bucket.
                "zero_optimization": {"stage": loop.zero, "contiguous_gradients": self.workers > 1},
                "checkpoint": {"load_universal": bool(self.saved and self.saved.universal)},
            },
        )
        return engine, [group["lr"] for group in groups]

    def run(self) -> None:
        self._train()
        self._keep_output()

    def _keep_output(self) -> None:
        if self.rank == 0:
            keep(self.job.folder, but=self.job.scratch)

    def _train(self) -> None:
        plan = [(phase, step) for phase in self.task.phases for step in range(phase.steps)]
        done = self.saved.load(self.engine) if self.saved else 0
        if self._export(done):
            return
        saved = time.monotonic()
        with LossLog(self.job.losses, done) if self.rank == 0 else nullcontext() as record:
            for phase, step in plan[done:]:
                began = time.monotonic()
                figures = self._step(phase, step, done, len(plan))
                done += 1
                if record:
                    record(done, phase.name, figures | {"seconds": time.monotonic() - began})
                if not sound(figures) or self._export(done):
                    return
                (due,) = self._sum([time.monotonic() - saved > 60 * self.job.loop.checkpoint_minutes])
                if due and done < len(plan):
                    self._keep_output()
                    checkpoints.save(self.engine, self.job.checkpoints, done)
                    saved = time.monotonic()

    def _step(self, phase: Phase, step: int, done: int, steps: int) -> dict[str, float]:
        for group, rate in zip(self.engine.optimizer.param_groups, self.rates, strict=True):
            group["lr"] = rate * rate_factor(self.job.loop, done, steps)
        torch.manual_seed(hash((self.job.seed, done, self.rank)))  # for dropout
        batch, shares = self.task.batch(phase, step), self.workers * self.passes
        totals: dict[str, torch.Tensor] = {}
        for share in range(self.rank, shares, self.workers):
            losses = self.engine(batch[share::shares], batch)
            self.engine.backward(
                losses["loss"] * shares
            )  # DeepSpeed averages the shares; they are to be summed
            self.engine.step()
            totals = {name: totals.get(name, 0) + loss.detach() for name, loss in losses.items()}
        figures = dict(zip(totals, self._sum(list(totals.values())), strict=True))
        return figures | {"gradient": float(self.engine.get_global_grad_norm())}

    def _sum(self, values: list[Any]) -> list[float]:
        """Over all workers, so that they agree."""
        total = torch.tensor(values, dtype=torch.float32, device=self.device)
        torch.distributed.all_reduce(total)
        return total.tolist()

    def _export(self, done: int) -> bool:
        """Export what is due, and say whether the task has had enough."""
        due, enough = [name for name, step in self.task.exports.items() if step == done], False
        for name in due:
            parameters: dict[str, nn.Parameter] = dict(self.module.named_parameters())
            with deepspeed.zero.GatheredParameters(list(parameters.values())):
                if self.rank == 0:
                    weights = {key: p.detach().to("cpu", copy=True) for key, p in parameters.items()}
                    enough |= bool(self.task.export(name, weights))
        return bool(due and self._sum([enough])[0])
