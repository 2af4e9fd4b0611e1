"""One feature through one interface, in a process of its own. The arguments are those two and a folder.

The folder has an input file for each size, and gets the seconds and the peak memory for each.
"""

import asyncio
import json
import os
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq

import fgray
from benchmarks.interfaces.features import FEATURES, work
from benchmarks.timing import FGRAY, execute, peak_memory
from fgray.corpus.reader import open_corpus

_CLIENTS, _TEXTS = 4, 16  # texts in a request


def _out(feature, file, way):
    return file.with_name(f"{way}-{file.stem}{'.jsonl' if feature.core else ''}")


def core(feature, files):
    """The class that every interface calls, already loaded; or an index built without Ray."""
    if not feature.core:
        fgray.index(files[0], _out(feature, files[0], "warm-up"), ray_above=10**9, **feature.options())
        yield from python(feature, files, "core", ray_above=10**9)
        return
    call = feature.core()
    for number, file in enumerate([files[0], *files]):
        with open_corpus(file, "claims" if "claim" in feature.columns else "checked") as corpus:
            rows, start = corpus.read(), time.perf_counter()
        for first in range(0, len(rows), feature.batch):
            call(rows[first : first + feature.batch])
        if number:
            yield time.perf_counter() - start, peak_memory(os.getpid())


def python(feature, files, way="python", **more):
    """Each call loads its models. The first also imports their libraries."""
    for file in files:
        start = time.perf_counter()
        getattr(fgray, feature.command)(file, out=_out(feature, file, way), **feature.options(), **more)
        yield time.perf_counter() - start, peak_memory(os.getpid())


def command(feature, files):
    options = [
        f"--no-{name}" if value is False else f"--{name}={value}" for name, value in feature.options().items()
    ]
    for file in files:
        start = time.perf_counter()
        peak = execute(FGRAY, feature.command, file, "--out", _out(feature, file, "command"), *options)
        yield time.perf_counter() - start, peak


def ray_data(feature, files):
    """Forced at any size, on a Ray that is already up. Each call starts its own actors."""
    from fgray.pipelines import batches, pool, runtime

    peaks = []

    def on_ray(*given, **options):
        for each in pool.map_units(*given, **options | {"on_ray": True}):
            yield each
            if each[0] % 8 == 0:  # while the actors live
                peaks.append(peak_memory(os.getpid()))

    batches.map_units = on_ray
    with runtime.ray_session():
        for seconds, _ in python(feature, files, "ray"):
            yield seconds, max(peaks)


def http(feature, files):
    import aiohttp

    from benchmarks.serving.load import server

    async def send(url, rows):
        bodies = iter([feature.body(rows[first : first + _TEXTS]) for first in range(0, len(rows), _TEXTS)])
        async with aiohttp.ClientSession(raise_for_status=True) as session:

            async def client():
                for body in bodies:
                    await (await session.post(url, json=body)).read()

            await asyncio.gather(*(client() for _ in range(_CLIENTS)))

    with server(work=work(), only=[feature.command], replicas=1) as address:
        for file in files:
            rows, start = pq.read_table(file).to_pylist(), time.perf_counter()
            asyncio.run(send(f"{address}/v1/{feature.command}", rows))
            yield time.perf_counter() - start, peak_memory(os.getpid())


WAYS = {"core": core, "Python": python, "command": command, "Ray Data": ray_data, "HTTP": http}

if __name__ == "__main__":
    name, way, folder = sys.argv[1:]
    inputs = sorted(Path(folder).glob("*.parquet"), key=lambda file: int(file.stem))
    Path(folder, "figures.json").write_text(json.dumps(list(WAYS[way](FEATURES[name], inputs))))
