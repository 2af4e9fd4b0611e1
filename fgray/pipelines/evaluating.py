"""Measuring a generator on held-out articles."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fgray.core.artefact import Folder, building, find_artefact, fingerprint, open_artefact
from fgray.core.errors import FgrayError
from fgray.core.progress import log
from fgray.corpus.reader import Corpus, Input, ReadOptions, open_corpus
from fgray.corpus.selection import held_out_pairs
from fgray.corpus.writer import check_output, schema_of, write_rows
from fgray.evaluation import stance
from fgray.evaluation.articles import Evaluation, Judges, Metric, measured
from fgray.generation.generator import Generator, UnmarkedSamples
from fgray.generation.stored import StoredModel
from fgray.pipelines.generating import run_generator
from fgray.pipelines.recipe import Recipe, RecipeName, load_recipe
from fgray.pipelines.runtime import on_cluster

KIND = "evaluation"


def evaluate(
    corpus: Input | Corpus,
    model: Folder,
    index: Folder | None = None,
    *,
    recipe: RecipeName = "cpu",
    settings: Mapping[str, Any] | None = None,
    out: Folder | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Evaluation:
    """Write an article for each of some held-out claims, and measure them beside the human articles.

    `out` is a file for the metrics.
    """
    stored, recipe = StoredModel(model), load_recipe(recipe, settings)
    wanted = recipe.evaluation
    with open_corpus(corpus, "articles", options) as opened:
        file, corpus = check_output(out, opened.paths) if out else None, opened.with_hash_splits()
        splits = [name for name in (wanted.split, "test", "validation") if name in corpus.splits][:1]
        pairs = held_out_pairs(corpus, splits, wanted.articles, recipe.seed, stored.trained_on())
    if len(pairs) < 2:
        raise FgrayError("The corpus has under two held-out articles with a claim. Give a larger one.")
    judges, claims, split = Judges(wanted), pairs.select(["claim", "text"]), "".join(splits) or "whole"
    log.info(f"Measuring on {len(pairs):,} articles of the {split} split")
    # Workers on a cluster can read the claims only from shared storage, where the model is.
    scratch = stored.artefact.folder if on_cluster() else None
    with open_corpus(claims, "claims", scratch=scratch) as opened:
        generated = list(run_generator(Generator, opened, model, index, None, recipe.seed))
        unmarked = (
            run_generator(UnmarkedSamples, opened, model, index, None, recipe.seed) if wanted.unmarked else []
        )
    evaluation = measured(stored, judges, split, pairs["text"].to_pylist(), generated, list(unmarked))
    if file:
        write_rows((metric.model_dump() for metric in evaluation.metrics), schema_of(Metric), file)
    return evaluation


def kept_evaluation(corpus: Corpus, model: Folder, index: Folder, recipe: Recipe, folder: Path) -> Evaluation:
    """The evaluation in `folder`, which is made first unless it is of this very model and these settings."""
    used = [open_artefact(model, "model"), open_artefact(index, "index")]
    judge = find_artefact(recipe.evaluation.stance, stance.KIND) if recipe.evaluation.stance else None
    inputs = {"corpus": corpus.fingerprint} | {a.manifest.kind: a.version for a in (*used, judge) if a}
    settings = recipe.stage("seed", "evaluation")
    work, kept = fingerprint(inputs, settings), find_artefact(folder, KIND)
    if kept is None or kept.manifest.fingerprint != work:
        results = evaluate(corpus, model, index, recipe=recipe).model_dump()
        with building(folder, KIND, work) as build:
            kept = build.commit(settings=settings, inputs=inputs, pretrained={}, results=results)
    return Evaluation.model_validate(kept.manifest.results)
