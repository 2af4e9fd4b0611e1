"""Clocks for calls and for whole processes."""

import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

FGRAY = Path(sys.executable).with_name("fgray")


def race(rounds, **contenders):
    """Each contender's best time and its result. They take turns, so that a slow spell hits them all."""
    seconds, results = dict.fromkeys(contenders, float("inf")), {}
    for _ in range(rounds):
        for name, call in contenders.items():
            start = time.perf_counter()
            results[name] = call()
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    return seconds, results


def report(seconds, count=None, unit=None):
    for name, taken in seconds.items():
        figure = f"{count / taken:,.0f} {unit}/s" if count else f"{taken:.2f} s"
        ratio = "" if name == "fgray" else f"; fgray is {taken / seconds['fgray']:.2f}x as fast"
        print(f"{name}: {figure}{ratio}", flush=True)


def execute(*command):
    """Run a command. Returns its `peak_memory`."""
    peak = 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.returncode is None:
            peak = max(peak, peak_memory(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak


def peak_memory(pid):
    """Of the largest of a process and its descendants, in GB (Linux only)."""
    try:
        own = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        children = [
            child
            for path in Path(f"/proc/{pid}/task").glob("*/children")
            for child in path.read_text().split()
        ]
    except (OSError, TypeError):  # it has just ended
        return 0
    return max([own * 1024 / 1e9, *map(peak_memory, children)])
