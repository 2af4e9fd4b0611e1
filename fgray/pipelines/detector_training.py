"""Training a detector of any kind: gather its texts, fit it, calibrate it, and test it."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, get_args

import pyarrow as pa

from fgray.core.artefact import Artefact, Folder, building, fingerprint, finished, open_artefact
from fgray.core.errors import FgrayError
from fgray.core.pretrained import pretrained_folder
from fgray.core.progress import log, tracked_batches
from fgray.corpus.reader import Corpus, Files, Input, ReadOptions, open_corpus
from fgray.detection import gathering
from fgray.detection.calibration import lowest_fpr
from fgray.detection.detector import Panel
from fgray.detection.examples import Example, distinct, share_out, training_passages
from fgray.detection.options import DEFAULT_KIND, Kind
from fgray.detection.scorer import Training, scorer_class
from fgray.detection.stored import KIND, Member, StoredDetector
from fgray.evaluation.verdicts import Outcomes
from fgray.generation.generator import UnmarkedSamples
from fgray.generation.stored import StoredModel
from fgray.pipelines.fitting import Job, fit
from fgray.pipelines.generating import run_generator
from fgray.pipelines.recipe import Recipe, RecipeName, load_recipe
from fgray.pipelines.runtime import ray_session, shared_scratch


def train_detector(
    labelled: Input | None = None,
    *,
    out: Folder,
    human: Input | Corpus | None = None,
    kind: Kind = DEFAULT_KIND,
    model: Folder | None = None,
    index: Folder | None = None,
    with_built_in: bool = False,
    machine_label: str | None = None,
    recipe: RecipeName = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Artefact:
    """Train and calibrate a detector on labelled texts, on human corpora, and on the samples of a FactGen.

    Each location of `human` is a corpus, and they count equally. `model` writes from the first one's claims.
    """
    _check_request(kind, labelled is not None, human is not None, model is not None, index is not None)
    generator, learns = StoredModel(model) if model else None, scorer_class(kind).learns
    recipe = load_recipe(recipe, settings)
    chosen, own, seed = recipe.detector, recipe.detector.of(kind), recipe.seed
    used, built_in = recipe.detector_stage(kind), StoredDetector() if with_built_in else None
    pretrained = {kind: name} if (name := getattr(own, "pretrained", None)) else {}
    with ExitStack() as stack:
        scratch = shared_scratch(out, KIND)
        corpora = [
            stack.enter_context(open_corpus(c, "articles", options, scratch=scratch)) for c in _each(human)
        ]
        inputs = {f"human {number}": corpus.fingerprint for number, corpus in enumerate(corpora, 1)}
        rows = None
        if labelled is not None:
            rows = stack.enter_context(open_corpus(labelled, "labelled", options, scratch=scratch))
            inputs["labelled"] = fingerprint(rows.fingerprint, machine_label)
        artefacts = [generator and generator.artefact, index and open_artefact(index, "index")]
        inputs |= {each.manifest.kind: each.version for each in artefacts if each}
        inputs |= {"built-in": built_in.artefact.version} if built_in else {}
        work = fingerprint(inputs, kind, used)
        if done := finished(out, KIND, work, overwrite=overwrite):
            log.info(f"{out} already holds this detector")
            return done

        gathered = _Gathered(recipe, kind, rows, machine_label, corpora, generator)
    for name in pretrained.values():
        pretrained_folder(name)
    articles = gathered.articles
    examples = [] if articles else gathered.shared()  # so that too few texts leave no folder behind
    with building(out, KIND, work) as build:
        member = Member(build.part / kind, kind, own)
        member.folder.mkdir(exist_ok=True)
        with ExitStack() as stack:
            if generator and articles:
                stack.enter_context(ray_session())  # one Ray for sampling and training
                samples = _samples(articles, generator, index, seed, build.scratch)
                examples = gathered.shared(list(gathering.pair_examples(articles, samples)))
            training, calibration, test = (
                [e for e in examples if e.use == use] for use in ("training", "calibration", "test")
            )
            machines = sum(e.machine for e in training)
            if learns:
                log.info(f"Training on {machines:,} machine and {len(training) - machines:,} human texts")

                def loop(task: Any) -> None:
                    job = Job(task, recipe.loop, seed, member.folder, build.scratch)
                    fit(job, "Training the detector", workers)

                passages = training_passages(training, seed)
                scorer_class(kind).train(
                    Training(passages, member.folder, build.scratch, seed, generator, loop), own
                )
        member.calibrate([example.text for example in calibration])
        scorers = {kind: member.description} | (_join(built_in, build.part) if built_in else {})
        fpr = max(chosen.fpr, lowest_fpr(len(calibration), len(scorers)))
        if fpr > chosen.fpr:
            log.warning(
                f"{len(calibration)} calibration texts support a false-positive rate of {fpr:.1%} at best"
            )
        counts = {"machine": machines, "human": len(training) - machines}
        results = {"kind": kind, "fpr": fpr, "calibration_texts": len(calibration), "training_texts": counts}
        return build.commit(
            settings=used | {"scorers": scorers},
            inputs=inputs,
            pretrained=pretrained | (built_in.artefact.manifest.pretrained if built_in else {}),
            results=results | _tested(Panel([member], fpr / len(scorers)), test),
        )


class _Gathered:
    """The texts at hand, and the articles from whose claims a generator is to write more."""

    def __init__(
        self,
        recipe: Recipe,
        kind: Kind,
        labelled: Corpus | None,
        machine_label: str | None,
        human: list[Corpus],
        generator: StoredModel | None,
    ) -> None:
        chosen, own, seed = recipe.detector, recipe.detector.of(kind), recipe.seed
        self._examples: list[Example] = []
        self.articles, test_share = None, 0.0
        if labelled:
            self._examples += gathering.labelled_examples(labelled, own.labelled_texts, seed, machine_label)
            test_share = 0 if labelled.splits & set(gathering.HELD_OUT) else chosen.test_share
        if generator and chosen.training_pairs:
            if not human:
                raise FgrayError("The generator needs claims to write from. Give a corpus with --human.")
            claims, *human = human
            self.articles = gathering.unseen_articles(claims, chosen, own, seed, generator.trained_on())
        for corpus in human:
            self._examples += gathering.human_examples(corpus, own.human_articles, seed)
        self._shares, self._learns = (test_share, own.calibration_articles, seed), scorer_class(kind).learns

    def shared(self, more: Sequence[Example] = ()) -> list[Example]:
        """Each usable text, given to training, calibration or the test."""
        usable = distinct(gathering.readable([*more, *self._examples]))
        return share_out(usable, *self._shares, learns=self._learns)


def _check_request(kind: str, labelled: bool, human: bool, model: bool, index: bool) -> None:
    if kind not in get_args(Kind):
        raise FgrayError(f"There is no kind {kind!r}. Choose one of {', '.join(get_args(Kind))}.")
    if not model and (kind == "factgen" or index):
        raise FgrayError(
            f"{'--index' if index else 'The factgen kind'} needs a generator. Give it with --model."
        )
    if not labelled and not human:
        raise FgrayError("There is nothing to train on. Give labelled files, or --human with --model.")
    if not labelled and not model and kind != "curvature":
        raise FgrayError(
            f"The {kind} kind learns from machine text: give labelled files or --model. "
            "With human text alone, use `fgray calibrate` or --kind curvature."
        )


def _each(human: Any) -> list[Input | Corpus]:
    if isinstance(human, Files):
        return list(human.locations)
    if isinstance(human, list | tuple) and all(isinstance(item, os.PathLike) for item in human):
        return list(human)
    return [] if human is None else [human]


def _samples(
    articles: gathering.Articles, generator: StoredModel, index: Folder | None, seed: int, scratch: Path
) -> list[str]:
    if not (kept := scratch / "samples.jsonl").exists():
        claims = pa.concat_tables([articles.training, articles.test]).select(["claim", "text"])
        run_generator(UnmarkedSamples, claims, generator.artefact.folder, index, kept, seed)
    with open_corpus(kept, "texts") as samples:
        return samples.read()["text"].to_pylist()


def _join(built_in: StoredDetector, part: Path) -> dict[str, Any]:
    """It keeps its own calibration, which is on many outlets."""
    (member,) = built_in.members
    shutil.copytree(member.folder, part / "built-in", copy_function=shutil.copyfile, dirs_exist_ok=True)
    return {"built-in": member.description}


def _tested(panel: Panel, test: list[Example]) -> dict[str, Any]:
    if len({example.machine for example in test}) < 2:
        return {}
    batches = tracked_batches("Testing the detector", [example.text for example in test], 32)
    results = (result for texts in batches for result in panel([""] * len(texts), texts))
    outcomes = Outcomes.of(results, (e.machine for e in test), (e.group for e in test))
    return {"accuracy": outcomes.accuracy, "test": outcomes.figures().model_dump(), "roc": outcomes.roc()}
