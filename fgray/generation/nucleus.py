"""Nucleus sampling without sorting the vocabulary."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from fgray.generation.head import blocks

if TYPE_CHECKING:
    from fgray.generation.settings import Sampling

_HALVINGS = 4
_DRAWS = 2**_HALVINGS - 1


def nucleus_draws(
    logits: Tensor, sampling: "Sampling", streams: Sequence[np.random.Generator]
) -> list[list[int]]:
    """For each row, one or more independent draws from its nucleus, made with that row's own random stream."""
    draws = [row for rows in blocks(logits) for row in _attempt(logits[rows], sampling, streams[rows])]
    for row, kept in enumerate(draws):
        while not kept:
            kept += _attempt(logits[row : row + 1], sampling, streams[row : row + 1])[0]
    return draws


def _attempt(logits: Tensor, sampling: "Sampling", streams: Sequence[np.random.Generator]) -> list[list[int]]:
    """Draw from the whole distribution, and keep a draw if the likelier tokens hold less than `top_p`."""
    p = (logits.float() / sampling.temperature).softmax(-1)  # [rows, vocabulary]
    cumulative = p.cumsum(-1)
    uniform = torch.from_numpy(np.stack([1 - stream.random(_DRAWS) for stream in streams])).to(p)
    tokens = torch.searchsorted(cumulative, uniform * cumulative[:, -1:]).clamp_(max=p.shape[1] - 1)
    drawn_p = p.gather(1, tokens)

    # The draws that pass are the likeliest ones, so bisection finds how many there are.
    ranked = drawn_p.sort(descending=True).values
    passing = torch.zeros_like(tokens[:, :1])
    for half in reversed(range(_HALVINGS)):
        trial = passing + 2**half
        likelier = torch.gt(p, ranked.gather(1, trial - 1), out=cumulative).mul_(p).sum(-1, keepdim=True)
        passing = torch.where(likelier < sampling.top_p, trial, passing)
    kept = (passing > 0) & (drawn_p >= ranked.gather(1, (passing - 1).clamp(min=0)))
    return [[token for token in row if token >= 0] for row in tokens.where(kept, -1).tolist()]
