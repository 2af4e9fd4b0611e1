"""The `curvature` kind: Fast-DetectGPT's statistic (Bao et al. 2024), which needs no machine text to learn from.

It is how much likelier a language model finds the passage than its own samples, in standard deviations.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fgray.core.errors import FgrayError
from fgray.core.hardware import for_inference
from fgray.core.pretrained import pretrained_folder, quiet_transformers
from fgray.core.tokens import Runs, load_tokenizer
from fgray.detection.scorer import Training
from fgray.detection.settings import CurvatureSettings
from fgray.generation.head import blocks, logits


class Curvature:
    learns = False

    def __init__(self, folder: Path, settings: CurvatureSettings) -> None:
        from transformers import AutoModelForCausalLM

        quiet_transformers()
        pretrained = pretrained_folder(settings.pretrained)
        try:
            self._model: Any = for_inference(AutoModelForCausalLM.from_pretrained(pretrained))
        except (OSError, ValueError) as error:
            raise FgrayError(f"{settings.pretrained} is not a causal language model.") from error
        self._tokenizer = load_tokenizer(pretrained, 512)

    @classmethod
    def train(cls, training: Training, settings: CurvatureSettings) -> None:
        """It is only calibrated."""

    def __call__(self, passages: Sequence[str]) -> np.ndarray:
        runs = Runs.of(self._tokenizer, passages)
        return runs.pooled(np.array([self._statistic(ids) if len(ids) > 1 else 0.0 for ids in runs.ids]))

    @torch.inference_mode()
    def _statistic(self, ids: list[int]) -> float:
        tokens = torch.tensor(ids, device=self._model.device)
        states = self._model.base_model(tokens[None, :-1], use_cache=False).last_hidden_state[0]
        scores = logits(states, self._model.get_output_embeddings().weight)
        excess, variance = scores.new_zeros(2, dtype=torch.float32)
        for rows in blocks(scores):
            log_p = scores[rows].float().log_softmax(-1)
            weighted = log_p.exp().mul_(log_p)
            mean = weighted.sum(-1)
            excess += (log_p.gather(1, tokens[1:][rows, None])[:, 0] - mean).sum()
            variance += (weighted.mul_(log_p).sum(-1) - mean**2).sum()
        return float(excess / variance.clamp(min=1e-6).sqrt())
