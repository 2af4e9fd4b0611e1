"""The bodies of requests and answers. A request past a limit is refused before it can join a batch."""

from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from fgray.generation.settings import ARTICLE_TOKENS

R = TypeVar("R", bound=BaseModel)

MOST_TEXTS = 64
MOST_CHARACTERS = 100_000
MOST_BYTES = 16 * 2**20


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    texts: list[Annotated[str, Field(max_length=MOST_CHARACTERS)]] = Field(
        min_length=1, max_length=MOST_TEXTS
    )


class Claims(Texts):
    seed: int = Field(0, ge=-(2**63), lt=2**63, description="Another seed gives other articles.")
    tokens: int | None = Field(None, ge=1, le=ARTICLE_TOKENS, description="The most to write for a claim.")


class Answer(BaseModel, Generic[R]):
    results: list[R]


class Health(BaseModel):
    serving: list[str]
