"""The settings of each kind of detector. The recipes hold the values."""

from typing import ClassVar, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from fgray.classifier.settings import FineTuning
from fgray.core.settings import Settings
from fgray.detection.options import Kind


class KindSettings(Settings):
    """How much text a kind reads, which depends on how fast it is."""

    uses_torch: ClassVar[bool] = True  # if so it gains from a GPU, and is slow without one

    labelled_texts: PositiveInt  # the most that are drawn from the labelled files
    human_articles: PositiveInt  # the most that are drawn from each human corpus, beside the pairs
    calibration_articles: PositiveInt  # the most of all the human texts that are kept for calibration
    calibration_words: int = Field(ge=50)  # longer texts are judged against texts of this length


class NgramSettings(KindSettings):
    uses_torch = False


class BlendSettings(NgramSettings):
    pretrained: str  # a BERT or RoBERTa
    layers: PositiveInt  # how many of its first layers are run


class CurvatureSettings(KindSettings):
    pretrained: str  # any causal language model


class RobertaSettings(KindSettings, FineTuning):
    pass


class FactGenSettings(KindSettings):
    state: NonNegativeFloat  # the weight of the paper's part: h_Y and one linear layer
    tail: NonNegativeFloat
    epochs: PositiveInt
    batch_pairs: PositiveInt
    decoder_rate: NonNegativeFloat
    head_rate: PositiveFloat

    @model_validator(mode="after")
    def _has_a_part(self) -> Self:
        if not self.state and not self.tail:
            raise ValueError("at least one weight, state or tail, must be above 0")
        return self


class DetectorSettings(Settings):
    fpr: float = Field(gt=0, lt=1)  # the false-positive rate of a verdict, unless another is asked for
    training_pairs: NonNegativeInt  # a pair is a human article and one that FactGen wrote from its claim
    test_pairs: NonNegativeInt
    test_share: float = Field(ge=0, le=0.5)  # held out, where the labelled files have no splits
    blend: BlendSettings
    ngram: NgramSettings
    roberta: RobertaSettings
    curvature: CurvatureSettings
    factgen: FactGenSettings

    def of(self, kind: Kind) -> KindSettings:
        return getattr(self, kind)
