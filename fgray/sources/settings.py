"""The settings of a rater. The recipes hold the values."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from fgray.classifier.settings import FineTuning
from fgray.core.settings import Settings


class BlendSettings(Settings):
    pretrained: str  # a BERT or RoBERTa, which stays frozen
    layers: PositiveInt  # of it that are run
    words: PositiveInt  # of each article that it reads; the n-grams are of the whole


class TranslationSettings(Settings):
    model: str  # with {source} and {target} in it, a model for each pair of languages; else one that is told the pair
    words: PositiveInt  # of each article


class EncoderSettings(FineTuning):
    epsilon: PositiveFloat  # Adam's
    windows: bool  # whether an article is rated by all its windows of `tokens`, or by its first
    pooling: Literal["votes", "probabilities"]
    balance: Literal["back-translation", "weights"]
    translation: TranslationSettings


class RaterSettings(Settings):
    kind: Literal["blend", "encoder"]
    mask_outlets: bool
    blend: BlendSettings
    encoder: EncoderSettings
