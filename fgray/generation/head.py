"""From last states to logits and losses, through a tied token table."""

from typing import Any

import torch
from torch import Tensor

_CHUNK = 2048  # tokens whose logits exist at once
_CPU_BLOCK = 16  # tokens whose fp32 logits fit the cache


def centre(table: Tensor) -> Tensor:
    """About the mean of a token table's rows, [width, 1]."""
    return table[:: max(1, len(table) // 256)].mean(0)[:, None]


def logits(states: Tensor, table: Tensor) -> Tensor:
    """Logits, less a constant for each row: GPT-2's lie near -100, where bf16 is only good to 0.5."""
    return torch.addmm(states @ centre(table), states, table.T, beta=-1)


def blocks(scores: Tensor) -> list[slice]:
    """Runs of rows in which to work through a matrix of logits."""
    size = _CPU_BLOCK if scores.is_cpu else len(scores)
    return [slice(start, start + size) for start in range(0, len(scores), size)]


def _losses(scores: Tensor, targets: Tensor, *, to_gradient: bool) -> Tensor:
    """Each token's cross-entropy. With `to_gradient`, `scores` is overwritten by the gradient of their sum."""
    losses = []
    for rows in blocks(scores):
        log_p, target = scores[rows].float().log_softmax(-1), targets[rows, None]
        chosen = log_p.gather(1, target)
        losses.append(-chosen[:, 0])
        if to_gradient:
            scores[rows] = log_p.exp_().scatter_(1, target, chosen.expm1())
    return torch.cat(losses)


def token_losses(states: Tensor, table: Tensor, targets: Tensor) -> Tensor:
    """Each token's cross-entropy, for evaluation."""
    chunks = zip(states.split(_CHUNK), targets.split(_CHUNK), strict=True)
    return torch.cat([_losses(logits(part, table), wanted, to_gradient=False) for part, wanted in chunks])


class SummedLoss(torch.autograd.Function):
    """The summed cross-entropy. It takes its gradient on the way forward, so that no logits are kept."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, table: Tensor, targets: Tensor) -> Tensor:
        total = states.new_zeros((), dtype=torch.float32)
        to_states, to_table = [], None
        for part, wanted in zip(states.split(_CHUNK), targets.split(_CHUNK), strict=True):
            scores = logits(part, table)
            total += _losses(scores, wanted, to_gradient=True).sum()
            to_states.append(scores @ table)
            if ctx.needs_input_grad[1]:
                to_table = scores.T @ part if to_table is None else to_table.addmm_(scores.T, part)
        ctx.gradients = torch.cat(to_states), to_table
        return total

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor | None, None]:
        to_states, to_table = ctx.gradients
        return to_states * scale, None if to_table is None else to_table * scale, None
