"""The settings of FactGen's detector. The recipes hold the values."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from fgray.core.settings import Settings


class Blend(Settings):
    """The weight of each part's logit in the score. A part with no weight is left out."""

    state: NonNegativeFloat  # the paper's: h_Y and one linear layer
    tail: NonNegativeFloat

    @model_validator(mode="after")
    def _has_a_part(self) -> Self:
        if not self.state and not self.tail:
            raise ValueError("at least one weight must be above 0")
        return self


class DetectorSettings(Settings):
    training_pairs: PositiveInt  # a pair is a human article and one generated from its claim
    test_pairs: PositiveInt
    calibration_articles: PositiveInt
    fpr: float = Field(gt=0, lt=1)  # the false-positive rate of a verdict, unless another is asked for
    blend: Blend
    epochs: PositiveInt
    batch_pairs: PositiveInt
    decoder_rate: NonNegativeFloat
    head_rate: PositiveFloat
