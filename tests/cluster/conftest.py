"""A real cluster on loopback: a head without CPUs, and workers that each have a cache of their own."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from fgray.pipelines.runtime import LOOPBACK, _private_home

ROOT = Path(__file__).parents[2]


class Cluster:
    def __init__(self, folder, home, free_port, until):
        self.folder, self.until, self.started = folder, until, []
        port, dashboard = free_port(), free_port()
        self.address, self.dashboard = f"127.0.0.1:{port}", f"http://127.0.0.1:{dashboard}"
        self.environment = {**os.environ, **LOOPBACK} | {
            "HOME": home,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_AUTH_TOKEN": os.urandom(32).hex(),
            "FGRAY_API_KEY": os.urandom(16).hex(),
            "RAY_health_check_period_ms": "500",  # so that a dead node is noticed soon
            "RAY_TMPDIR": str(folder),
        }
        ports = [
            f"--port={port}",
            f"--dashboard-port={dashboard}",
            f"--dashboard-agent-listen-port={free_port()}",
        ]
        small = ["--num-cpus=0", "--num-gpus=0", "--object-store-memory=200000000"]
        anywhere = ["--min-worker-port=0", "--max-worker-port=0"]
        self.start(
            "ray", "start", "--head", "--block", "--node-ip-address=127.0.0.1", *ports, *small, *anywhere
        )
        self.workers = []

    def start(self, *command, **variables):
        number = len(self.started)
        own = {"FGRAY_CACHE": str(self.folder / f"cache-{number}"), **variables}
        with (log := self.folder / f"{number}.log").open("w") as file:
            process = subprocess.Popen(
                list(map(str, command)), cwd=ROOT, env=self.environment | own, stdout=file, stderr=file
            )
        process.log = log
        self.started.append(process)
        return process

    def finish(self, process):
        assert process.wait(900) == 0, process.log.read_text()[-4000:]
        return process.log.read_text()

    def fgray(self, *arguments, **variables):
        return self.start("fgray", *arguments, RAY_ADDRESS=self.address, **variables)

    def ask(self, path, **parameters):
        token = {"authorization": f"Bearer {self.environment['RAY_AUTH_TOKEN']}"}
        return httpx.get(
            self.dashboard + path, params=parameters, headers=token, trust_env=False, timeout=60
        ).json()

    def live(self, kind):
        with suppress(httpx.TransportError, KeyError, ValueError):
            alive = {"filter_keys": "state", "filter_predicates": "=", "filter_values": "ALIVE"}
            return self.ask(f"/api/v0/{kind}", **alive)["data"]["result"]["result"]
        return []

    def with_workers(self, count):
        def up():
            for node in (self.started[0], *self.workers):
                assert node.poll() is None, node.log.read_text()[-4000:]
            return len(self.live("nodes")) == len(self.workers) + 1

        while len(self.workers) > count:
            self.lose_a_worker()
        while (
            self.until(up) and len(self.workers) < count
        ):  # nodes that start together choose the same socket
            self.workers.append(
                self.start(sys.executable, Path(__file__).with_name("worker_node.py"), self.address)
            )

    def lose_a_worker(self):
        self.kill(self.workers.pop(0))

    def kill(self, process):
        """It and all that it started, with no warning."""
        with suppress(psutil.NoSuchProcess):
            top = psutil.Process(process.pid)
            for each in [top, *top.children(recursive=True)] if process.poll() is None else []:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()


@pytest.fixture(scope="package")
def head(s3, free_port, until):
    folder = Path(tempfile.mkdtemp())  # short, for the paths of Ray's sockets
    with _private_home() as home:
        cluster = Cluster(folder, home, free_port, until)
        try:
            cluster.with_workers(0)
            yield cluster
        finally:
            for process in reversed(cluster.started):
                cluster.kill(process)
            shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def cluster(head):
    head.with_workers(2)
    return head
