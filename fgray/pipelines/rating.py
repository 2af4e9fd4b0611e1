"""Ratings for the sources of a batch of articles, and a rater's figures on labelled ones."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from fgray.core.artefact import Folder
from fgray.core.errors import FgrayError
from fgray.core.mirror import discard
from fgray.core.pretrained import pretrained_folder
from fgray.core.progress import log
from fgray.core.records import Rated
from fgray.core.storage import load_table
from fgray.corpus.reader import Corpus, Input, ReadOptions, open_corpus
from fgray.corpus.results import Results, json_lines
from fgray.corpus.writer import check_output, schema_of, write_rows
from fgray.pipelines.batches import open_batch, run_batches
from fgray.sources.articles import RATINGS, source_key, source_labels, sources_of
from fgray.sources.rater import TRAINED_ON, ArticleScores, Rater

if TYPE_CHECKING:
    from fgray.evaluation.ratings import RaterFigures


def rate(
    articles: Input | Corpus,
    rater: Folder,
    *,
    out: Folder | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Results[Rated]:
    """The factuality of each source, from rows with a source and a text."""
    opened = Rater(rater)
    blend = opened.settings.kind == "blend"
    with open_batch(articles, "texts", options, out) as corpus:
        file = check_output(out, corpus.paths) if out else None
        for piece in corpus.pieces:  # so that a row without a source is found now
            sources_of(piece.read().table)
        if blend:
            pretrained_folder(opened.settings.blend.pretrained)  # one download for all workers
        kept = file and file.with_name(f".{file.name}.articles.jsonl")  # through which a stopped run goes on
        scores = run_batches(
            partial(Rater, opened.artefact.folder),
            corpus,
            ArticleScores,
            what="Rating",
            work=opened.artefact.version,
            out=kept,
            batch_size=32,
            ray_above=2000,
            gpu=not blend,
        )
    ratings = Results(Rated, [json_lines(opened.ratings(scores))])
    if file and kept:
        write_rows(ratings.rows(), schema_of(Rated), file)
        discard(kept)
    return ratings


def evaluate_rater(
    labelled: Input,
    rater: Folder,
    *,
    out: Folder | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> "Results[RaterFigures]":
    """A rater's errors on the labelled sources that it was not trained on: on all, by label and by leaning."""
    from fgray.evaluation.ratings import RaterFigures, breakdown

    known = set(load_table(Rater(rater).artefact.file(TRAINED_ON))["source"].to_pylist())
    with open_corpus(labelled, "labelled", options) as corpus:
        file, rows = check_output(out, corpus.paths) if out else None, corpus.read()
    keys = list(map(source_key, sources_of(rows)))
    if seen := known.intersection(keys):
        log.info(f"Leaving out the {len(seen):,} sources that the rater was trained on")
    leanings = {
        key: leaning for key, leaning in zip(keys, rows["leaning"].to_pylist(), strict=True) if leaning
    }
    rows = rows.filter(pa.array([key not in known for key in keys]))
    labels = source_labels(rows)
    results = rate(rows.select(["source", "claim", "text"]), rater) if labels else []
    ratings = {source_key(each.source): RATINGS.index(each.rating) for each in results if each.rating}
    if not ratings:
        raise FgrayError(
            "No source is left to test on. Give articles of sources that the rater has not seen."
        )
    truth, given = np.array([labels[key] for key in ratings]), np.array(list(ratings.values()))
    figures = Results(RaterFigures, [json_lines(breakdown(truth, given, list(map(leanings.get, ratings))))])
    if file:
        write_rows(figures.rows(), schema_of(RaterFigures), file)
    return figures
