"""CNN's highlights, each checked alone against the whole index. The constants were chosen on other articles."""

import os
import random
import re
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import fgray
from benchmarks.rows import data
from fgray.checking.checker import Checker, evidence_retriever
from fgray.corpus.cleaning import clean_claim
from fgray.corpus.sentences import first_words
from fgray.evaluation.intervals import share

_COUNT = 300
_NUMBER = re.compile(r"\b\d+\b")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*")


def articles(split):
    files = sorted((data() / "cnn").glob(f"{split}*.parquet"))
    return pa.concat_tables(pq.read_table(file, columns=["highlights", "article"]) for file in files)


def highlights(split, count, *, tuning=False):
    """One each from some articles of the even rows, for tuning, or of the odd. Their first 200 are spent as a test."""
    stream, column = random.Random(0), articles(split)["highlights"].to_pylist()[not tuning :: 2]
    spent = 0 if tuning else 200
    drawn = stream.sample(column, spent + count)[spent:]
    return [clean_claim(stream.choice(lines.split("\n"))) for lines in drawn]


def swapped(claims):
    """Each claim that has a name or a number, with one of them changed. The new name is another claim's."""
    stream, names = random.Random(0), [name for claim in claims for name in _NAME.findall(claim)]
    for claim in claims:
        if places := [*_NUMBER.finditer(claim), *_NAME.finditer(claim)]:
            old = stream.choice(places)
            others = [str(int(old[0]) + more) for more in range(2, 10)] if old[0].isdigit() else names
            yield (
                claim[: old.start()]
                + stream.choice([n for n in others if n not in claim])
                + claim[old.end() :]
            )


def verdicts():
    indexed = highlights("train", _COUNT)
    sets = {
        "indexed": indexed,
        "swapped": list(swapped(indexed)),
        "not indexed": highlights("validation", _COUNT),
    }
    results = iter(
        fgray.check([claim for claims in sets.values() for claim in claims], os.environ["FGRAY_CNN_INDEX"])
    )
    for name, claims in sets.items():
        its = [next(results) for _ in claims]
        shares = {
            verdict: share(np.array([r.verdict == verdict for r in its]))
            for verdict in ("supported", "refuted")
        }
        print(
            f"{name}, {len(claims)} claims:",
            *(f"{verdict} {found:.1%};" for verdict, found in shares.items()),
        )
    for sentence in (
        sentence for result in its for sentence in result.sentences if sentence.verdict == "supported"
    ):
        print(f"- {sentence.text}\n   ", *(each.text for each in sentence.evidence))


def speed():
    """Articles that are not in the index; and the slowest kind, where each sentence has evidence to be read."""
    long = [
        first_words(text, 600)
        for text in articles("validation")["article"].to_pylist()
        if len(text.split()) > 600
    ]
    retriever = evidence_retriever(os.environ["FGRAY_DENSE_INDEX"])
    checker = Checker(retriever)
    checker(pa.table({"id": ["warm-up"], "text": long[:1]}))
    quoted = [
        " ".join(first_words(retriever.texts[n].as_py(), 100) for n in range(at, at + 6))
        for at in range(0, 30, 6)
    ]
    for name, texts in {"new articles": long[1:11], "openings of six indexed articles": quoted}.items():
        seconds = []
        for text in texts:
            start = time.perf_counter()
            checker(pa.table({"id": ["0"], "text": [text]}))
            seconds.append(time.perf_counter() - start)
        print(f"{name}: median {np.median(seconds):.1f} s, slowest {max(seconds):.1f} s")
