"""A build on Ray that is killed halfway and run again, against an undisturbed one."""

import shutil
import subprocess
import time
from contextlib import suppress

import psutil
import pyarrow.parquet as pq

from benchmarks.retrieval.data import WORK, corpus
from benchmarks.timing import FGRAY, execute


def run():
    file, calm, killed = WORK / "few.parquet", WORK / "undisturbed", WORK / "killed"
    pq.write_table(pq.read_table(corpus()[0])[:768], file)  # six blocks, and enough sentences for IVF
    for folder in (calm, killed):
        shutil.rmtree(folder, ignore_errors=True)
    command = [FGRAY, "index", file, "--ray-above=0", "--out"]
    execute(*command, calm)
    with subprocess.Popen([*command, killed]) as build:
        while len(list(killed.glob("part-*/block-*"))) < 3 and build.poll() is None:
            time.sleep(0.2)
        driver = psutil.Process(build.pid)
        for process in [driver, *driver.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    execute(*command, killed)
    print(
        "the two indexes are", "identical, byte for byte" if _files(calm) == _files(killed) else "DIFFERENT"
    )


def _files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
