"""The measures of a generator, on its articles and on the human ones for the same claims."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from fgray.core.progress import log
from fgray.core.records import Generated
from fgray.corpus.sentences import first_words
from fgray.evaluation import wording
from fgray.evaluation.entities import Tagger
from fgray.evaluation.intervals import Estimate, mean, share
from fgray.evaluation.likelihood import claim_losses, openings, summed_losses
from fgray.evaluation.settings import EvaluationSettings
from fgray.evaluation.stance import Stance
from fgray.generation.stored import StoredModel

_FOUND = 1e-4  # the p-value at which a watermark counts as found
_SAMPLES = 5


class Metric(BaseModel):
    metric: str
    generated: Estimate | None = None
    unmarked: Estimate | None = Field(default=None, description="Of articles written without the watermark.")
    human: Estimate | None = None
    measured_with: str | None = None


class Evaluation(BaseModel):
    model: str
    split: str
    articles: int
    metrics: list[Metric]
    samples: list[Generated]
    losses: list[float]  # of each human article given its claim and facts, for comparing models in pairs
    tokens: list[int]  # over which each is summed

    def __getitem__(self, name: str) -> Metric:
        return next((metric for metric in self.metrics if metric.metric == name), Metric(metric=name))


class Judges:
    """Loaded before anything is generated, so that a wrong name costs no time."""

    def __init__(self, settings: EvaluationSettings) -> None:
        self.tagger = Tagger(settings.tagger) if settings.tagger else None
        self.stance = Stance(settings.stance) if settings.stance else None


def measured(
    stored: StoredModel,
    judges: Judges,
    split: str,
    humans: Sequence[str],
    generated: Sequence[Generated],
    unmarked: Sequence[Generated],
) -> Evaluation:
    model, vocabulary = stored.load(), stored.vocabulary
    claims, facts = [row.claim for row in generated], [[fact.text for fact in row.facts] for row in generated]
    sources = list(map(vocabulary.source, claims, facts))
    references = [first_words(text, stored.architecture.article_words) for text in humans]
    written = {"generated": generated, "unmarked": unmarked}
    columns = {name: [row.text for row in rows] for name, rows in written.items() if rows} | {
        "human": references
    }
    figures: dict[str, dict[str, Estimate | None]] = {}
    for column, texts in columns.items():
        log.info(f"Measuring the {column} articles")
        articles = openings(vocabulary, humans if column == "human" else texts)
        tokens, losses = list(map(len, articles)), summed_losses(model, vocabulary, sources, articles)
        p_values = [stored.watermark.test(vocabulary.encode(text)).p_value for text in texts]
        found = {
            "BLEU-4": None if column == "human" else wording.bleu(texts, references),
            "richness": mean(judges.tagger(texts)) if judges.tagger else None,
            "words": mean([len(text.split()) for text in texts]),
            "consistency": share(judges.stance.agrees(claims, texts)) if judges.stance else None,
            "repetition": wording.repetition(texts),
            "copied from the facts": wording.copied(texts, facts) if any(facts) else None,
            "watermark found": share(np.array(p_values) < _FOUND),
            "loss": mean(losses, tokens),
        }
        if column == "human":
            own, other = claim_losses(model, vocabulary, claims, articles)
            found |= {"loss without facts": mean(own, tokens), "claim gain": mean(other - own, tokens)}
        for name, estimate in found.items():
            figures.setdefault(name, {})[column] = estimate
    used = {"richness": judges.tagger, "consistency": judges.stance}
    return Evaluation(
        model=stored.name,
        split=split,
        articles=len(humans),
        metrics=[
            Metric(metric=name, measured_with=getattr(used.get(name), "name", None), **estimates)
            for name, estimates in figures.items()
            if any(estimates.values())
        ],
        samples=list(generated[:_SAMPLES]),
        losses=losses.tolist(),  # the human column is the last
        tokens=tokens,
    )
