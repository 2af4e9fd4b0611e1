"""Requests a second, beside a plain server and beside the same work in one process."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa

from benchmarks.serving.load import Load, articles, claims, free_port, lasting, pressed, server
from fgray.generation.generator import Generator


def _peer_load(precision):
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", "benchmarks.serving.peer", str(port), precision]) as peer:
        try:
            while peer.poll() is None:
                with socket.socket() as trial:
                    if not trial.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.5)
            pressed(url := f"http://127.0.0.1:{port}/v1/detect", articles(), 1, 1)
            return pressed(url, articles(), 32, 15)
        finally:
            peer.terminate()


def detect():
    with server() as address:
        ours = pressed(f"{address}/v1/detect", articles(), 32, 25)
    print(f"fgray: {ours}")
    for precision in ("fp32", "int8"):
        theirs = _peer_load(precision)
        print(f"the peer in {precision}: {theirs}; fgray is {ours.rate / theirs.rate:.2f}x as fast")


def generate():
    work, count = Path(os.environ["FGRAY_WORK"]), 48
    generator = Generator(work / "model", work / "index")

    def written(texts):
        return generator(pa.table({"id": ["0"] * len(texts), "claim": texts}))  # a request's row is number 0

    written(claims()[-1:])
    start = time.monotonic()
    for first in range(0, count, 16):
        written(claims()[first : first + 16])
    alone = count / (time.monotonic() - start)
    with server(work=str(work), only=["generate", "detect"]) as address:
        writing, left = Load(f"{address}/v1/generate", claims()), iter(range(count, -99, -1))
        asyncio.run(writing.clients(16, lambda: next(left) > 0))
        print(f"16 clients: {writing}; {writing.rate / alone:.0%} of {alone:.2f} articles/s in one process")
        detecting, going_on = Load(f"{address}/v1/detect", articles()), lasting(20)

        async def both():
            await asyncio.gather(writing.clients(32, going_on), detecting.clients(4, going_on))

        asyncio.run(both())
        print(f"detection by 4 clients, while 32 generate: {detecting}")
