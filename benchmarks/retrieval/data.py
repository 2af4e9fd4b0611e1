"""The corpora, claims and indexes. What is built is kept in FGRAY_BENCH, by default a temporary folder."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.rows import data
from benchmarks.timing import FGRAY, execute

WORK = Path(os.environ.get("FGRAY_BENCH") or Path(tempfile.gettempdir(), "fgray-benchmarks"))
WORK.mkdir(parents=True, exist_ok=True)


def corpus(scale=1):
    """CNN's training files. At a larger scale, each further copy deals their paragraphs out afresh."""
    files = sorted((data() / "cnn").glob("train-*.parquet"))
    made = [WORK / f"train-{copy:05}-of-{scale:05}.parquet" for copy in range(1, scale)]
    if not all(path.exists() for path in made):
        articles = pc.split_pattern(column(files, "article").cast(pa.large_string()), "\n").combine_chunks()
        for copy, path in enumerate(made, 1):
            dealt = articles.values.take(np.random.default_rng(copy).permutation(len(articles.values)))
            texts = pc.binary_join(
                pa.LargeListArray.from_arrays(articles.offsets, dealt), pa.scalar("\n", pa.large_string())
            )
            ids = [f"{copy}-{row}" for row in range(len(texts))]
            pq.write_table(
                pa.table({"id": ids, "article": texts}), path, row_group_size=1000, compression="zstd"
            )
    return files + made


def column(files, name):
    return pa.concat_tables(pq.read_table(path, columns=[name]) for path in files)[name]


def claims(count):
    """Highlights from the second training file. The dense index holds the first; tuning used validation's."""
    return column(corpus()[1:2], "highlights").to_pylist()[:count]


def lexical_index(scale):
    return _index(f"lexical-{scale}", *corpus(scale), "--no-dense")


def dense_index():
    return _index("dense", corpus()[0])


def _index(name, *arguments):
    if not (WORK / name / "manifest.json").exists():
        execute(FGRAY, "index", *arguments, "--out", WORK / name)
    return WORK / name
