"""Each feature's input, from GossipCop, and how each interface is asked for it."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.rows import data

TOKENS = 100  # of a generated article


def work(kind=""):
    return str(Path(os.environ["FGRAY_WORK"], kind))


class Feature(NamedTuple):
    command: str
    rows: int  # the usual size
    columns: dict[str, str]  # each from a column of `articles`
    options: Callable[[], dict]
    core: Callable[[], Callable[[pa.Table], object]] | None = None  # without one, it builds an index
    batch: int = 32
    body: Callable[[list[dict]], dict] | None = None  # of a request


def _retriever():
    from fgray.retrieval.retriever import Retriever

    return Retriever(work("index"))


def _generator():
    from fgray.generation.generator import Generator

    return Generator(work("model"), work("index"), tokens=TOKENS)


def _detector():
    from fgray.detection.detector import Detector

    return Detector()


def _checker():
    from fgray.checking.checker import Checker

    return Checker()


def _rater():
    from fgray.sources.rater import Rater

    rater = Rater(work("rater"))
    return lambda rows: list(rater.ratings(rater(rows)))


def _texts(column, **more):
    return lambda rows: {"texts": [row[column] for row in rows], **more}


_CLAIM, _TEXT = {"claim": "title"}, {"text": "text"}
FEATURES = {
    "index": Feature("index", 13_000, _TEXT, lambda: {"dense": False}),
    "dense-index": Feature("index", 110, _TEXT, dict),
    "retrieve": Feature(
        "retrieve", 800, _CLAIM, lambda: {"index": work("index")}, _retriever, 1024, _texts("claim")
    ),
    "generate": Feature(
        "generate",
        26,
        _CLAIM,
        lambda: {"model": work("model"), "index": work("index"), "tokens": TOKENS},
        _generator,
        body=_texts("claim", tokens=TOKENS),
    ),
    "detect": Feature("detect", 40, _TEXT, dict, _detector, body=_texts("text")),
    "check": Feature(
        "check",
        10,
        {"text": "title", "evidence": "text"},
        dict,
        _checker,
        16,
        lambda rows: _texts("text", evidence=[row["evidence"] for row in rows])(rows),
    ),
    "rate": Feature(
        "rate",
        40,
        {"source": "source", "text": "text"},
        lambda: {"rater": work("rater")},
        _rater,
        body=lambda rows: {"articles": rows},
    ),
}


@cache
def articles():
    """In a random order, and dealt out to 50 made-up sources."""
    table = pq.read_table(data() / "gossipcop.parquet")
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    return table.append_column("source", [[f"outlet{row % 50}.example" for row in range(len(table))]])


def rows_of(feature, count):
    """The articles repeat only where more are asked for than there are."""
    table = articles().take(np.arange(count) % len(articles()))
    return pa.table({name: table[column] for name, column in feature.columns.items()})
