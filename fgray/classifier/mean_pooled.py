"""An encoder whose mean state passes through dropout to a binary head for each label."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from safetensors.torch import load_file
from torch import Tensor, nn

BINARY = "multi_label_classification"  # transformers' name for the problem of such heads


class MeanPooled(nn.Module):
    """It answers as transformers' classifiers do."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder, self.config = encoder, encoder.config
        if hasattr(encoder, "pooler"):
            encoder.pooler = None  # it would get no gradient
        self.heads = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(self.config.hidden_size, self.config.num_labels)
        )

    @classmethod
    def load(cls, folder: Path, config: Any) -> "MeanPooled":
        """From a fine-tuned one's folder, or else with new heads on a pretrained encoder."""
        from transformers import AutoModel

        if not getattr(config, "mean_pooled", False):
            config.mean_pooled = True
            return cls(AutoModel.from_pretrained(folder, config=config, dtype="float32"))
        network = cls(AutoModel.from_config(config, dtype="float32"))
        network.load_state_dict(load_file(folder / "model.safetensors"))
        return network

    @property
    def device(self) -> Any:
        return self.encoder.device

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.get_input_embeddings()

    def forward(self, attention_mask: Tensor, **inputs: Tensor) -> SimpleNamespace:
        states = self.encoder(attention_mask=attention_mask, **inputs).last_hidden_state
        shares = attention_mask / attention_mask.sum(1, keepdim=True)
        return SimpleNamespace(logits=self.heads((shares[..., None] * states).sum(1).to(states.dtype)))
