"""The training loop on real Ray Train workers and DeepSpeed, against a bare PyTorch loop."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, fields, replace

import cloudpickle
import psutil
import pyarrow as pa
import pytest
import torch
from safetensors.torch import load_file, save_file

from fgray.core.errors import FgrayError
from fgray.core.storage import save_table
from fgray.generation.task import GeneratorTask
from fgray.generation.weights import from_pretrained
from fgray.pipelines.fitting import Job, fit
from fgray.pipelines.loss_log import read_losses


@pytest.fixture
def job(tiny_recipe, sample, tmp_path):
    model, tokenizer = from_pretrained(tiny_recipe.model, seed=0)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    save_file(model.state_dict(), tmp_path / "start")
    rows = [
        {"claim": row["highlights"], "text": row["article"][: 40 + 25 * i]}
        for i, row in enumerate(sample[:10])
    ]
    save_table(tmp_path / "pairs", pa.Table.from_pylist(rows))
    save_table(tmp_path / "facts", pa.table({"row": range(10), "facts": [[f"Fact {i}."] for i in range(10)]}))
    schedule = tiny_recipe.training.model_copy(update={"batch": 5, "reconstruction_weight": 0.5})
    files = [tmp_path / name for name in ("start", "pairs", "facts")]
    task = GeneratorTask(model.architecture, schedule, 0, 10, tmp_path, *files)
    loop = tiny_recipe.loop.model_copy(update={"precision": "fp32", "ramp": 0.25})
    return Job(task, loop, 0, tmp_path, tmp_path / "scratch")


def bare_loop(job):
    """The losses and the weights."""
    task = replace(job.task)
    module = task.module()
    groups = [{"params": parameters, "lr": rate} for parameters, rate in task.groups(module)]
    optimiser = torch.optim.Adam(groups, betas=job.loop.betas)
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, [0.5, 1, 1, 0.8, 0.6, 0.4, 0.2, 0].__getitem__)
    losses = []
    for phase in task.phases:
        for step in range(phase.steps):
            batch = task.batch(phase, step)
            loss = module(batch, batch)["loss"]
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(module.parameters(), job.loop.clip)
            optimiser.step()
            rates.step()
            losses.append(loss.item())
    return losses, module.model.state_dict()


def with_loop(job, **changes):
    return replace(job, loop=job.loop.model_copy(update=changes))


def assert_trained_as_in_a_bare_loop(job, steps):
    losses, weights = bare_loop(job)
    assert [step["phase"] for step in steps] == ["warm_up"] * 2 + ["stage1"] * 3 + ["stage2"] * 2
    assert [step["loss"] for step in steps] == pytest.approx(losses, abs=5e-5)
    exported = load_file(job.folder / "weights.safetensors")
    assert exported.keys() == weights.keys()
    torch.testing.assert_close(exported["tokens.weight"], weights["tokens.weight"], atol=2e-4, rtol=0)


@pytest.mark.parametrize(("workers", "zero", "micro_batch"), [(2, 2, 2), (2, 3, 8)])
def test_one_worker_and_two_have_the_same_losses(shared_ray, job, workers, zero, micro_batch):
    """Each is within 5e-5 of the bare loop, as one worker is below, so they are within 1e-4 of each other."""
    assert_trained_as_in_a_bare_loop(
        job, fit(with_loop(job, zero=zero, micro_batch=micro_batch), "", workers)
    )


def failing(task, kill):
    """The task, but the first time that it reaches stage 2 a worker dies or, without `kill`, the gradient is NaN."""

    @dataclass(frozen=True)
    class Failing(GeneratorTask):
        def batch(self, phase, step):
            with (self.folder / "drawn").open("a") as file:
                print(phase.name, file=file)
            if phase.name == "stage2" and not (self.folder / "failed").exists():
                (self.folder / "failed").touch()
                if kill:
                    time.sleep(5)  # Ray Train learns of a checkpoint by polling
                    os.kill(os.getpid(), signal.SIGKILL)
                # Only in this worker's process. The root of 0 adds nothing, and has no finite slope.
                gelu = torch.nn.functional.gelu
                torch.nn.functional.gelu = lambda x, **options: gelu(x, **options) + (x - x.detach()).sqrt()
            return super().batch(phase, step)

    return Failing(*(getattr(task, field.name) for field in fields(task)))


def test_a_killed_worker_goes_on_from_the_checkpoint_with_the_same_losses(shared_ray, job):
    steps = fit(with_loop(replace(job, task=failing(job.task, kill=True)), checkpoint_minutes=1e-9), "", 1)
    assert (job.folder / "drawn").read_text().split() == ["warm_up"] * 2 + ["stage1"] * 3 + ["stage2"] * 3
    assert_trained_as_in_a_bare_loop(job, steps)


def test_a_run_stopped_by_a_bad_gradient_keeps_its_checkpoint_and_resumes_on_more_workers(shared_ray, job):
    with pytest.raises(FgrayError, match="finite at step 6"):
        fit(with_loop(replace(job, task=failing(job.task, kill=False)), checkpoint_minutes=1e-9), "", 1)
    assert [path.name for path in job.checkpoints.glob("step-*")] == ["step-5"]
    (job.folder / "drawn").unlink()
    steps = fit(replace(job, task=failing(job.task, kill=False)), "", 2)
    assert set((job.folder / "drawn").read_text().split()) == {"stage2"}
    assert_trained_as_in_a_bare_loop(job, steps)


DRIVER = """
import pickle, sys
from fgray.pipelines.fitting import fit
try:
    fit(pickle.load(sys.stdin.buffer), "", 1)
