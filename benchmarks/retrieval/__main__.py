"""Retrieval beside its peers: `FGRAY_DATA=... python -m benchmarks.retrieval [ROW...]`."""

import argparse
import os

from benchmarks.retrieval import dense, documents, embedding, facts, indexing, resume, startup

ROWS = {
    "index": lambda: indexing.run(1),
    "index-10x": lambda: indexing.run(10),
    "documents": lambda: documents.run(1),
    "documents-10x": lambda: documents.run(10),
    "embedding": embedding.run,
    "facts": facts.run,
    "agreement": facts.agreement,
    "dense": dense.run,
    "startup": startup.run,
    "own-article": facts.own_article,
    "resume": resume.run,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", nargs="*", default=ROWS, metavar="ROW", help=f"any of: {', '.join(ROWS)}")
rows = parser.parse_args().rows
if unknown := set(rows) - set(ROWS):
    parser.error(f"no such row: {', '.join(unknown)}")
if "FGRAY_DATA" not in os.environ:
    parser.error("set FGRAY_DATA to a folder with cnn/train-*.parquet")
for row in rows:
    print(f"## {row}", flush=True)
    ROWS[row]()
