"""FactGen's settings. The recipes hold the values."""

import math
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from fgray.core.settings import Settings

# With their markers, these fit GPT-2's 1,024 positions.
CLAIM_TOKENS, FACT_TOKENS, ARTICLE_TOKENS = 180, 320, 512


class Shape(Settings):
    """A stack of transformer blocks. The feed-forward layer is four times as wide."""

    blocks: PositiveInt
    width: PositiveInt
    heads: PositiveInt

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("the width must be a multiple of the number of heads")
        return self


class ModelSettings(Settings):
    pretrained: str  # a GPT-2 of any size: a name on the hub, or a folder
    start: Literal["warm", "random"]
    encoder: Shape | None  # null leaves a GPT-2 that is prompted with the source
    reconstructor: Shape
    dropout: float = Field(ge=0, lt=1)
    claim_words: PositiveInt
    article_words: PositiveInt

    @model_validator(mode="after")
    def _reads_its_source(self) -> Self:
        if self.encoder is None and self.start != "warm":
            raise ValueError("a model with no encoder reads its source only under the warm start")
        return self


class Architecture(ModelSettings):
    """The settings, with the sizes of the pretrained decoder."""

    decoder: Shape
    vocabulary: int
    positions: int


class Rates(Settings):
    encoder: NonNegativeFloat  # and the new key and value maps
    decoder: NonNegativeFloat
    tokens: NonNegativeFloat  # the decoder's token table
    reconstructor: NonNegativeFloat


def _length(text: str) -> str:
    count, _, unit = text.partition(" ")
    if not count.isdecimal() or unit not in ("step", "steps", "epoch", "epochs"):
        raise ValueError("write a length as '200 steps' or '4 epochs'")
    return text


Length = Annotated[str, AfterValidator(_length)]


class Schedule(Settings):
    batch: PositiveInt
    warm_up: Length
    stage1: Length
    stage2: Length
    facts_from: Literal["stage1", "stage2", "never"]
    early_step: NonNegativeInt | None  # the checkpoint kept for the detector; null for the end of warm-up
    rates: Rates
    reconstruction_weight: NonNegativeFloat  # lambda; 0 leaves the reconstructor out
    mask: float = Field(gt=0, le=1)
    validation_articles: NonNegativeInt

    @property
    def lengths(self) -> dict[str, str]:
        return {"warm_up": self.warm_up, "stage1": self.stage1, "stage2": self.stage2}

    @property
    def phases_with_facts(self) -> list[str]:
        return {"stage1": ["stage1", "stage2"], "stage2": ["stage2"], "never": []}[self.facts_from]

    def steps(self, articles: int) -> dict[str, int]:
        """The steps of each phase, given the size of an epoch."""
        epoch = math.ceil(articles / self.batch)
        return {
            phase: int(length.split()[0]) * (epoch if "epoch" in length else 1)
            for phase, length in self.lengths.items()
        }

    @property
    def articles_needed(self) -> int | None:
        """How many articles the schedule can use, or None where it takes all that there are."""
        if any("epoch" in length for length in self.lengths.values()):
            return None
        return sum(self.steps(0).values()) * self.batch

    @model_validator(mode="after")
    def _trains_something(self) -> Self:
        if not sum(self.steps(1).values()) or not any(self.rates.model_dump().values()):
            raise ValueError("the schedule needs at least one step, and one rate above 0")
        return self


class Sampling(Settings):
    temperature: float = Field(ge=0.1, le=2)
    top_p: float = Field(ge=0.01, le=1)
    tokens: int = Field(ge=1, le=ARTICLE_TOKENS)
