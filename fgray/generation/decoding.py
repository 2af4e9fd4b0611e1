"""Running the decoder one token at a time, over a cache of keys and values."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from fgray.generation.head import logits
from fgray.generation.model import FactGen

_PREFILL_ROWS = 8  # sources read at once: more would only add padding and memory


class Decoding:
    """A batch of articles being written. Each row has its own length, so none is shifted or padded."""

    def __init__(self, model: FactGen, sources: Sequence[list[int]], steps: int) -> None:
        self._model = model
        shape = model.architecture.decoder
        lengths = [len(source) for source in sources]
        self._slots = torch.tensor(lengths, device=model.device)  # where each row's next token goes
        self._positions = self._slots * (model.architecture.start == "warm")
        self._columns = max(lengths)
        size = (shape.blocks, 2, len(sources), shape.heads, self._columns + steps, shape.width // shape.heads)
        # On a CPU, attention from a single query is over twice as fast in fp32 as in bf16.
        self._cache = model.tokens.weight.new_zeros(size, dtype=torch.float32 if self._slots.is_cpu else None)
        for first in range(0, len(sources), _PREFILL_ROWS):
            self._read(sources[first : first + _PREFILL_ROWS], first)

    def _read(self, sources: Sequence[list[int]], first_row: int) -> None:
        batch = self._model.prepare(sources, [[] for _ in sources])
        grid = batch.grid

        def attend(layer: int, heads: int, qkv: Tensor, memory_kv: Tensor | None) -> Tensor:
            q, k, v = grid.spread(heads, qkv, memory_kv)
            self._cache[layer, :, first_row : first_row + grid.rows, :, : grid.columns] = torch.stack([k, v])
            return grid.mix(q, k, v)

        self._model.decoder(batch.embedded, grid.positions, attend, batch.memory)

    def step(self, tokens: Sequence[int]) -> Tensor:
        """Add a token to each row, and give the logits of the next: [rows, vocabulary]."""
        model, device = self._model, self._model.device
        self._columns += 1
        rows = torch.arange(len(tokens), device=device)
        visible = (torch.arange(self._columns, device=device) <= self._slots[:, None])[:, None, None]

        def attend(layer: int, heads: int, qkv: Tensor, memory_kv: Tensor | None) -> Tensor:
            q, k, v = qkv.to(self._cache).view(len(tokens), 3, heads, -1).unbind(1)
            keys, values = self._cache[layer, :, : len(tokens), :, : self._columns]
            keys[rows, :, self._slots], values[rows, :, self._slots] = k, v
            return F.scaled_dot_product_attention(q[:, :, None], keys, values, visible).flatten(1).to(qkv)

        states = model.decoder(model.tokens(torch.tensor(tokens, device=device)), self._positions, attend)
        self._slots += 1
        self._positions += 1
        return logits(states, model.tokens.weight)

    def drop(self, row: int) -> None:
        """Take a finished row out. The last row moves to its place."""
        last = len(self._slots) - 1
        self._cache[:, :, row].copy_(self._cache[:, :, last])
        self._slots[row], self._positions[row] = self._slots[last], self._positions[last]
        self._slots, self._positions = self._slots[:last], self._positions[:last]
