"""The claim reconstructor: a masked language model that is told of the article only through `h_Y`."""

from collections.abc import Sequence

from torch import Tensor, nn

from fgray.generation.head import SummedLoss
from fgray.generation.settings import CLAIM_TOKENS, Architecture
from fgray.generation.transformer import Grid, Norm, Transformer, packed


class Reconstructor(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        a = architecture
        self.tokens = nn.Embedding(a.vocabulary + 1, a.reconstructor.width)  # the last row is the mask
        self.article_norm = Norm(a.decoder.width)
        self.body = Transformer(a.reconstructor, CLAIM_TOKENS, a.dropout, memory_width=a.decoder.width)

    def states(self, claims: Sequence[list[int]], masked: Tensor, h_y: Tensor) -> Tensor:
        """The last state at each masked token. `masked` is [claim tokens], and `h_y` is [claims, width]."""
        shown = packed(claims, h_y.device).masked_fill(masked, self.tokens.num_embeddings - 1)
        grid = Grid.of([len(claim) for claim in claims], h_y.device, causal=False, memories=[1] * len(claims))
        return self.body(self.tokens(shown), grid.positions, grid, self.article_norm(h_y))[masked]

    def forward(self, claims: Sequence[list[int]], masked: Tensor, h_y: Tensor) -> Tensor:
        """The summed loss over the masked tokens (equation 6)."""
        states = self.states(claims, masked, h_y)
        return SummedLoss.apply(states, self.tokens.weight, packed(claims, h_y.device)[masked])
