"""The whole run: index, generator, detector, and a report on them."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fgray.core.artefact import Artefact, Folder, claim_folder, replacing
from fgray.core.pretrained import pretrained_folder
from fgray.core.progress import duration, log
from fgray.core.records import Detected, Generated
from fgray.corpus.reader import Input, ReadOptions, open_corpus
from fgray.detection.gathering import unseen_articles
from fgray.detection.stored import StoredDetector
from fgray.evaluation.articles import Evaluation, Judges
from fgray.evaluation.report import report_page
from fgray.pipelines.detecting import detect
from fgray.pipelines.detector_training import train_detector
from fgray.pipelines.evaluating import kept_evaluation
from fgray.pipelines.indexing import index
from fgray.pipelines.loss_log import read_losses
from fgray.pipelines.recipe import RecipeName, load_recipe
from fgray.pipelines.runtime import ray_session, shared_scratch
from fgray.pipelines.training import train
from fgray.sample import ARTICLES

KIND = "run"
REPORT = "report.html"


@dataclass(frozen=True)
class Run:
    folder: Path
    index: Artefact
    model: Artefact
    detector: Artefact
    evaluation: Evaluation
    example: Generated  # the evaluation's first article
    verdict: Detected  # on that example


def run(
    corpus: Input,
    out: Folder,
    *,
    recipe: RecipeName = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Run:
    """Build `index/`, `model/`, `detector/` and `report.html` in `out`. Called again, it skips what is finished."""
    recipe = load_recipe(recipe, settings)
    with open_corpus(corpus, "articles", options, scratch=shared_scratch(out, KIND)) as opened:
        articles = opened.with_hash_splits()
        articles.split("train")  # these fail now if they are going to, and not after the training
        unseen_articles(articles, recipe.detector, recipe.detector.factgen, recipe.seed, None)
        folder = claim_folder(out, KIND)
        built_in = StoredDetector().artefact.manifest.pretrained.values()
        for name in (recipe.model.pretrained, recipe.index.encoder, *built_in):
            pretrained_folder(name)
        Judges(recipe.evaluation)
        shared: dict[str, Any] = {"recipe": recipe, "workers": workers, "overwrite": overwrite}
        with ray_session():
            with _stage("1/4 Index"):
                indexed = index(
                    articles, folder / "index", **recipe.index.model_dump(), overwrite=overwrite, ray_above=0
                )
            with _stage("2/4 Generator"):
                model = train(articles, indexed.folder, folder / "model", **shared)
            with _stage("3/4 Detector"):
                detector = train_detector(
                    out=folder / "detector",
                    human=articles,
                    kind="factgen",
                    model=model.folder,
                    index=indexed.folder,
                    with_built_in=True,
                    **shared,
                )
            with _stage("4/4 Report"):
                evaluation = kept_evaluation(
                    articles, model.folder, indexed.folder, recipe, folder / "evaluation"
                )
                page = report_page(model, read_losses(model.file("losses.jsonl")), evaluation, detector)
                with replacing(folder / REPORT) as scratch:
                    scratch.write_text(page, "utf-8")
            example = evaluation.samples[0]
            (verdict,) = detect([example.text], detector.folder, model=model.folder)
    return Run(folder, indexed, model, detector, evaluation, example, verdict)


def demo(out: Folder = "fgray-demo", *, overwrite: bool = False) -> Run:
    """The whole run on the bundled sample, which is invented and model-written."""
    return run(ARTICLES, out, recipe="demo", overwrite=overwrite)


@contextmanager
def _stage(name: str) -> Iterator[None]:
    log.info(f"\n{name}")
    began = time.monotonic()
    yield
    log.info(f"Done in {duration(time.monotonic() - began)}")
