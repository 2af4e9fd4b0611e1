"""The `cpu` recipe's training step on real articles: against the matrix-product peak, and against a bare loop."""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import torch
from torch import nn

from benchmarks.rows import data
from benchmarks.timing import race
from fgray.core import hardware
from fgray.corpus.reader import open_corpus
from fgray.pipelines.fitting import ALLOCATOR, Job, fit
from fgray.pipelines.recipe import load_recipe
from fgray.pipelines.training import prepared_task

STEPS, WARM_UP = 12, 2
PRECISION = hardware.precision(torch.device("cpu"))


def peak():
    """FLOP/s of the best of several large products."""
    rates = []
    for size in (1024, 2048, 3072):
        a, b = torch.randn(2, size, size, dtype=PRECISION)
        seconds, _ = race(8, plain=lambda a=a, b=b: a @ b, turned=lambda a=a, b=b: a @ b.T)
        rates.append(2 * size**3 / min(seconds.values()))
    return max(rates)


def needed_flops(module, example):
    """The products that an example needs, forwards and back: no padding, and no hidden half of causal attention."""

    def weights(*parts):
        return sum(
            layer.weight.numel() for part in parts for layer in part.modules() if isinstance(layer, nn.Linear)
        )

    model, a = module.model, module.model.architecture
    source, claim, article = len(example.source), len(example.claim), len(example.article)
    maps = weights(*(block.memory_kv for block in model.decoder.blocks))
    reconstructor = weights(module.reconstructor) - weights(
        *(b.memory_kv for b in module.reconstructor.body.blocks)
    )
    trained = (
        (source + article) * (weights(model.decoder) - maps)
        + source * (weights(model.to_encoder, model.encoder) + maps)
        + claim * reconstructor
        + sum(example.masked) * a.vocabulary * a.reconstructor.width
        + (source + article) ** 2 * a.decoder.width * a.decoder.blocks
        + 2 * source**2 * a.encoder.width * a.encoder.blocks
    )
    return 6 * trained + 4 * article * a.vocabulary * a.decoder.width  # the token table is frozen


def bare_loop(task, loop):
    """Mixed precision by hand, with fp32 master weights. Gives the seconds, tokens and FLOPs of the timed steps."""
    module, groups = task.module().to(PRECISION).train(), []
    for parameters, rate in task.groups(module):
        for parameter in parameters:
            parameter.requires_grad_(rate > 0)
        groups += [(parameters, [p.detach().float() for p in parameters], rate)] * (rate > 0)
    pairs = [pair for own, masters, _ in groups for pair in zip(own, masters, strict=True)]
    adam = torch.optim.Adam(
        [{"params": m, "lr": rate} for _, m, rate in groups], betas=loop.betas, fused=True
    )
    seconds = tokens = flops = 0
    for step in range(STEPS):
        began, batch = time.perf_counter(), task.batch(task.phases[1], step)
        figures = module(batch, batch)
        figures["loss"].backward()
        for parameter, master in pairs:
            master.grad, parameter.grad = parameter.grad.float(), None
        nn.utils.clip_grad_norm_([master for _, master in pairs], loop.clip)
        adam.step()
        for parameter, master in pairs:
            parameter.data.copy_(master)
        if step >= WARM_UP:
            seconds += time.perf_counter() - began
            tokens += int(figures["tokens"])
            flops += sum(needed_flops(module, example) for example in batch)
    return seconds, tokens, flops


def run():
    lengths = {"warm_up": "0 steps", "stage1": f"{STEPS} steps", "stage2": "0 steps"}
    recipe = load_recipe("cpu", {"training": lengths})
    with tempfile.TemporaryDirectory() as name, open_corpus(data() / "cnn", "articles") as corpus:
        task = prepared_task(corpus.split("validation"), recipe, Path(name), Path(name))
        # A new process, with the workers' settings for the allocator.
        with (
            patch.dict(os.environ, ALLOCATOR),
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        ):
            best, (bare, tokens, flops) = (
                pool.submit(peak).result(),
                pool.submit(bare_loop, task, recipe.loop).result(),
            )
        steps = fit(Job(replace(task), recipe.loop, 0, Path(name), Path(name, "scratch")), "Training")
    print(f"peak: {best / 1e9:.0f} GFLOP/s in {PRECISION}")
    ours = sum(step["seconds"] for step in steps[WARM_UP:])
    for who, seconds in (("bare loop", bare), ("Ray Train and DeepSpeed", ours)):
        print(f"{who}: {tokens / seconds:.0f} tokens/s, {flops / seconds / best:.0%} of the peak")
    print(f"Ray Train and DeepSpeed take {ours / bare - 1:+.1%}")
