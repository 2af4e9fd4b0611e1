"""The command line of a benchmark: run the rows that are named, or all."""

import argparse
import os
from pathlib import Path


def data():
    return Path(os.environ["FGRAY_DATA"])


def run_rows(rows, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("rows", nargs="*", default=rows, metavar="ROW", help=f"any of: {', '.join(rows)}")
    chosen = parser.parse_args().rows
    if unknown := set(chosen) - set(rows):
        parser.error(f"no such row: {', '.join(unknown)}")
    if "FGRAY_DATA" not in os.environ:
        parser.error("set FGRAY_DATA to the folder of data that docs/benchmarks.md describes")
    for row in chosen:
        print(f"## {row}", flush=True)
        rows[row]()
