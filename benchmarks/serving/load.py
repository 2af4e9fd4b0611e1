"""Clients that press on a server."""

import asyncio
import socket
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle

import aiohttp
import numpy as np
import pyarrow.parquet as pq

from benchmarks.rows import data
from fgray.serving.plan import Plan
from fgray.serving.server import serving


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def server(**plan):
    return serving(Plan(**plan), port=free_port())


@cache
def column(file, name):
    values = [value for value in pq.read_table(data() / file)[name].to_pylist() if value]
    return [values[at] for at in np.random.default_rng(1).permutation(len(values))]


def articles():
    return column("machine_news.parquet", "text")


def claims():
    return column("gossipcop.parquet", "title")


@dataclass
class Load:
    url: str
    texts: list[str]
    statuses: Counter = field(default_factory=Counter)
    waits: list[float] = field(default_factory=list)  # of the requests that got 200
    seconds: float = 0

    async def clients(self, count, going_on):
        """Each sends its next request when its last is answered."""

        async def client(send):
            while going_on():
                await send()

        await self._run(lambda send: asyncio.gather(*(client(send) for _ in range(count))))

    async def arrivals(self, rate, seconds):
        """At a steady rate, whatever the server does."""

        async def arrive(send):
            async with asyncio.TaskGroup() as requests:
                start = time.monotonic()
                for number in range(round(rate * seconds)):
                    await asyncio.sleep(start + number / rate - time.monotonic())
                    requests.create_task(send())

        await self._run(arrive)

    async def _run(self, plan):
        texts, start = cycle(self.texts), time.monotonic()
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

            async def send():
                began = time.monotonic()
                async with session.post(self.url, json={"texts": [next(texts)]}) as answer:
                    await answer.read()
                self.statuses[answer.status] += 1
                self.waits += [time.monotonic() - began] * (answer.status == 200)

            await plan(send)
        self.seconds = time.monotonic() - start

    @property
    def rate(self):
        return len(self.waits) / self.seconds

    def __str__(self):
        return f"{self.rate:.2f} requests/s, p95 {np.percentile(self.waits, 95):.2f} s, {dict(self.statuses)}"


def lasting(seconds):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() < end


def pressed(url, texts, clients, seconds):
    asyncio.run((load := Load(url, texts)).clients(clients, lasting(seconds)))
    return load
