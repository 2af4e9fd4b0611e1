"""Every feature through every interface: `python -m benchmarks.interfaces [ROW...]`. FGRAY_WORK names a work folder."""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.interfaces.features import FEATURES, rows_of
from benchmarks.interfaces.ways import WAYS
from benchmarks.rows import run_rows
from benchmarks.timing import FGRAY


def compare(name):
    feature, rates = FEATURES[name], {}
    sizes = (1, feature.rows, 10 * feature.rows)
    with tempfile.TemporaryDirectory() as folder:
        for size in sizes:
            pq.write_table(rows_of(feature, size), f"{folder}/{size}.parquet", row_group_size=5000)
        for way in WAYS if feature.core else ("core", "command"):  # the large index is built on Ray Data
            subprocess.run(
                [sys.executable, "-m", "benchmarks.interfaces.ways", name, way, folder], check=True
            )
            (one, _), (usual, memory), (large, most) = json.loads(Path(folder, "figures.json").read_text())
            rates[way] = sizes[2] / large
            print(
                f"{way}: one row {one:.2f} s; {sizes[1]:,} at {sizes[1] / usual:,.2f}/s in {memory:.2f} GB; "
                f"{sizes[2]:,} at {rates[way]:,.2f}/s in {most:.2f} GB, {rates[way] / rates['core']:.0%} of the core",
                flush=True,
            )


def help_page():
    seconds = []
    for _ in range(11):
        start = time.perf_counter()
        subprocess.run([FGRAY, "--help"], stdout=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - start)
    print(f"fgray --help: median {sorted(seconds)[5]:.3f} s")


run_rows({"help": help_page, **{name: partial(compare, name) for name in FEATURES}}, __doc__)
