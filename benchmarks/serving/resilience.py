"""Scaling, a killed replica, and lasting overload."""

import asyncio
import os
import signal
import time

import psutil

from benchmarks.serving.load import Load, articles, claims, pressed, server
from fgray.serving.server import NAME


def _running(deployment):
    from ray import serve

    return serve.status().applications[NAME].deployments[deployment].replica_states.get("RUNNING", 0)


def _processes(title):
    family = psutil.Process().children(recursive=True)
    return [
        each
        for each in family
        if each.status() != psutil.STATUS_ZOMBIE and title in "".join(each.cmdline()[:1])
    ]


async def _until(condition):
    start = time.monotonic()
    while not await asyncio.to_thread(condition):
        if time.monotonic() - start > 300:
            raise TimeoutError
        await asyncio.sleep(0.5)
    return time.monotonic() - start


async def _burst(load, deployment, clients):
    going_on = True
    pressing = asyncio.create_task(load.clients(clients, lambda: going_on))
    print(f"{deployment}: from 1 replica to 2 in {await _until(lambda: _running(deployment) == 2):.0f} s")
    await asyncio.sleep(3)
    os.kill(_processes(f"ServeReplica:{NAME}:{deployment}")[0].pid, signal.SIGKILL)
    await asyncio.sleep(10)
    await _until(lambda: _running(deployment) == 2)
    going_on = False
    await pressing
    print(f"with one killed meanwhile: {load}")


def replicas():
    """With the default wait before scaling up, and a short one before scaling down."""
    with server(work=os.environ["FGRAY_WORK"], only=["retrieve", "detect"], downscale_seconds=10) as address:
        for route, texts, deployment, clients in [
            ("detect", articles(), "Detection", 48),
            ("retrieve", claims(), "Retrieval", 120),
        ]:
            asyncio.run(_burst(Load(f"{address}/v1/{route}", texts), deployment, clients))
            seconds = asyncio.run(_until(lambda deployment=deployment: _running(deployment) == 1))
            print(f"back to 1 after {seconds:.0f} s of quiet")


def overload():
    with server() as address:
        load = Load(f"{address}/v1/detect", articles())
        rate, memory = 3 * pressed(load.url, articles(), 32, 10).rate, []

        async def watched():
            arriving = asyncio.create_task(load.arrivals(rate, 300))
            while not (await asyncio.wait([arriving], timeout=30))[0]:
                memory.append(sum(each.memory_info().rss for each in _processes("ray::Serve")))
            await arriving

        asyncio.run(watched())
    print(f"{rate:.0f} arrivals a second: {load}")
    print("GB in Serve's processes, every 30 s:", *(f"{size / 1e9:.2f}" for size in memory))
