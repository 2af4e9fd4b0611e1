"""Running the decoder one token at a time, over a cache of keys and values."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from fgray.generation.head import centre
from fgray.generation.model import FactGen

_PREFILL_ROWS = {"cpu": 2, "cuda": 32}  # sources read at once: more would only add padding and memory


class Writer:
    """A model made ready to decode. On a CPU its decoder's layers are replaced, so it can no longer train."""

    def __init__(self, model: FactGen, *, quick: bool = True) -> None:
        self.model, table = model, model.tokens.weight.data
        table = table - centre(table).T  # moves a row's logits all alike, to where low precision suffices
        self.head: Callable[[Tensor], Tensor] = partial(F.linear, weight=table)
        self.quick = quick and table.is_cpu
        if self.quick:
            from fgray.generation.kernels import QuickLinear, quicken

            quicken(model.decoder.blocks)
            self.head = QuickLinear(table, None)


class Decoding:
    """A batch of articles being written. Each row has its own length, so none is shifted or padded."""

    def __init__(self, writer: Writer, sources: Sequence[list[int]], steps: int) -> None:
        self._model, self._head = writer.model, writer.head
        architecture, device = self._model.architecture, self._model.device
        shape, lengths = architecture.decoder, [len(source) for source in sources]
        self._rows, self._columns = len(sources), max(lengths)
        self._slots = torch.tensor(lengths, device=device)  # where each row's next token goes
        self._positions = self._slots * (architecture.start == "warm")
        size = (shape.blocks, 2, self._rows, shape.heads, self._columns + steps, shape.width // shape.heads)
        self._cache = self._empty_cache(size)
        for first in range(0, len(sources), _PREFILL_ROWS[device.type]):
            self._read(sources[first : first + _PREFILL_ROWS[device.type]], first)

    def _empty_cache(self, size: tuple[int, ...]) -> Tensor:
        return self._model.tokens.weight.new_zeros(size)

    def _read(self, sources: Sequence[list[int]], first_row: int) -> None:
        batch = self._model.prepare(sources, [[] for _ in sources])
        grid = batch.grid

        def attend(layer: int, heads: int, qkv: Tensor, memory_kv: Tensor | None) -> Tensor:
            q, k, v = grid.spread(heads, qkv, memory_kv)
            keys, values = self._cache[layer, :, first_row : first_row + grid.rows, :, : grid.columns]
            keys[:], values[:] = k, v
            return grid.mix(q, k, v)

        self._model.decoder.read(batch.embedded, grid.positions, attend, batch.memory)

    def step(self, tokens: Sequence[int]) -> Tensor:
        """Add a token to each row, and give the logits of the next: [rows, vocabulary]."""
        self._columns += 1
        logits = self._next(torch.tensor(tokens, device=self._slots.device))
        self._slots[: self._rows] += 1
        self._positions[: self._rows] += 1
        return logits

    def _next(self, tokens: Tensor) -> Tensor:
        return self._logits(tokens, self._columns)

    def _logits(self, tokens: Tensor, columns: int) -> Tensor:
        count, mix = len(tokens), self._mixer(self._slots[: len(tokens)], columns)

        def attend(layer: int, heads: int, qkv: Tensor, memory_kv: Tensor | None) -> Tensor:
            return mix(qkv.view(count, 3, heads, -1), self._cache[layer]).view(count, -1)

        return self._head(self._model.decoder(self._model.tokens(tokens), self._positions[:count], attend))

    def _mixer(self, slots: Tensor, columns: int) -> Callable[[Tensor, Tensor], Tensor]:
        """A step's attention in each layer: it stores the new keys and values, and reads up to them."""
        rows = torch.arange(len(slots), device=slots.device)
        hidden = torch.arange(columns, device=slots.device) > slots[:, None, None, None]
        mask = self._cache.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)

        def mix(qkv: Tensor, cache: Tensor) -> Tensor:
            cache[:, rows, :, slots] = qkv[:, 1:]
            keys, values = cache[:, : len(slots), :, :columns]
            return F.scaled_dot_product_attention(qkv[:, 0, :, None], keys, values, mask).contiguous()

        return mix

    def drop(self, row: int) -> None:
        """Take a finished row out. The last row moves to its place."""
        self._rows = last = self._rows - 1
        if row != last:
            self._cache[:, :, row] = self._cache[:, :, last]
            self._slots[row], self._positions[row] = self._slots[last], self._positions[last]
        self._slots[last] = self._positions[last] = 0


class QuickDecoding(Decoding):
    """For a CPU. The cache is in bf16, and each row reads only its own part of it."""

    def _empty_cache(self, size: tuple[int, ...]) -> Tensor:
        return torch.empty(size, dtype=torch.bfloat16)

    def _mixer(self, slots: Tensor, columns: int) -> Callable[[Tensor, Tensor], Tensor]:
        from fgray.generation.kernels import cached_attention, use_own_cores

        use_own_cores()
        return partial(cached_attention, slots=slots)


class GraphDecoding(Decoding):
    """Steps of fixed shapes, so that a GPU can replay each as one CUDA graph.

    Attention spans the whole cache, and finished rows idle in the batch until it can be halved.
    """

    def __init__(self, writer: Writer, sources: Sequence[list[int]], steps: int) -> None:
        super().__init__(writer, sources, steps)
        self._tokens = torch.zeros_like(self._slots)
        self._replays: dict[int, Callable[[], Tensor]] = {}

    def _next(self, tokens: Tensor) -> Tensor:
        self._tokens[: self._rows] = tokens
        rows = min(len(self._tokens), 1 << (self._rows - 1).bit_length())
        if rows not in self._replays:
            self._replays[rows] = _captured(partial(self._logits, self._tokens[:rows], self._cache.shape[4]))
        return self._replays[rows]()[: self._rows]


def _captured(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """`step` must read only tensors that stay in place, and may be run twice for the same token."""
    if not step().is_cuda:  # capturing needs a first run, in which the libraries choose their kernels
        return step
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        logits = step()

    def replay() -> Tensor:
        graph.replay()
        return logits

    return replay


def start_decoding(writer: Writer, sources: Sequence[list[int]], steps: int) -> Decoding:
    kind = (
        GraphDecoding if writer.model.device.type == "cuda" else QuickDecoding if writer.quick else Decoding
    )
    return kind(writer, sources, steps)
