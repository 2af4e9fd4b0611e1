"""The settings of a generator's evaluation and of the stance model. The recipes hold the values."""

from typing import Literal

from pydantic import Field, PositiveInt

from fgray.classifier.settings import FineTuning
from fgray.core.settings import Settings


class EvaluationSettings(Settings):
    articles: int = Field(ge=2)
    split: Literal["validation", "test"]  # the other is used where a corpus lacks this one
    stance: str | None  # a folder from `train-stance`, or an NLI model; null leaves consistency out
    tagger: str | None  # a spaCy model's name or folder; null leaves richness out
    unmarked: bool  # whether to write each article without the watermark too, to measure its cost


class StanceSettings(FineTuning):
    pairs_a_label: PositiveInt  # the most training pairs of each label
