"""FactGen: an encoder of the source, and a GPT-2 decoder that reads it through pseudo-self-attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from fgray.generation.transformer import Grid, Transformer, packed

if TYPE_CHECKING:
    from fgray.generation.settings import Architecture


@dataclass
class Prepared:
    """A batch of sources and articles, ready for the decoder."""

    embedded: Tensor  # [tokens, width]
    grid: Grid
    memory: Tensor | None  # [source tokens, encoder width]
    is_article: Tensor  # [tokens]


class FactGen(nn.Module):
    def __init__(self, architecture: "Architecture") -> None:
        super().__init__()
        self.architecture = a = architecture
        self.tokens = nn.Embedding(a.vocabulary, a.decoder.width)
        width = a.encoder.width if a.encoder else None
        self.to_encoder = (
            nn.Linear(a.decoder.width, width) if width and width != a.decoder.width else nn.Identity()
        )
        self.encoder = Transformer(a.encoder, a.positions, a.dropout) if a.encoder else None
        self.decoder = Transformer(a.decoder, a.positions, a.dropout, memory_width=width)

    @property
    def device(self) -> torch.device:
        return self.tokens.weight.device

    def new_maps(self) -> list[nn.Parameter]:
        """The maps from the encoder's output to each decoder layer's keys and values."""
        return [value for name, value in self.decoder.named_parameters() if ".memory_kv." in name]

    def zero_new_maps(self) -> None:
        for parameter in self.new_maps():
            nn.init.zeros_(parameter)

    def prepare(self, sources: Sequence[list[int]], articles: Sequence[list[int]]) -> Prepared:
        source_lengths = [len(source) for source in sources]
        memory = None
        if self.encoder:
            grid = Grid.of(source_lengths, self.device, causal=False)
            embedded = self.to_encoder(self.tokens(packed(sources, self.device)))
            memory = self.encoder(embedded, grid.positions, grid)

        warm = self.architecture.start == "warm"
        prefixes = sources if warm else [[] for _ in sources]
        rows = [prefix + article for prefix, article in zip(prefixes, articles, strict=True)]
        lengths = [len(row) for row in rows]
        grid = Grid.of(lengths, self.device, causal=True, memories=source_lengths, overlaid=warm)
        is_article = ~torch.isin(grid.slots, grid.memory_slots)
        return Prepared(self.tokens(packed(rows, self.device)), grid, memory, is_article)

    def forward(self, sources: Sequence[list[int]], articles: Sequence[list[int]]) -> Tensor:
        """The decoder's last state at each token of the articles, packed: [article tokens, width]."""
        batch = self.prepare(sources, articles)
        return self.decoder(batch.embedded, batch.grid.positions, batch.grid, batch.memory)[batch.is_article]