except KeyboardInterrupt:
    sys.exit(130)
"""


def stopped(job, stop, at):
    """Train in a driver of its own, and signal it at a step. Gives its status, and the worker's addresses."""

    @dataclass(frozen=True)
    class Waiting(GeneratorTask):
        def batch(self, phase, step):
            if (phase.name, step) == at:
                time.sleep(4)  # Ray Train learns of a checkpoint by polling
                (self.folder / f"waiting-{os.getpid()}").touch()
                time.sleep(300)
            return super().batch(phase, step)

    waiting = replace(job, task=Waiting(*(getattr(job.task, field.name) for field in fields(job.task))))
    with subprocess.Popen([sys.executable, "-c", DRIVER], stdin=subprocess.PIPE) as driver:
        driver.stdin.write(cloudpickle.dumps(with_loop(waiting, checkpoint_minutes=1e-9)))
        driver.stdin.close()
        while not (mark := next(job.folder.glob("waiting-*"), None)):
            assert driver.poll() is None
            time.sleep(0.1)
        mark.unlink()
        sockets = psutil.Process(int(mark.name.split("-")[1])).net_connections("inet")
        started = psutil.Process(driver.pid).children(recursive=True)
        names = {process: process.name() for process in started}
        driver.send_signal(stop)
        status = driver.wait(60)
    # After a kill, Ray's two idle agents take a minute to notice. Nothing else may stay.
    agents = [process for process in started if names[process].endswith("Agent") and stop == signal.SIGKILL]
    _, left = psutil.wait_procs(set(started) - set(agents), timeout=30)
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []
    for agent in filter(psutil.Process.is_running, agents):
        agent.kill()
    return status, {socket.laddr.ip for socket in sockets}


def test_after_ctrl_c_and_after_a_killed_driver_it_resumes_with_the_same_losses(shared_ray, job):
    status, addresses = stopped(job, signal.SIGINT, ("stage1", 1))
    assert status == 130
    # torch's TCP store would listen on every interface and call the DNS server.
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1"}
    first = read_losses(job.losses)
    assert stopped(job, signal.SIGKILL, ("stage2", 1))[0] == -9
    second, steps = read_losses(job.losses), fit(job, "", 1)
    assert (steps[:3], steps[:6]) == (first, second)  # with their seconds, so none was taken again
    assert_trained_as_in_a_bare_loop(job, steps)


def test_more_workers_than_examples_are_refused(shared_ray, job):
    with pytest.raises(FgrayError, match="6 workers cannot share a batch of 5"):
        fit(job, "", 6)
