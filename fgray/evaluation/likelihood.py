"""How well the generator predicts an article, and how much the claim helps it."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import BaseModel

from fgray.generation.head import token_losses
from fgray.generation.model import FactGen
from fgray.generation.transformer import packed
from fgray.generation.vocabulary import Vocabulary

OPENING = 160  # tokens of each article
_BATCH = 4


class ClaimGain(BaseModel):
    """In nats a token, without facts."""

    loss: float  # given the article's own claim
    gain: float  # how much higher the loss is given another article's claim


def openings(vocabulary: Vocabulary, texts: Sequence[str]) -> list[list[int]]:
    return [vocabulary.article(text)[:OPENING] for text in texts]


@torch.inference_mode()
def summed_losses(
    model: FactGen, vocabulary: Vocabulary, sources: Sequence[list[int]], articles: Sequence[list[int]]
) -> np.ndarray:
    """Each article's loss, given its source."""
    sums = []
    for first in range(0, len(articles), _BATCH):
        batch = articles[first : first + _BATCH]
        states = model(sources[first : first + _BATCH], [[vocabulary.start, *row[:-1]] for row in batch])
        losses = token_losses(states, model.tokens.weight, packed(batch, model.device))
        sums += [float(row.sum()) for row in losses.split([len(row) for row in batch])]
    return np.array(sums)


def claim_losses(
    model: FactGen, vocabulary: Vocabulary, claims: Sequence[str], articles: Sequence[list[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Each article's loss given its own claim, and given the next article's."""
    own = [vocabulary.source(claim) for claim in claims]
    other = own[1:] + own[:1]
    return summed_losses(model, vocabulary, own, articles), summed_losses(model, vocabulary, other, articles)


def claim_gain(
    model: FactGen, vocabulary: Vocabulary, claims: Sequence[str], texts: Sequence[str]
) -> ClaimGain:
    articles = openings(vocabulary, texts)
    own, other = (
        each.sum() / sum(map(len, articles)) for each in claim_losses(model, vocabulary, claims, articles)
    )
    return ClaimGain(loss=own, gain=other - own)
