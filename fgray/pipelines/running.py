"""The whole run: index, generator, detector, and one article to show for it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fgray.core.artefact import Artefact, Folder, claim_folder
from fgray.core.pretrained import pretrained_folder
from fgray.core.progress import duration, log
from fgray.core.records import Detected, Generated
from fgray.corpus.reader import Input, ReadOptions, open_corpus
from fgray.detection.gathering import unseen_articles
from fgray.detection.stored import StoredDetector
from fgray.pipelines.detecting import detect
from fgray.pipelines.detector_training import train_detector
from fgray.pipelines.generating import generate
from fgray.pipelines.indexing import index
from fgray.pipelines.recipe import RecipeName, load_recipe
from fgray.pipelines.runtime import ray_session, shared_scratch
from fgray.pipelines.training import train
from fgray.sample import ARTICLES

KIND = "run"


@dataclass(frozen=True)
class Run:
    folder: Path
    index: Artefact
    model: Artefact
    detector: Artefact
    example: Generated  # from the claim of an article that neither model was trained on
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
    """Build `index/`, `model/` and `detector/` in `out`. Called again, it skips what is finished."""
    recipe = load_recipe(recipe, settings)
    with open_corpus(corpus, "articles", options, scratch=shared_scratch(out, KIND)) as opened:
        articles = opened.with_hash_splits()
        articles.split("train")  # these fail now if they are going to, and not after the training
        unseen = unseen_articles(articles, recipe.detector, recipe.detector.factgen, recipe.seed, None)
        shown = unseen.unpaired.select(["claim", "text"])[:1]
        folder = claim_folder(out, KIND)
        built_in = StoredDetector().artefact.manifest.pretrained.values()
        for name in (recipe.model.pretrained, recipe.index.encoder, *built_in):
            pretrained_folder(name)
        shared: dict[str, Any] = {"recipe": recipe, "workers": workers, "overwrite": overwrite}
        with ray_session():
            with _stage("1/3 Index"):
                indexed = index(articles, folder / "index", **recipe.index.model_dump(), overwrite=overwrite)
            with _stage("2/3 Generator"):
                model = train(articles, indexed.folder, folder / "model", **shared)
            with _stage("3/3 Detector"):
                detector = train_detector(
                    out=folder / "detector",
                    human=articles,
                    kind="factgen",
                    model=model.folder,
                    index=indexed.folder,
                    with_built_in=True,
                    **shared,
                )
            (example,) = generate(shown, model.folder, indexed.folder, seed=recipe.seed)
            (verdict,) = detect([example.text], detector.folder, model=model.folder)
    return Run(folder, indexed, model, detector, example, verdict)


def demo(out: Folder = "fgray-demo", *, overwrite: bool = False) -> Run:
    """The whole run on the bundled sample, which is invented and model-written."""
    return run(ARTICLES, out, recipe="demo", overwrite=overwrite)


@contextmanager
def _stage(name: str) -> Iterator[None]:
    log.info(f"\n{name}")
    began = time.monotonic()
    yield
    log.info(f"Done in {duration(time.monotonic() - began)}")
