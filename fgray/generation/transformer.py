"""The transformer that FactGen's encoder, decoder and reconstructor share, with pseudo-self-attention.

Tokens travel packed, as [tokens, width] with no padding. Only attention sees rows: a `Grid` gives each token
a slot in its row. The first slots of a row may hold memory, whose keys and values come from each layer's own
new map and join the tokens' under one softmax (equation 4 of the paper). A slot that holds both a token and
memory gets their sum, which is the warm start.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

if TYPE_CHECKING:
    from fgray.generation.settings import Shape


class Attend(Protocol):
    def __call__(self, layer: int, heads: int, qkv: Tensor, memory_kv: Tensor | None) -> Tensor:
        """[tokens, 3 * width] and [memories, 2 * width] to [tokens, width]."""


@dataclass
class Grid:
    """Attention within each row of a batch."""

    rows: int
    columns: int
    filled: list[int]  # each row's columns
    slots: Tensor  # [tokens], each row * columns + column
    positions: Tensor  # [tokens], counted from the row's first token
    memory_slots: Tensor  # [memories]
    mask: Tensor | None  # [rows, 1, 1, columns]; None for causal attention, which never looks at padding

    @classmethod
    def of(
        cls,
        lengths: Sequence[int],
        device: torch.device,
        *,
        causal: bool,
        memories: Sequence[int] | None = None,
        overlaid: bool = False,
    ) -> "Grid":
        """Rows of `lengths` tokens, which follow the row's memories or, if `overlaid`, lie on them."""
        tokens = torch.tensor(lengths)[:, None]
        memory = torch.tensor(memories)[:, None] if memories else torch.zeros_like(tokens)
        first = torch.zeros_like(tokens) if overlaid else memory
        column = torch.arange(int((first + tokens).max()))
        filled = column < first + tokens
        is_token = filled & (column >= first)
        return cls(
            rows=len(lengths),
            columns=len(column),
            filled=filled.sum(1).tolist(),
            slots=is_token.flatten().nonzero()[:, 0].to(device),
            positions=(column - first)[is_token].to(device),
            memory_slots=(column < memory).flatten().nonzero()[:, 0].to(device),
            mask=None if causal else filled[:, None, None].to(device),
        )

    def spread(self, heads: int, qkv: Tensor, memory_kv: Tensor | None) -> tuple[Tensor, ...]:
        """Queries, keys and values, each [rows, heads, columns, head width]."""
        grid = qkv.new_zeros(self.rows * self.columns, qkv.shape[1]).index_copy_(0, self.slots, qkv)
        if memory_kv is not None:
            grid.index_add_(0, self.memory_slots, F.pad(memory_kv, (qkv.shape[1] // 3, 0)))
        return tuple(
            part.transpose(1, 2) for part in grid.view(self.rows, self.columns, 3, heads, -1).unbind(2)
        )

    def mix(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        if q.is_cpu and q.requires_grad:
            return self._mix_by_rows(q, k, v)
        mixed = F.scaled_dot_product_attention(q, k, v, self.mask, is_causal=self.mask is None)
        return mixed.transpose(1, 2).reshape(self.rows * self.columns, -1).index_select(0, self.slots)

    def _mix_by_rows(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        """On a CPU, plain products that skip the padding train twice as fast as the fused attention."""
        later = q.new_full((self.columns, self.columns), -torch.inf if self.mask is None else 0).triu_(1)
        tokens, mixed = torch.bincount(self.slots // self.columns, minlength=self.rows).tolist(), []
        for end, count, queries, keys, values in zip(self.filled, tokens, q, k, v, strict=True):
            own, scale = slice(end - count, end), q.shape[-1] ** -0.5
            scores = torch.baddbmm(later[own, :end], queries[:, own], keys[:, :end].mT, alpha=scale)
            mixed.append((scores.softmax(-1) @ values[:, :end]).transpose(0, 1))
        return torch.cat(mixed).flatten(1)

    def __call__(self, layer: int, heads: int, qkv: Tensor, memory_kv: Tensor | None) -> Tensor:
        return self.mix(*self.spread(heads, qkv, memory_kv))


class Norm(nn.LayerNorm):
    """From the fp32 residual stream to the weights' precision. GPT-2's stream has outliers that bf16 blurs."""

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.weight.float(), self.bias.float()
        return F.layer_norm(x, self.normalized_shape, weight, bias, self.eps).to(self.weight.dtype)


class Block(nn.Module):
    def __init__(self, shape: "Shape", layer: int, memory_width: int | None, dropout: float) -> None:
        super().__init__()
        self.layer, self.heads = layer, shape.heads
        self.attention_norm = Norm(shape.width)
        self.qkv = nn.Linear(shape.width, 3 * shape.width)
        self.memory_kv = nn.Linear(memory_width, 2 * shape.width) if memory_width else None
        self.out = nn.Linear(shape.width, shape.width)
        self.feed_norm = Norm(shape.width)
        self.up = nn.Linear(shape.width, 4 * shape.width)
        self.gelu: nn.Module = nn.GELU("tanh")
        self.down = nn.Linear(4 * shape.width, shape.width)
        self.dropout = nn.Dropout(dropout)

    def attention(self, x: Tensor, attend: Attend, memory: Tensor | None) -> Tensor:
        memory_kv = self.memory_kv(memory) if self.memory_kv and memory is not None else None
        return attend(self.layer, self.heads, self.qkv(self.attention_norm(x)), memory_kv)

    def forward(self, x: Tensor, attend: Attend, memory: Tensor | None) -> Tensor:
        x = x + self.dropout(self.out(self.attention(x, attend, memory)))
        return x + self.dropout(self.down(self.gelu(self.up(self.feed_norm(x)))))


class Transformer(nn.Module):
    def __init__(
        self, shape: "Shape", positions: int, dropout: float, memory_width: int | None = None
    ) -> None:
        super().__init__()
        self.positions = nn.Embedding(positions, shape.width)
        self.blocks = nn.ModuleList(Block(shape, i, memory_width, dropout) for i in range(shape.blocks))
        self.norm = Norm(shape.width)

    def forward(self, x: Tensor, positions: Tensor, attend: Attend, memory: Tensor | None = None) -> Tensor:
        return self.norm(self.blocks[-1](self._all_but_last(x, positions, attend, memory), attend, memory))

    def read(self, x: Tensor, positions: Tensor, attend: Attend, memory: Tensor | None) -> None:
        """Only as far as `attend` needs in order to see every layer's keys and values."""
        cast(Block, self.blocks[-1]).attention(
            self._all_but_last(x, positions, attend, memory), attend, memory
        )

    def _all_but_last(self, x: Tensor, positions: Tensor, attend: Attend, memory: Tensor | None) -> Tensor:
        x = x.float() + self.positions(positions)  # [tokens, width]
        for block in list(self.blocks)[:-1]:
            x = block(x, attend, memory)
        return x


def packed(rows: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    return torch.tensor([token for row in rows for token in row], dtype=torch.long, device=device)


def row_means(values: Tensor, lengths: Sequence[int]) -> Tensor:
    """The mean of each row's packed values, in fp32."""
    return torch.stack([row.float().mean(0) for row in values.split(list(lengths))])
