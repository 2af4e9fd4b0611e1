"""What the generator is asked for. It needs no torch, so the HTTP ingress can make one."""

from dataclasses import dataclass

from fgray.core.records import Fact


@dataclass(frozen=True)
class Prompt:
    id: str
    claim: str
    facts: list[Fact]
    seed: int
    tokens: int | None  # None for the length in the model's recipe
