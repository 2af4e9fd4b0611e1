"""Detectors on generators, articles and outlets that they were not trained on."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
from xxhash import xxh3_64_intdigest

import fgray
from benchmarks.rows import data
from fgray.core.int8 import Int8Model
from fgray.detection.gathering import pair_examples
from fgray.evaluation.verdicts import Outcomes
from fgray.pipelines import detector_training

# OpenAI, Google, Alibaba and Grover; against Meta, Anthropic, Mistral, DeepSeek and EleutherAI.
FIRST = {"ChatGPT", "gpt-3.5-turbo", "gpt-4o", "davinci", "gpt2-xl", "Google-PaLM", "Qwen2-7B", "grover"}
LEFT_OUT = ("gossipcop", "fnc1")  # the corpus that each fold never sees
MACHINE = ("chat", "attacked", "base", "revised")


def is_test(keys):
    """The same two fifths in both folds. Nothing was chosen on them."""
    return keys.map(lambda key: xxh3_64_intdigest(str(key).encode()) % 100 < 40)


def human_corpora():
    outlets = pd.read_parquet(data() / "source_factuality.parquet")
    gossip = pd.read_parquet(data() / "gossipcop.parquet")
    fnc = pd.read_parquet(data() / "fnc1.parquet").drop_duplicates("body").rename(columns={"body": "text"})
    return {
        "outlets": outlets.assign(group=outlets.source, fake=outlets.label == "low"),
        "gossipcop": gossip.assign(group=gossip.id, fake=gossip.label == "fake"),
        "fnc1": fnc.assign(group=fnc.body_id.astype(str), fake=False),
    }


def machine_news():
    news = pd.read_parquet(data() / "machine_news.parquet")
    human = news.label == "human"
    news["set"] = np.select(
        [
            human,
            news.attack != "none",
            news.task.str.endswith("_human"),
            news.collection.isin(["fastdetect", "uchendu"]),
        ],
        ["source articles", "attacked", "revised", "base"],
        "chat",
    )
    return news[~human | ~news.duplicated(["group", "label"])].assign(fake=news.collection == "llmfake")


def split(fold, folder):
    """The labelled training rows, the human training corpora, and the test rows."""
    news, corpora = machine_news(), human_corpora()
    human, seen = news.label == "human", news.generator.isin(FIRST) == (fold == 0)
    labelled = news[~is_test(news.group) & (news.attack == "none") & (human | seen)]
    test, paths = [news[is_test(news.group) & (human | ~seen)]], [data() / "cnn"]
    for name, rows in corpora.items():
        if name in ("outlets", LEFT_OUT[fold]):
            test.append(rows[is_test(rows.group)].sample(600, random_state=0).assign(set=name))
        if name != LEFT_OUT[fold]:
            paths.append(folder / f"{name}.parquet")
            rows[~is_test(rows.group)].filter(["text", "source"]).to_parquet(paths[-1])
    return pa.Table.from_pandas(labelled.drop(columns="id")), paths, pd.concat(test)


@contextmanager
def remembered():
    """The encoder's states and FactGen's samples are the same for every detector, so each is computed once."""
    means, samples, states, pairs = Int8Model.means, detector_training._samples, {}, []

    def known_means(self, ids):
        keys = [hash(tuple(row)) for row in ids]
        if new := {key: row for key, row in zip(keys, ids, strict=True) if key not in states}:
            states.update(zip(new, means(self, list(new.values())), strict=True))
        return np.stack([states[key] for key in keys])

    def known_samples(articles, *more):
        if not pairs:
            pairs.extend([articles, samples(articles, *more)])
        return pairs[1]

    with (
        patch.object(Int8Model, "means", known_means),
        patch.object(detector_training, "_samples", known_samples),
    ):
        yield pairs


def run():
    cnn = Path(os.environ["FGRAY_CNN_RUN"])
    detectors = {
        "trained default": {"model": cnn / "model", "index": cnn / "index"},
        "built-in's recipe": {},
        "ngram": {"kind": "ngram", "settings": {"detector.ngram.human_articles": 2000}},
    }
    with tempfile.TemporaryDirectory() as scratch, remembered() as pairs:
        for name, options in detectors.items():
            tested = []
            for fold in (0, 1):
                labelled, human, test = split(fold, Path(scratch))
                settings, began = (
                    options.get("settings", {}) | {"detector.test_share": 0},
                    time.perf_counter(),
                )
                detector = fgray.train_detector(
                    labelled,
                    out=Path(scratch, f"{name} {fold}"),
                    human=human,
                    recipe="cpu",
                    **options | {"settings": settings},
                )
                if (name, fold) == ("trained default", 0):  # nothing is remembered yet
                    print(f"training took {(time.perf_counter() - began) / 60:.1f} min")
                samples = [
                    {"text": e.text, "group": e.group, "set": "factgen" if e.machine else "cnn"}
                    for e in pair_examples(*pairs)
                    if e.use == "test"
                ]
                test = pd.concat([test, pd.DataFrame(samples)])
                tested.append(test.assign(result=list(fgray.detect(list(test.text), detector.folder))))
            report(name, pd.concat(tested, ignore_index=True))


def report(name, rows):
    machine, sets = rows.set.isin([*MACHINE, "factgen"]).to_numpy(), rows.set.to_numpy()
    outcomes = Outcomes.of(rows.result, machine, rows.group)
    left_out, words = np.isin(sets, ["outlets", *LEFT_OUT]), rows.text.str.split().str.len().to_numpy()
    print(f"### {name}")
    for each in (*MACHINE, "factgen"):
        humans = sets == "cnn" if each == "factgen" else left_out | (sets == "source articles")
        found = outcomes.figures((sets == each) | humans)
        print(f"{each}, {found.machine} texts: AUROC {found.auroc:.3f}, caught {found.caught:.1%}")
    for each in ("chat", "attacked"):
        found = outcomes.figures(np.isin(sets, [each, "source articles"]))
        print(f"{each}, against the source articles alone: AUROC {found.auroc:.3f}")
    humans = {
        "left-out outlets": left_out,
        **{each: sets == each for each in ("outlets", *LEFT_OUT, "source articles")},
        "fake or low-rated": ~machine & rows.fake.eq(True).to_numpy(),
        "left out, under 200 words": left_out & (words < 200),
        "left out, 200 to 599 words": left_out & (words >= 200) & (words < 600),
        "left out, 600 words or more": left_out & (words >= 600),
    }
    for each, chosen in humans.items():
        found = outcomes.figures(chosen)
        print(f"{each}, {found.human} texts: false positives {found.false_positives:.2%}")
    print(
        f"abstained on {np.isneginf(outcomes.scores[words > 100]).mean():.2%} of texts over 100 words",
        flush=True,
    )
