"""The generator as it is called: claims in, labelled and watermarked articles out."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, cast

import numpy as np
import pyarrow as pa

from fgray.core.artefact import Folder, fingerprint
from fgray.core.records import Generated, Passage
from fgray.generation.decoding import Writer
from fgray.generation.endings import settled, whole_sentences
from fgray.generation.prompt import Prompt
from fgray.generation.sampler import Draft, writing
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
        if index is not None and self._stored.reads_facts:
            from fgray.retrieval import retriever

            self._retriever = retriever.Retriever(index)
        self._writer = Writer(self._stored.load())
        self._watermark = self._stored.watermark if self._marks else None

    def __call__(self, rows: pa.Table) -> list[Generated]:
        return self.write(self.prompts(rows))

    def prompts(self, rows: pa.Table) -> list[Prompt]:
        facts = [found.facts for found in self._retriever(rows)] if self._retriever else [[]] * len(rows)
        claims = zip(rows["id"].to_pylist(), rows["claim"].to_pylist(), facts, strict=True)
        return [Prompt(id, claim or "", its, self._seed, self._tokens) for id, claim, its in claims]

    def write(self, prompts: Sequence[Prompt]) -> list[Generated]:
        """An article for each prompt. An empty claim gets an empty one."""
        articles = dict(self.stream(prompts, [False] * len(prompts)))
        return [cast(Generated, articles[row]) for row in range(len(prompts))]

    def stream(
        self,
        prompts: Sequence[Prompt],
        live: Sequence[bool],
        wanted: Callable[[int], bool] = lambda row: True,
    ) -> Iterator[tuple[int, Passage | Generated]]:
        """Each prompt's number and article, as soon as that is finished.

        A `live` row's sentences come first, as they are finished; together they are its text. After each token,
        `wanted` says whether to go on with a row.
        """
        drafts, sent = dict(enumerate(map(self._draft, prompts))), [0] * len(prompts)
        for _ in chain([None], self._writing(list(drafts.values()))):
            for row, draft in list(drafts.items()):
                if draft.tokens and not wanted(row):
                    drafts.pop(row).limit = 0
                    continue
                article = self._article(prompts[row], drafts.pop(row)) if draft.done else None
                if live[row]:
                    text = article.text if article else settled(self._text(draft).lstrip())
                    if len(text) > sent[row]:
                        yield row, Passage(id=prompts[row].id, text=text[sent[row] :])
                        sent[row] = len(text)
                if article:
                    yield row, article

    def _text(self, draft: Draft) -> str:
        return self._stored.vocabulary.decode(draft.tokens)

    def _draft(self, prompt: Prompt) -> Draft:
        facts = [fact.text for fact in prompt.facts if self._stored.reads_facts]
        return Draft(
            self._stored.vocabulary.source(prompt.claim, facts),
            (prompt.tokens or self._stored.sampling.tokens) if prompt.claim.strip() else 0,
            np.random.default_rng(int(fingerprint(prompt.seed, prompt.id, prompt.claim), 16)),
        )

    def _writing(self, drafts: Sequence[Draft]) -> Iterator[None]:
        wanted = [draft for draft in drafts if not draft.done]
        vocabulary, sampling = self._stored.vocabulary, self._stored.sampling
        for first in range(0, len(wanted), BATCH):
            yield from writing(
                wanted[first : first + BATCH], self._writer, vocabulary, sampling, self._watermark
            )

    def _article(self, prompt: Prompt, draft: Draft) -> Generated:
        stored = self._stored
        text = self._text(draft).strip()
        return Generated(
            id=prompt.id,
            claim=prompt.claim,
            text=text if stored.vocabulary.end in draft.tokens else whole_sentences(text),
            facts=prompt.facts if stored.reads_facts else [],
            model=stored.name,
            seed=prompt.seed,
        )


class UnmarkedSamples(Generator):
    """For training a detector, which would learn the watermark, and for measuring the watermark's cost.

    They never reach a user.
    """

    _marks = False
