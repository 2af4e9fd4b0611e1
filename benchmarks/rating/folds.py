"""Each source is rated by a fit to the other four folds, within which every weight and threshold is set."""

import tempfile
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fgray
from benchmarks.rows import data
from fgray.corpus.reader import ReadOptions, open_corpus
from fgray.evaluation.intervals import mean
from fgray.evaluation.ratings import breakdown
from fgray.pipelines.recipe import load_recipe
from fgray.sources.articles import RATINGS, labelled_sources, source_key
from fgray.sources.blend import Features, Reader, fit_blend
from fgray.sources.ordinal import median_rating

# The published method on an encoder that a laptop can train, with class weights for the back-translation.
SMALL = {"pretrained": "sentence-transformers/all-MiniLM-L6-v2", "balance": "weights"}
SMALL |= {"tokens": 128, "epochs": 1, "batch": 16, "rate": 1e-4}


@cache
def rows():
    with open_corpus(
        data() / "source_factuality.parquet", "labelled", ReadOptions(group_column="fold")
    ) as corpus:
        return corpus.read()


@cache
def sources():
    return labelled_sources(rows(), load_recipe("cpu").rater)


def column(name):
    values = dict(zip(map(source_key, rows()["source"].to_pylist()), rows()[name].to_pylist(), strict=True))
    return np.array([values[source.key] or "" for source in sources()])


def over_folds(rate):
    """`rate` takes the numbers of the training sources and of the test sources, and rates the latter."""
    folds, ratings = column("group"), np.empty(len(sources()), int)
    for fold in np.unique(folds):
        ratings[folds == fold] = rate(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
    return ratings


def _ngrams(seen, unseen):
    texts, labels = zip(
        *((text, sources()[at].label) for at in seen for text in sources()[at].texts), strict=True
    )
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True),
        LogisticRegression(C=10, max_iter=300),
    ).fit(texts, labels)
    return [model.predict_proba(sources()[at].texts).mean(0).argmax() for at in unseen]


def _side(leaning):
    sides = (side for side in ("center", "least", "left", "right") if side in leaning)
    return {"least": "center", None: "other"}.get(side := next(sides, None), side)


def report(name, ratings):
    labels = np.array([source.label for source in sources()])
    rivals = {"always high": np.full(len(labels), 2), "n-grams": over_folds(_ngrams)}
    for rival, its in {name: ratings, **rivals}.items():
        for row in breakdown(labels, its, list(map(_side, column("leaning")))):
            if rival == name or row.by == "all":
                print(
                    f"{rival}, {row.by} {row.value}, {row.sources} sources: MAE {row.mae:.3f}, "
                    f"macro-F1 {row.macro_f1 or np.nan:.3f}, accuracy {row.accuracy:.3f}, bias {row.bias:.2f}"
                )
    for rival, its in rivals.items():
        print(f"MAE of {name} less that of {rival}: {mean(abs(ratings - labels) - abs(its - labels)):.3f}")
    print("ratings:", *ratings, sep="")


def blend():
    style, states = Reader(load_recipe("cpu").rater.blend).of_sources([source.texts for source in sources()])
    labels, articles = np.array([(source.label, len(source.texts)) for source in sources()]).T

    def rate(seen, unseen):
        fitted, _ = fit_blend(Features(style[seen], states[seen]), articles[seen], labels[seen])
        scores = fitted.scores(Features(style[unseen], states[unseen]))
        return median_rating(fitted.probabilities(scores, articles[unseen]))

    report("blend", over_folds(rate))


def published(seen, unseen, changes=SMALL):
    keys = pa.array(map(source_key, rows()["source"].to_pylist()))
    training, test = (
        rows()
        .filter(pc.is_in(keys, pa.array([sources()[at].key for at in part])))
        .select(["source", "claim", "text", "label"])
        for part in (seen, unseen)
    )
    with tempfile.TemporaryDirectory() as folder:
        fgray.train_rater(training, folder, recipe="paper", settings={"rater.encoder": changes})
        ratings = {source_key(each.source): RATINGS.index(each.rating) for each in fgray.rate(test, folder)}
    return [ratings[sources()[at].key] for at in unseen]


def encoder():
    report("the published method", over_folds(published))
