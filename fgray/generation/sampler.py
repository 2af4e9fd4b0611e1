"""Writing a batch of articles, token by token."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from fgray.generation.decoding import Decoding
from fgray.generation.model import FactGen
from fgray.generation.nucleus import nucleus_draws
from fgray.generation.settings import Sampling
from fgray.generation.vocabulary import Vocabulary
from fgray.generation.watermark import Watermark

_SHORTEST = 48  # tokens before an article may end: the watermark needs about so many
_UP_TO_LAST_STOP = re.compile(
    r""".*(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Lt|Jr|vs))(?<!\b(?:Mrs|Gen|Sen|Rep|Gov|Col|Sgt|Rev))"""
    r"""[.!?]["'\u201d\u2019)]*(?=\s+[^\sa-z])""",
    re.DOTALL,
)


@dataclass
class Draft:
    source: list[int]
    limit: int  # the most tokens to write
    stream: np.random.Generator  # the row's own, so that its draws do not depend on its neighbours
    tokens: list[int] = field(default_factory=list)
    contexts: set[tuple[int, ...]] = field(default_factory=set)


@torch.inference_mode()
def write(
    drafts: Sequence[Draft],
    model: FactGen,
    vocabulary: Vocabulary,
    sampling: Sampling,
    watermark: Watermark | None,
) -> None:
    """Fill in each draft's tokens. An article that comes to an end by itself closes with the end token."""
    live = list(drafts)
    decoding = Decoding(model, [draft.source for draft in live], max(draft.limit for draft in live))
    while live:
        logits = decoding.step([draft.tokens[-1] if draft.tokens else vocabulary.start for draft in live])
        if len(live[0].tokens) < _SHORTEST:
            logits[:, vocabulary.end] = -torch.inf
        for draft, draws in zip(live, nucleus_draws(logits, sampling, [d.stream for d in live]), strict=True):
            draft.tokens.append(
                watermark.choose(draft.tokens, draws, draft.contexts) if watermark else draws[0]
            )
        for place in reversed(range(len(live))):
            if live[place].tokens[-1] == vocabulary.end or len(live[place].tokens) == live[place].limit:
                decoding.drop(place)
                live[place] = live[-1]
                live.pop()


def whole_sentences(text: str) -> str:
    """Text that ran out of tokens, less its unfinished sentence, unless that is over half of it."""
    finished = _UP_TO_LAST_STOP.match(text + " A")
    return finished[0] if finished and 2 * len(finished[0]) >= len(text) else text
