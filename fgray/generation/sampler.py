"""Writing a batch of articles, token by token."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import torch

from fgray.generation.decoding import Writer, start_decoding
from fgray.generation.nucleus import nucleus_draws
from fgray.generation.watermark import Watermark

if TYPE_CHECKING:
    from fgray.generation.settings import Sampling
    from fgray.generation.vocabulary import Vocabulary

_SHORTEST = 64  # tokens before an article may end: the watermark needs about so many


@dataclass
class Draft:
    source: list[int]
    limit: int  # the most tokens to write; lowered when the article ends or is given up
    stream: np.random.Generator  # the row's own, so that its draws do not depend on its neighbours
    tokens: list[int] = field(default_factory=list)
    contexts: set[tuple[int, ...]] = field(default_factory=set)

    @property
    def done(self) -> bool:
        return len(self.tokens) >= self.limit


@torch.inference_mode()
def writing(
    drafts: Sequence[Draft],
    writer: Writer,
    vocabulary: "Vocabulary",
    sampling: "Sampling",
    watermark: Watermark | None,
) -> Iterator[None]:
    """Add a token to each unfinished draft, and yield. One that ends by itself does so after a whole sentence."""
    live = list(drafts)
    decoding = start_decoding(writer, [draft.source for draft in live], max(draft.limit for draft in live))
    while live:
        logits = decoding.step([draft.tokens[-1] if draft.tokens else vocabulary.start for draft in live])
        going_on = [len(d.tokens) < _SHORTEST or not vocabulary.ends_sentence(d.tokens) for d in live]
        logits[:, vocabulary.end].masked_fill_(torch.tensor(going_on, device=logits.device), -torch.inf)
        for draft, draws in zip(live, nucleus_draws(logits, sampling, [d.stream for d in live]), strict=True):
            draft.tokens.append(
                watermark.choose(draft.tokens, draws, draft.contexts) if watermark else draws[0]
            )
        for place in reversed(range(len(live))):
            if live[place].tokens[-1] == vocabulary.end:
                live[place].limit = 0
            if live[place].done:
                decoding.drop(place)
                live[place] = live[-1]
                live.pop()
        yield
