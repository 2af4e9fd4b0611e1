"""Claims that come with their evidence and a label. The constants were chosen on the other half of the groups."""

import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import roc_auc_score
from xxhash import xxh3_64_intdigest

import fgray
from benchmarks.rows import data
from fgray.checking.premises import words
from fgray.evaluation.intervals import bootstrapped, share


def collection(name, *, tuning=False):
    rows = pq.read_table(data() / "claims.parquet", filters=[("collection", "=", name)]).to_pylist()
    return [row for row in rows if xxh3_64_intdigest(row["group"].encode()) % 2 != tuning]


def checked(rows):
    return fgray.check(pa.Table.from_pylist(rows).select(["claim", "evidence"]))


def _overlap(row, phrases):
    claim, evidence = list(phrases(words(row["claim"]))), set(phrases(words(row["evidence"])))
    return sum(phrase in evidence for phrase in claim) / max(1, len(claim))


def qags():
    for name in ("qags_cnndm", "qags_xsum"):
        rows = collection(name)
        scores = {
            "support": [result.support for result in checked(rows)],
            "word overlap": [_overlap(row, list) for row in rows],
            "overlap of word pairs": [_overlap(row, pairwise) for row in rows],
        }
        truth = [row["label"] == "supported" for row in rows]

        def aurocs(drawn, truth=truth, scores=scores):
            return [roc_auc_score(truth, each, sample_weight=drawn) for each in scores.values()]

        found = bootstrapped(aurocs, np.array([row["group"] for row in rows]))
        print(
            f"{name}, {len(rows)} claims, AUROC:",
            *(f"{k} {v:.3f};" for k, v in zip(scores, found, strict=True)),
        )


def verdicts():
    stream, sets = random.Random(0), {"fever_symmetric": collection("fever_symmetric")}
    sets["climate_fever"] = stream.sample(
        [r for r in collection("climate_fever") if r["label"] != "conflicting"], 100
    )
    sets["another group's evidence"] = [
        row
        | {
            "evidence": stream.choice([r for r in rows if r["group"] != row["group"]])["evidence"],
            "label": "not_enough",
        }
        for rows in map(collection, ("fever_symmetric", "qags_cnndm", "qags_xsum"))
        for row in stream.sample(rows, 50)
    ]
    for name, rows in sets.items():
        pairs = [(row["label"], result.verdict) for row, result in zip(rows, checked(rows), strict=True)]
        right = share(np.array([label == verdict for label, verdict in pairs]))
        print(
            f"{name}, {len(rows)} claims: accuracy {right:.3f}; by label and verdict:", dict(Counter(pairs))
        )
