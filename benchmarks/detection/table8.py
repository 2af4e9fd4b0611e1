"""The paper's Table 8: articles generated from GossipCop's fake claims, against its real articles."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import fgray
from benchmarks.rows import data
from fgray.corpus.reader import open_corpus
from fgray.corpus.selection import held_out_pairs
from fgray.corpus.sentences import first_words
from fgray.detection.normalising import normalised
from fgray.detection.prose import unreadable, word_count
from fgray.detection.scorer import read
from fgray.detection.stored import StoredDetector
from fgray.evaluation.intervals import share
from fgray.generation.generator import UnmarkedSamples
from fgray.generation.stored import StoredModel
from fgray.pipelines.generating import run_generator

PAIRS = 300  # for training, and as many for the test
SPARE = 30  # for samples that come out too short
CALIBRATION = 20  # accuracy does not use it


def unseen_articles(model):
    """The real and the fake articles that the generator was not trained on."""
    file = data() / "gossipcop.parquet"
    with open_corpus(file, "articles") as corpus:
        trained_on = StoredModel(model).trained_on()
        rows = held_out_pairs(
            corpus.with_hash_splits(), ["validation", "test"], 5000, 0, trained_on
        ).to_pandas()
    rows = rows.merge(pd.read_parquet(file, columns=["id", "label"]).drop_duplicates("id"))
    rows["plain"] = rows.text.map(normalised)
    rows = rows[rows.plain.map(unreadable).isna() & ~rows.plain.str[:200].duplicated()]
    return rows[rows.label == "real"], rows[rows.label == "fake"][: 2 * PAIRS + SPARE]


def matched(real, other):
    """Pairs of the same length, the first half for training."""
    pairs = [(a, b, min(word_count(a), word_count(b)) - 1) for a, b in zip(real, other, strict=False)]
    pairs = [(first_words(a, words), first_words(b, words)) for a, b, words in pairs]
    pairs = [pair for pair in pairs if not any(map(unreadable, pair))][: 2 * PAIRS]
    return pairs[:PAIRS], pairs[PAIRS:]


def labelled(pairs, more):
    rows = [
        {"text": text, "label": label, "group": str(row)}
        for row, pair in enumerate(pairs)
        for text, label in zip(pair, ("human", "machine"), strict=True)
    ]
    return pa.Table.from_pylist(rows + [{"text": text, "label": "human"} for text in more])


def run():
    work = Path(os.environ["FGRAY_GOSSIPCOP_RUN"])
    real, fake = unseen_articles(work / "model")
    claims = pa.Table.from_pandas(fake[["claim", "text"]])
    samples = run_generator(UnmarkedSamples, claims, work / "model", work / "index", None, 0)
    training, test = matched(real.plain, [normalised(sample.text) for sample in samples])
    by_people, _ = matched(real.plain, [first_words(text, 150) for text in fake.plain])
    rivals = {
        "factgen": ("factgen", training, {}),
        "roberta": ("roberta", training, {"pretrained": "FacebookAI/roberta-base"}),
        "blend": ("blend", training, {}),
        "human-written fake news": ("ngram", by_people, {}),
    }
    print(f"{len(training)} training pairs and {len(test)} test pairs")
    for name, (kind, pairs, changes) in rivals.items():
        own = changes | {"calibration_articles": CALIBRATION, "calibration_words": 50}
        with tempfile.TemporaryDirectory() as out:
            fgray.train_detector(
                labelled(pairs, real.plain[-CALIBRATION:]),
                out=out,
                kind=kind,
                model=work / "model" if kind == "factgen" else None,
                recipe="cpu",
                settings={"detector": {"training_pairs": 0, "test_share": 0, kind: own}},
            )
            (member,) = StoredDetector(out).members
            accuracy(name, member, test)
            if kind == "factgen":
                alone = replace(member, settings=member.settings.model_copy(update={"tail": 0}))
                accuracy("factgen, h_Y alone", alone, test)


def accuracy(name, member, test):
    scores = np.array([reading.score for reading in read(member.scorer, [t for pair in test for t in pair])])
    print(f"{name}: accuracy {share((scores > 0) == [False, True] * len(test)):.3f}", flush=True)
