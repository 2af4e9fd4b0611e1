"""Balancing a rater's training articles by back-translation. The new texts never reach a user."""

from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa

from fgray.corpus.reader import open_corpus
from fgray.corpus.sentences import first_words
from fgray.pipelines.batches import run_batches
from fgray.sources.articles import RATINGS
from fgray.sources.settings import TranslationSettings
from fgray.sources.translation import (
    LANGUAGES,
    ChainFigures,
    RoundTrip,
    Translated,
    chain_figures,
    rounds_to_balance,
    translator_folder,
)


def back_translated(
    examples: pa.Table, settings: TranslationSettings, seed: int, scratch: Path
) -> tuple[pa.Table, list[ChainFigures]]:
    """The examples, each a `text` and a `label`, with more for the smaller classes. It resumes from `scratch`."""
    labels, originals = examples["label"].to_numpy(), examples["text"].to_pylist()
    rounds, tables, figures = rounds_to_balance(labels, seed), [examples], []
    languages = list(LANGUAGES)[: rounds.max()]
    for language in languages:  # one download for all workers, and a wrong name shows now
        translator_folder(settings.model, "en", language)
        translator_folder(settings.model, language, "en")
    originals = [first_words(text, settings.words) for text in originals]
    latest = dict(enumerate(originals))
    for number, language in enumerate(languages, 1):
        rows = np.flatnonzero(rounds >= number).tolist()
        texts = _round([latest[row] for row in rows], settings.model, language, scratch)
        latest = dict(zip(rows, texts, strict=True))
        tables.append(pa.table({"text": texts, "label": labels[rows]}, schema=examples.schema))
        for label in np.unique(labels[rows]):
            its = labels[rows] == label
            before = [originals[row] for row in compress(rows, its)]
            figures.append(chain_figures(RATINGS[label], number, before, list(compress(texts, its))))
    return pa.concat_tables(tables), figures


def _round(texts: list[str], model: str, language: str, scratch: Path) -> list[str]:
    if not (kept := scratch / f"{language}.parquet").exists():
        with open_corpus(texts, "texts", scratch=scratch) as corpus:
            worker, what = partial(RoundTrip, model, language), f"Translating through {LANGUAGES[language]}"
            run_batches(
                worker,
                corpus,
                Translated,
                what=what,
                work=model,
                out=kept,
                batch_size=8,
                ray_above=32,
                gpu=True,
            )
    with open_corpus(kept, "texts") as translated:
        return translated.read()["text"].to_pylist()
