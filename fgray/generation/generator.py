"""The generator as it is called: claims in, labelled and watermarked articles out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from fgray.core.artefact import Folder, fingerprint
from fgray.core.records import Generated
from fgray.generation.prompt import Prompt
from fgray.generation.sampler import Draft, whole_sentences, write
from fgray.generation.stored import StoredModel

if TYPE_CHECKING:
    from fgray.retrieval.retriever import Retriever

BATCH = 32


class Generator:
    _marks = True

    def __init__(
        self, model: Folder, index: Folder | None = None, *, seed: int = 0, tokens: int | None = None
    ) -> None:
        self._stored = StoredModel(model)
        self._seed, self._tokens = seed, tokens
        self._retriever: Retriever | None = None
        if index is not None:
            from fgray.retrieval import retriever

            self._retriever = retriever.Retriever(index)
        self._model = self._stored.load()
        self._watermark = self._stored.watermark if self._marks else None

    def __call__(self, rows: pa.Table) -> list[Generated]:
        facts = [found.facts for found in self._retriever(rows)] if self._retriever else [[]] * len(rows)
        claims = zip(rows["id"].to_pylist(), rows["claim"].to_pylist(), facts, strict=True)
        return self.write(
            [Prompt(id, claim or "", its, self._seed, self._tokens) for id, claim, its in claims]
        )

    def write(self, prompts: Sequence[Prompt]) -> list[Generated]:
        """An article for each prompt. An empty claim gets an empty one."""
        stored, vocabulary = self._stored, self._stored.vocabulary
        drafts = [
            Draft(
                vocabulary.source(prompt.claim, [fact.text for fact in prompt.facts]),
                prompt.tokens or stored.sampling.tokens,
                np.random.default_rng(int(fingerprint(prompt.seed, prompt.id, prompt.claim), 16)),
            )
            for prompt in prompts
        ]
        wanted = [draft for draft, prompt in zip(drafts, prompts, strict=True) if prompt.claim.strip()]
        for first in range(0, len(wanted), BATCH):
            write(wanted[first : first + BATCH], self._model, vocabulary, stored.sampling, self._watermark)
        return [
            Generated(
                id=p.id, claim=p.claim, text=self._text(draft), facts=p.facts, model=stored.name, seed=p.seed
            )
            for p, draft in zip(prompts, drafts, strict=True)
        ]

    def _text(self, draft: Draft) -> str:
        vocabulary = self._stored.vocabulary
        text = vocabulary.decode(draft.tokens).strip()
        return text if vocabulary.end in draft.tokens else whole_sentences(text)


class DetectorSamples(Generator):
    """Only for training a detector, which would otherwise learn the watermark. They never reach a user."""

    _marks = False
