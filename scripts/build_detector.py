"""Rebuild the built-in detector from the data that docs/built-in-detector.md lists.

python scripts/build_detector.py DATA
"""

import logging
import shutil
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

import fgray
from fgray.detection.stored import BUILT_IN

HUMAN = ["cnn", "gossipcop.parquet", "fnc1.parquet", "source_factuality.parquet"]

logging.basicConfig(level=logging.INFO, format="%(message)s")
data = Path(sys.argv[1])
with tempfile.TemporaryDirectory() as scratch:
    fgray.train_detector(
        pq.read_table(data / "machine_news.parquet", filters=[("attack", "=", "none")]),
        human=[data / name for name in HUMAN],
        out=scratch,
        recipe="cpu",
        settings={"detector.test_share": 0},
    )
    shutil.rmtree(BUILT_IN, ignore_errors=True)
    shutil.copytree(scratch, BUILT_IN, ignore=shutil.ignore_patterns(".*"))
BUILT_IN.chmod(0o755)
