"""The results, defined once for the Python API, the files and HTTP."""

from typing import Literal

from pydantic import BaseModel, Field


class Record(BaseModel):
    id: str = Field(description="The input's id, else its row number.")


class Document(BaseModel):
    id: str
    score: float


class Fact(BaseModel):
    text: str
    document_id: str
    score: float


class Retrieved(Record):
    claim: str
    documents: list[Document]
    facts: list[Fact]


class Generated(Record):
    claim: str
    text: str
    facts: list[Fact]
    synthetic: Literal[True] = True
    model: str
    seed: int


class Passage(Record):
    """The next sentences of an article that is being streamed."""

    text: str
    synthetic: Literal[True] = True


class Span(BaseModel):
    start: int
    end: int
    score: float


class WatermarkTest(BaseModel):
    z: float
    p_value: float


class Detected(Record):
    verdict: Literal["machine", "human", "abstain"]
    score: float | None = Field(description="Higher means machine. Null on an abstention.")
    p_value: float | None = Field(description="The chance that a human text scores as high.")
    reason: str
    spans: list[Span] = Field(description="Passages that look machine-written, as character offsets.")
    watermark: WatermarkTest | None


Support = Literal["supported", "refuted", "not_enough"]


class Evidence(BaseModel):
    text: str
    document_id: str | None = Field(description="Null for the row's own evidence.")


class CheckedSentence(BaseModel):
    text: str
    start: int
    end: int
    verdict: Support
    support: float
    evidence: list[Evidence]


class Checked(Record):
    verdict: Support
    support: float = Field(description="From 0 to 1: the mean of the sentences'.")
    sentences: list[CheckedSentence] = Field(description="Those that make a claim, with character offsets.")


Factuality = Literal["low", "mixed", "high"]


class Probabilities(BaseModel):
    low: float
    mixed: float
    high: float


class Votes(BaseModel):
    low: int
    mixed: int
    high: int


class Rated(BaseModel):
    source: str
    rating: Factuality | None = Field(description="Null for a source with no article that can be read.")
    probabilities: Probabilities | None
    votes: Votes = Field(description="How many articles, each taken alone, get each rating.")
    articles: int = Field(description="The distinct articles that were read.")
    warning: str | None = Field(description="Says when there are too few articles.")
