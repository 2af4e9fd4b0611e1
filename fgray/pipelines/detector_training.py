"""Training FactGen's detector: sample the generator, fit both parts, calibrate, and test."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from fgray.core.artefact import Artefact, Folder, building, fingerprint, finished, open_artefact
from fgray.core.progress import log, track
from fgray.core.storage import save_arrays, save_table
from fgray.corpus.reader import Corpus, Input, ReadOptions, open_corpus
from fgray.corpus.selection import held_out_pairs
from fgray.detection.blend import STATE_WEIGHTS, TAIL_BANDS, BlendedScorer, joined
from fgray.detection.calibration import Calibration
from fgray.detection.examples import Shares, articles_wanted, labelled, matched_pairs, share_out, tokens_of
from fgray.detection.scorers import TailMass, fit_tail_scores
from fgray.detection.settings import DetectorSettings
from fgray.detection.stored import CALIBRATION, KIND
from fgray.detection.task import DetectorTask
from fgray.evaluation.verdicts import separation, verdicts
from fgray.generation.generator import DetectorSamples
from fgray.generation.stored import EARLY_WEIGHTS, TOKENIZER, StoredModel
from fgray.generation.weights import for_inference, loaded
from fgray.pipelines.fitting import Job, fit
from fgray.pipelines.generating import run_generator
from fgray.pipelines.recipe import Recipe, RecipeName, load_recipe
from fgray.pipelines.runtime import ray_session, shared_scratch

V = TypeVar("V")


def train_detector(
    human: Input | Corpus,
    model: Folder,
    out: Folder,
    *,
    index: Folder | None = None,
    recipe: RecipeName = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Artefact:
    """Train a detector on human articles that the generator has not seen, against its articles on their claims."""
    generator = StoredModel(model)
    recipe = load_recipe(recipe, settings)
    used = recipe.stage("seed", "loop", "detector")
    with open_corpus(human, "articles", options, scratch=shared_scratch(out, KIND)) as corpus:
        inputs = {"human": corpus.fingerprint, "model": generator.artefact.version}
        inputs |= {"index": open_artefact(index, "index").version} if index else {}
        work = fingerprint(inputs, used)
        if done := finished(out, KIND, work, overwrite=overwrite):
            log.info(f"{out} already holds this detector")
            return done
        shares = detector_articles(corpus, recipe, generator.trained_on())
    with building(out, KIND, work) as build:
        with ray_session():
            training, test = _pairs(shares, generator, index, recipe.seed, build.scratch)
            shutil.copyfile(generator.artefact.file(TOKENIZER), build.part / TOKENIZER)
            if recipe.detector.blend.state:
                _fit_state(training, generator, recipe, workers, build.part, build.scratch)
        if recipe.detector.blend.tail:
            _fit_tail(training, generator, build.part)
        results = _calibrate_and_test(shares.calibration, test, generator, recipe.detector, build.part)
        return build.commit(
            settings=used | {"architecture": generator.architecture.model_dump()},
            inputs=inputs,
            pretrained=generator.artefact.manifest.pretrained,
            results={"training_pairs": len(training), **results},
        )


def detector_articles(corpus: Corpus, recipe: Recipe, trained_on: np.ndarray | None) -> Shares:
    wanted = sum(articles_wanted(recipe.detector))
    articles = held_out_pairs(corpus, ["validation", "test"], wanted, recipe.seed, trained_on)
    return share_out(articles, recipe.detector)


def _pairs(
    shares: Shares, generator: StoredModel, index: Folder | None, seed: int, scratch: Path
) -> tuple[pa.Table, pa.Table]:
    """The training pairs and the test pairs."""
    humans, kept = pa.concat_tables([shares.training, shares.test]), scratch / "samples.jsonl"
    if not kept.exists():
        claims = humans.select(["claim", "text"])
        run_generator(DetectorSamples, claims, generator.artefact.folder, index, kept, seed)
    with open_corpus(kept, "texts") as samples:
        human, machine = humans["text"].to_pylist(), samples.read()["text"].to_pylist()
    cut, vocabulary = len(shares.training), generator.vocabulary
    return (
        matched_pairs(human[:cut], machine[:cut], vocabulary),
        matched_pairs(human[cut:], machine[cut:], vocabulary),
    )


def _fit_state(
    pairs: pa.Table, generator: StoredModel, recipe: Recipe, workers: int | None, folder: Path, scratch: Path
) -> None:
    save_table(scratch / "pairs.arrow", pairs)
    task = DetectorTask(
        generator.architecture,
        recipe.detector,
        recipe.seed,
        generator.vocabulary.start,
        early=generator.artefact.file(EARLY_WEIGHTS),
        pairs=scratch / "pairs.arrow",
        out=folder / STATE_WEIGHTS,
    )
    fit(Job(task, recipe.loop, recipe.seed, folder, scratch), "Training the detector", workers)


def _fit_tail(pairs: pa.Table, generator: StoredModel, folder: Path) -> None:
    early = shutil.copyfile(generator.artefact.file(EARLY_WEIGHTS), folder / EARLY_WEIGHTS)
    module = for_inference(
        loaded(partial(TailMass, generator.architecture, generator.vocabulary.start), early)
    )
    texts, machine = labelled(pairs)
    masses = [row for rows in _in_batches("Fitting the detector", module.read, texts) for row in rows]
    save_arrays(folder, {TAIL_BANDS: fit_tail_scores(masses, machine)})


def _calibrate_and_test(
    humans: pa.Table, test: pa.Table, generator: StoredModel, settings: DetectorSettings, folder: Path
) -> dict[str, Any]:
    scorer, window = BlendedScorer(folder, generator.architecture, settings.blend), generator.sampling.tokens
    texts = [
        tokens
        for text in humans["text"].to_pylist()
        if (tokens := tokens_of(text, scorer.vocabulary)[:window])
    ]
    calibration = Calibration.fit(
        [row for rows in _in_batches("Calibrating", scorer, texts) for row in rows], window
    )
    save_arrays(folder, {CALIBRATION: calibration.scores})
    fpr = max(settings.fpr, calibration.lowest_fpr)
    if fpr > settings.fpr:
        log.info(f"{len(texts)} calibration articles support a false-positive rate of {fpr:.1%} at best")

    texts, machine = labelled(test)
    batches = list(_in_batches("Testing the detector", scorer.parts, texts))
    parts = {name: [row for batch in batches for row in batch[name]] for name in batches[0]}
    return {
        "calibration_articles": len(calibration.scores),
        "test_pairs": len(test),
        "fpr": fpr,
        **separation(joined(parts), machine).model_dump(),
        **verdicts(joined(parts), machine, calibration, fpr).model_dump(),
        "parts": {name: separation(scores, machine).model_dump() for name, scores in parts.items()},
    }


def _in_batches(what: str, read: Callable[[Sequence[list[int]]], V], texts: list[list[int]]) -> Iterator[V]:
    with track(what, len(texts)) as update:
        for first in range(0, len(texts), 32):
            update(first)
            yield read(texts[first : first + 32])
