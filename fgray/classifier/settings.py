"""The settings of fine-tuning. The recipes hold the values."""

from pydantic import Field, PositiveFloat, PositiveInt

from fgray.core.settings import Settings


class FineTuning(Settings):
    pretrained: str  # any encoder that transformers can classify with: a name on the hub, or a folder
    tokens: int = Field(ge=16, le=512)  # that it reads at once
    epochs: PositiveInt
    patience: PositiveInt  # epochs without progress in the validation loss, after which training ends
    batch: PositiveInt
    rate: PositiveFloat
