"""fgray and transformers on the same work: 200 source tokens, 100 new, top-p 0.9. It needs only transformers."""

from types import SimpleNamespace

import numpy as np
import torch

from fgray.generation.sampler import Draft, writing
from fgray.generation.watermark import Watermark

SOURCE, NEW, TOP_P = 200, 100, 0.9


def fgray_writes(writer, sources):
    """With the watermark, and never ending early."""
    vocabulary = SimpleNamespace(start=198, end=50256, ends_sentence=lambda _: False)
    sampling = SimpleNamespace(temperature=1.0, top_p=TOP_P)
    drafts = [Draft(source, NEW, np.random.default_rng(row)) for row, source in enumerate(sources)]
    list(writing(drafts, writer, vocabulary, sampling, Watermark(b"benchmark")))
    return [draft.tokens for draft in drafts]


def transformers_writes(gpt2, sources):
    ids = torch.tensor(sources, device=gpt2.device)
    lengths = {"min_new_tokens": NEW, "max_new_tokens": NEW, "pad_token_id": 50256}
    written = gpt2.generate(
        ids, attention_mask=torch.ones_like(ids), do_sample=True, top_p=TOP_P, top_k=0, **lengths
    )
    return written[:, SOURCE:].tolist()
