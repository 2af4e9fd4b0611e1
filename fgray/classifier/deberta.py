"""DeBERTa-v3's logits on a CPU, with less work than transformers does for the same result.

The relative positions are projected once, and only those that a row can reach are scored. No row is padded, and
the last layer is run for the first token alone.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_V3 = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "type_vocab_size": 0,
}


def is_deberta_v3(network: Any) -> bool:
    return (
        all(getattr(network.config, name, None) == value for name, value in _V3.items())
        and hasattr(network, "deberta")  # which a mean-pooled one has not
        and sorted(network.config.pos_att_type) == ["c2p", "p2c"]
        and network.deberta.encoder.conv is None
        and network.deberta.embeddings.embed_proj is None
    )


class QuickDeberta:
    def __init__(self, network: Any) -> None:
        self._network, self._heads = network, network.config.num_attention_heads
        self._encoder, table = network.deberta.encoder, network.deberta.encoder.get_rel_embedding()
        self._positions = [
            (self._split(own.query_proj(table)).contiguous(), self._split(own.key_proj(table)).contiguous())
            for own in (layer.attention.self for layer in self._encoder.layer)
        ]
        tokens = torch.empty(network.config.max_position_embeddings, 0)
        self._buckets = (self._encoder.get_rel_pos(tokens)[0] + len(table) // 2).clamp(0, len(table) - 1)

    def __call__(self, rows: Sequence[list[int]]) -> Tensor:
        """[rows, labels]."""
        embeddings, lengths = self._network.deberta.embeddings, [len(row) for row in rows]
        x = embeddings.LayerNorm(embeddings.word_embeddings(torch.tensor([t for row in rows for t in row])))
        for layer, positions in zip(self._encoder.layer, self._positions, strict=True):
            own, asking, counts = layer.attention.self, x, lengths  # [tokens, width]
            if layer is self._encoder.layer[-1]:
                asking, counts = torch.stack([row[0] for row in x.split(lengths)]), [1] * len(rows)
            queries = self._split(own.query_proj(asking)).split(counts, 1)
            keys, values = (self._split(to(x)).split(lengths, 1) for to in (own.key_proj, own.value_proj))
            mixed = [self._attend(*row, *positions) for row in zip(queries, keys, values, strict=True)]
            x = layer.attention.output(torch.cat(mixed), asking)
            x = layer.output(layer.intermediate(x), x)
        return self._network.classifier(self._network.pooler(x[:, None])).float()

    def _split(self, x: Tensor) -> Tensor:
        """[heads, tokens, head width]."""
        return x.unflatten(1, (self._heads, -1)).transpose(0, 1)

    def _attend(self, q: Tensor, k: Tensor, v: Tensor, position_q: Tensor, position_k: Tensor) -> Tensor:
        buckets, scale = self._buckets[: q.shape[1], : k.shape[1]], (3 * q.shape[2]) ** -0.5
        reach = slice(int(buckets[0, -1]), int(buckets[-1, 0]) + 1)
        index = (buckets - reach.start).expand(self._heads, -1, -1)  # [heads, queries, keys]
        bias = (q @ position_k[:, reach].mT).gather(2, index)
        bias += (k @ position_q[:, reach].mT).gather(2, index.mT).mT
        mixed = F.scaled_dot_product_attention(q[None], k[None], v[None], bias[None].mul_(scale), scale=scale)
        return mixed[0].transpose(0, 1).flatten(1)
