"""Training a rater on the articles of labelled sources."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fgray.core.artefact import Artefact, Folder, building, fingerprint, finished
from fgray.core.errors import FgrayError
from fgray.core.pretrained import pretrained_folder
from fgray.core.progress import log
from fgray.core.storage import save_table
from fgray.corpus.reader import Input, ReadOptions, open_corpus
from fgray.evaluation.ratings import rater_figures
from fgray.pipelines.recipe import Recipe, RecipeName, load_recipe
from fgray.pipelines.runtime import ray_session, shared_scratch
from fgray.sources.articles import RATINGS, Labelled, labelled_sources
from fgray.sources.blend import Reader, fit_blend
from fgray.sources.rater import KIND, TRAINED_ON

_FEWEST, _MOST = 10, 5000  # sources; the blend's fit is cubic in them


def train_rater(
    articles: Input,
    out: Folder,
    *,
    recipe: RecipeName = "cpu",
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Artefact:
    """Train on rows with a source, a text and the source's label. Validation and test splits are left out."""
    recipe = load_recipe(recipe, settings)
    used, kind = recipe.stage("seed", "loop", "rater"), recipe.rater.kind
    with open_corpus(articles, "labelled", options, scratch=shared_scratch(out, KIND)) as corpus:
        inputs = {"articles": corpus.fingerprint}
        work = fingerprint(inputs, used)
        if done := finished(out, KIND, work, overwrite=overwrite):
            log.info(f"{out} already holds this rater")
            return done
        rows = corpus.read()
    training = rows.filter(pc.invert(pc.is_in(rows["split"], pa.array(["validation", "test"]))))
    if len(training) < len(rows):
        log.info(f"Leaving out the {len(rows) - len(training):,} rows of the validation and test splits")
    sources = labelled_sources(training, recipe.rater)
    labels = np.array([source.label for source in sources], int)
    if len(sources) < _FEWEST or len(set(labels)) < 2:
        raise FgrayError(
            f"A rater needs articles of {_FEWEST} training sources or more, not all rated alike. "
            f"There are {len(sources)}."
        )
    if len(sources) > _MOST and kind == "blend":
        raise FgrayError(f"A blend takes up to {_MOST:,} sources. Give fewer, or --set rater.kind=encoder.")
    pretrained = {str(kind): getattr(recipe.rater, kind).pretrained}
    pretrained_folder(pretrained[kind])
    results = {
        "sources": dict(zip(RATINGS, np.bincount(labels, minlength=3).tolist(), strict=True)),
        "articles": sum(len(source.texts) for source in sources),
    }
    with building(out, KIND, work) as build:
        (folder := build.part / kind).mkdir(exist_ok=True)
        save_table(build.part / TRAINED_ON, pa.table({"source": [source.key for source in sources]}))
        if kind == "blend":
            features = Reader(recipe.rater.blend).of_sources([source.texts for source in sources])
            blend, ratings = fit_blend(features, np.array([len(source.texts) for source in sources]), labels)
            blend.save(folder)
            results["left_out"] = rater_figures(labels, ratings).model_dump()
        else:
            results["translation"] = _fine_tune(sources, recipe, folder, build.scratch, workers)
        return build.commit(settings=used, inputs=inputs, pretrained=pretrained, results=results)


def _fine_tune(
    sources: list[Labelled], recipe: Recipe, folder: Path, scratch: Path, workers: int | None
) -> Any:
    """Gives the figures of the back-translation."""
    from fgray.classifier.task import ClassifierTask
    from fgray.pipelines.fitting import Job, fit
    from fgray.pipelines.translating import back_translated

    own, seed = recipe.rater.encoder, recipe.seed
    chains: list[Any] = []
    examples = pa.Table.from_pylist([{"text": text, "label": s.label} for s in sources for text in s.texts])
    with ray_session():
        if own.balance == "back-translation":
            examples, chains = back_translated(examples, own.translation, seed, scratch)
        examples = examples.append_column("validation", pa.array(np.full(len(examples), False)))
        task = ClassifierTask.prepared(
            examples,
            list(RATINGS),
            own,
            seed,
            scratch,
            folder,
            balanced=own.balance == "weights",
            binary=True,
        )
        loop = recipe.loop.model_copy(update={"betas": (0.9, 0.999), "epsilon": own.epsilon})
        fit(Job(task, loop, seed, folder, scratch), "Training the rater", workers)
    return [chain.model_dump() for chain in chains]
