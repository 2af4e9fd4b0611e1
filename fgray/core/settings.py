"""The base of every group of settings, and the settings of the training loop."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Loop(Settings):
    micro_batch: PositiveInt  # the most examples that a worker holds at once
    precision: Literal["auto", "fp32"]  # auto: bf16 where the hardware has it
    zero: int = Field(ge=1, le=3)  # DeepSpeed's ZeRO stage
    betas: tuple[float, float]
    epsilon: PositiveFloat  # Adam's, as are the betas
    clip: NonNegativeFloat  # the largest gradient norm; 0 for no limit
    ramp: float = Field(ge=0, le=1)  # the share of the steps over which the rates rise from zero
    decay: bool  # whether they then fall in a line to zero
    checkpoint_minutes: PositiveFloat
