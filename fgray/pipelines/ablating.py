"""The paper's ablations: variants of one recipe, trained on the same budget and measured alike."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from fgray.core.artefact import Artefact, Folder, claim_folder, open_artefact
from fgray.core.errors import FgrayError
from fgray.core.progress import log
from fgray.corpus.reader import Corpus, Input, ReadOptions, open_corpus
from fgray.corpus.results import Results, json_lines
from fgray.corpus.writer import schema_of, write_rows
from fgray.evaluation.articles import Evaluation, Judges
from fgray.evaluation.intervals import Estimate, mean
from fgray.pipelines.evaluating import kept_evaluation
from fgray.pipelines.loss_log import read_losses
from fgray.pipelines.recipe import Recipe, RecipeName, load_recipe
from fgray.pipelines.runtime import ray_session, shared_scratch
from fgray.pipelines.training import train

KIND = "ablation"

_NO_CR, _NO_FACTS = {"training.reconstruction_weight": 0}, {"training.facts_from": "never"}
VARIANTS: dict[str, dict[str, Any]] = {
    "full": {},
    "no-cr": _NO_CR,
    "no-facts": _NO_FACTS,
    "neither": _NO_CR | _NO_FACTS,
    "one-stage": {"training.facts_from": "stage1"},
    "gpt2": _NO_CR | _NO_FACTS | {"model.encoder": None, "model.start": "warm"},
    **{f"lambda-{weight}": {"training.reconstruction_weight": weight} for weight in (0.01, 0.1, 1, 10)},
}
_TRIAL_STEPS = 3  # of each phase


class Ablation(BaseModel):
    variant: str
    steps: int
    minutes: float = Field(description="Spent in training steps.")
    loss: Estimate | None = Field(description="Of the human articles, given the claim and any facts.")
    loss_above_first: Estimate = Field(description="Less the first variant's, article by article.")
    claim_gain: Estimate | None
    bleu: Estimate | None
    richness: Estimate | None
    consistency: Estimate | None
    repetition: Estimate | None


def ablate(
    corpus: Input,
    index: Folder,
    out: Folder,
    *,
    variants: Sequence[str] | None = None,
    equal: Literal["steps", "time"] = "steps",
    recipe: RecipeName = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Results[Ablation]:
    """Train and measure each variant in a folder of `out`, and write `ablations.csv`. Called again, it resumes.

    With `equal="time"`, each variant's steps are scaled to take about as long as the first's.
    """
    variants = variants or list(VARIANTS)
    if set(variants) - VARIANTS.keys():
        raise FgrayError(f"Choose the variants from {', '.join(VARIANTS)}.")
    open_artefact(index, "index")
    base = load_recipe(recipe, settings)
    Judges(base.evaluation)  # so that a wrong name is found now
    done: dict[str, tuple[Artefact, Evaluation]] = {}
    with open_corpus(corpus, "articles", options, scratch=shared_scratch(out, KIND)) as opened, ray_session():
        folder = claim_folder(out, KIND)

        def trained(recipe: Recipe, where: Path, corpus: Corpus = opened) -> Artefact:
            return train(corpus, index, where, recipe=recipe, workers=workers, overwrite=overwrite)

        for name in dict.fromkeys(variants):
            log.info(f"\n{name}")
            own = load_recipe(base, VARIANTS[name] | {"training.validation_articles": 0})
            if equal == "time" and done:
                short = {f"training.{phase}": f"{_TRIAL_STEPS} steps" for phase in own.training.lengths}
                trial = trained(load_recipe(own, short), folder / name / "trial")
                own = as_long_as(done[variants[0]][0], own, trial)
            model = trained(own, folder / name / "model")
            done[name] = (
                model,
                kept_evaluation(opened, model.folder, index, own, folder / name / "evaluation"),
            )
    first = done[variants[0]][1]
    table = Results(Ablation, [json_lines(_row(name, *each, first) for name, each in done.items())])
    write_rows(table.rows(), schema_of(Ablation), folder / "ablations.csv")
    return table


def as_long_as(first: Artefact, recipe: Recipe, trial: Artefact) -> Recipe:
    """From the trial's seconds a token. A step's tokens are the first model's, where it had the same source."""
    tried, known = (read_losses(model.file("losses.jsonl")) for model in (trial, first))
    pace = np.median([step["seconds"] / step["tokens"] for step in tried[1:]])
    theirs = load_recipe(recipe, {"training": first.manifest.settings["training"]}).training.phases_with_facts

    def tokens(phase: str) -> float:
        facts = phase in recipe.training.phases_with_facts
        alike = [step for step in known if (step["phase"] in theirs) == facts]
        return float(np.mean([step["tokens"] for step in alike or tried if alike or step["phase"] == phase]))

    steps = first.manifest.results["steps"]
    scale = first.manifest.results["seconds"] / (pace * sum(n * tokens(phase) for phase, n in steps.items()))
    return load_recipe(
        recipe, {f"training.{phase}": f"{round(n * scale)} steps" for phase, n in steps.items()}
    )


def _row(name: str, model: Artefact, evaluation: Evaluation, first: Evaluation) -> Ablation:
    return Ablation(
        variant=name,
        steps=sum(model.manifest.results["steps"].values()),
        minutes=model.manifest.results["seconds"] / 60,
        loss=evaluation["loss"].human,
        loss_above_first=mean(np.subtract(evaluation.losses, first.losses), first.tokens),
        claim_gain=evaluation["claim gain"].human,
        bleu=evaluation["BLEU-4"].generated,
        richness=evaluation["richness"].generated,
        consistency=evaluation["consistency"].generated,
        repetition=evaluation["repetition"].generated,
    )
