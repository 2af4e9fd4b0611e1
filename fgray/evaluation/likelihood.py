"""How well the generator predicts an article, and how much the claim helps it."""

from collections.abc import Sequence

import torch
from pydantic import BaseModel

from fgray.generation.head import token_losses
from fgray.generation.model import FactGen
from fgray.generation.transformer import packed
from fgray.generation.vocabulary import Vocabulary

OPENING = 160  # tokens of each article
_BATCH = 8


class ClaimGain(BaseModel):
    """In nats a token, without facts."""

    loss: float  # given the article's own claim
    gain: float  # how much higher the loss is given another article's claim


@torch.inference_mode()
def claim_gain(
    model: FactGen, vocabulary: Vocabulary, claims: Sequence[str], texts: Sequence[str]
) -> ClaimGain:
    sources = [vocabulary.source(claim) for claim in claims]
    articles = [vocabulary.article(text)[:OPENING] for text in texts]

    def loss(sources: list[list[int]]) -> float:
        total = 0.0
        for first in range(0, len(articles), _BATCH):
            batch = articles[first : first + _BATCH]
            states = model(sources[first : first + _BATCH], [[vocabulary.start, *row[:-1]] for row in batch])
            total += float(token_losses(states, model.tokens.weight, packed(batch, model.device)).sum())
        return total / sum(map(len, articles))

    own = loss(sources)
    return ClaimGain(loss=own, gain=loss(sources[1:] + sources[:1]) - own)
