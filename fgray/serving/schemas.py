"""The bodies of requests and answers. A request past a limit is refused before it can join a batch."""

from typing import Annotated, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from fgray.generation.settings import ARTICLE_TOKENS

R = TypeVar("R", bound=BaseModel)

MOST_TEXTS = 64
MOST_CHARACTERS = 100_000
MOST_BYTES = 8 * 2**20

Text = Annotated[str, Field(max_length=MOST_CHARACTERS)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Texts(Body):
    texts: list[Text] = Field(min_length=1, max_length=MOST_TEXTS)


class Claims(Texts):
    seed: int = Field(0, ge=-(2**63), lt=2**63, description="Another seed gives other articles.")
    tokens: int | None = Field(None, ge=1, le=ARTICLE_TOKENS, description="The most to write for a claim.")
    stream: bool = Field(False, description="Answer in JSON Lines, sentence by sentence.")


class Statements(Texts):
    evidence: list[Text | None] | None = Field(
        None, description="For each text, what to check it against in place of the index."
    )

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.evidence is not None and len(self.evidence) != len(self.texts):
            raise ValueError("give one evidence, or null, for each text")
        if sum(map(len, self.texts)) > MOST_CHARACTERS:
            raise ValueError(f"the texts to check may have {MOST_CHARACTERS:,} characters together")
        return self


class Article(Body):
    source: str = Field(max_length=1000)
    text: Text
    title: str | None = Field(None, max_length=1000)


class Articles(Body):
    articles: list[Article] = Field(min_length=1, max_length=MOST_TEXTS)


class Answer(BaseModel, Generic[R]):
    results: list[R]


class Health(BaseModel):
    serving: list[str]
    needs_key: bool
