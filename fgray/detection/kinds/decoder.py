"""The two parts of FactGen's detector. Both start from the generator's early checkpoint and need no claim.

Each gives every token a score, and a text's logit is the mean of its tokens' scores.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fgray.generation.head import blocks, logits
from fgray.generation.settings import Architecture
from fgray.generation.transformer import Grid, Transformer, packed

TAILS = np.array([0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.3, 0.6])
_TOGETHER = 8  # texts in a forward pass


class Decoder(nn.Module):
    """The generator's decoder with no source."""

    def __init__(self, architecture: Architecture, start: int) -> None:
        super().__init__()
        a, self._start = architecture, start
        self.tokens = nn.Embedding(a.vocabulary, a.decoder.width)
        self.decoder = Transformer(a.decoder, a.positions, a.dropout)

    def states(self, texts: Sequence[list[int]]) -> Sequence[Tensor]:
        """For each text, the last states at the start token and at each of its own: [1 + tokens, width]."""
        rows, device = [[self._start, *text] for text in texts], self.tokens.weight.device
        lengths = [len(row) for row in rows]
        grid = Grid.of(lengths, device, causal=True)
        return self.decoder(self.tokens(packed(rows, device)), grid.positions, grid).split(lengths)

    @torch.inference_mode()
    def read(self, texts: Sequence[list[int]]) -> list[np.ndarray]:
        """What the module gives each token of each text."""
        batches = (texts[first : first + _TOGETHER] for first in range(0, len(texts), _TOGETHER))
        return [row.float().cpu().numpy() for batch in batches for row in self(batch)]


class StateScorer(Decoder):
    """The paper's detector: `h_Y` and one linear layer. The layer may as well come before the mean."""

    def __init__(self, architecture: Architecture, start: int) -> None:
        super().__init__(architecture, start)
        self.head = nn.Linear(architecture.decoder.width, 1)

    def forward(self, texts: Sequence[list[int]]) -> list[Tensor]:
        return [self.head(states[1:])[:, 0].float() for states in self.states(texts)]


class TailMass(Decoder):
    """For each token, the probability of it and of all tokens that the decoder finds less likely.

    That is about uniform in human text, while nucleus sampling leaves out the low values.
    """

    def forward(self, texts: Sequence[list[int]]) -> Sequence[Tensor]:
        scores = logits(torch.cat([states[:-1] for states in self.states(texts)]), self.tokens.weight)
        written, masses = packed(texts, scores.device)[:, None], []
        for rows in blocks(scores):
            p = scores[rows].float().softmax(-1)
            masses.append(torch.le(p, p.gather(1, written[rows]), out=torch.empty_like(p)).mul_(p).sum(-1))
        return torch.cat(masses).split([len(text) for text in texts])


def fit_tail_scores(masses: Sequence[np.ndarray], machine: Sequence[bool]) -> np.ndarray:
    """A score for each band between `TAILS`, by logistic regression on the share of tokens under each."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    shares = np.stack([(row[:, None] <= TAILS).mean(0) for row in masses])
    scaler = StandardScaler().fit(shares)
    regression = LogisticRegression(class_weight="balanced").fit(scaler.transform(shares), machine)
    band_is_under = np.triu(np.ones((len(TAILS) + 1, len(TAILS))))
    return regression.decision_function(scaler.transform(band_is_under))


def tail_scores(masses: np.ndarray, bands: np.ndarray) -> np.ndarray:
    return bands[np.searchsorted(TAILS, masses)]
