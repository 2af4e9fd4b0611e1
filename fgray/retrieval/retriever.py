"""The two-step fact retriever: the articles nearest a claim, then their sentences nearest to it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress, groupby
from typing import get_args

import numpy as np
import pyarrow as pa

from fgray.core.artefact import Folder
from fgray.core.errors import FgrayError
from fgray.core.records import Document, Fact, Retrieved
from fgray.retrieval.copies import copies
from fgray.retrieval.encoder import Encoder, load_encoder
from fgray.retrieval.facts import Candidates, OnDemand, wording
from fgray.retrieval.filters import Day, allowed_articles
from fgray.retrieval.index import Index
from fgray.retrieval.lexical import LexicalSearch
from fgray.retrieval.options import Method
from fgray.retrieval.ranking import Hits
from fgray.retrieval.vectors import cosines

Ranking = list[tuple[int, float]]  # article numbers and scores, best first

_SPARE = 3  # articles, in case some are the row's own
BATCH = 1024  # claims searched together, which share the reading of each shard


class Retriever:
    def __init__(
        self,
        folder: Folder,
        *,
        method: Method = "tfidf",
        documents: int = 10,
        facts: int = 5,
        sources: Sequence[str] = (),
        not_sources: Sequence[str] = (),
        before: Day | None = None,
        after: Day | None = None,
    ) -> None:
        if method not in get_args(Method):
            raise FgrayError(f"{method!r} is not a method. Choose from {', '.join(get_args(Method))}.")
        if documents < 1 or facts < 0:
            raise FgrayError("Ask for at least 1 document, and for 0 facts or more.")
        self.index = index = Index(folder)
        self.documents, self.facts = min(documents, len(index.articles)), facts
        self.ids, self.texts = index.articles["id"], index.articles["text"]
        self.allowed = allowed_articles(index.articles, sources, not_sources, before, after)
        self.lexical = LexicalSearch(index.postings, index.weights, method == "bm25", self.allowed)
        self.by_vectors = method == "dense"
        if self.by_vectors and not index.segments:
            raise FgrayError(f"{folder} has no vectors. Add them with: fgray index --append --out {folder}")

    @cached_property
    def dense(self) -> Callable[[np.ndarray, int], Hits]:
        from fgray.retrieval.dense import DenseSearch

        return DenseSearch(self.index.segments, self.index.weights.ranks, self.allowed)

    @cached_property
    def encoder(self) -> Encoder:
        return load_encoder(self.index.encoder)

    @cached_property
    def candidates(self) -> Callable[[Sequence[int]], list[Candidates]]:
        return self.index.candidates if self.index.segments else OnDemand(self.texts, self.encoder)

    def __call__(self, rows: pa.Table) -> list[Retrieved]:
        """For rows with an `id` and a `claim`. A row's `text`, if it has one, is its own article."""
        batches = (rows[at : at + BATCH] for at in range(0, len(rows), BATCH))
        return [result for batch in batches for result in self._retrieve(batch)]

    def _retrieve(self, rows: pa.Table) -> list[Retrieved]:
        claims = [claim or "" for claim in rows["claim"].to_pylist()]
        own = rows["text"].to_pylist() if "text" in rows.column_names else [None] * len(rows)
        vectors = self.encoder(claims) if self.facts or self.by_vectors else np.empty((len(rows), 0), np.int8)
        rankings = self.rank(claims, vectors, own)
        wanted = [article for ranking in rankings for article, _ in ranking] if self.facts else []
        candidates = dict(zip(wanted, self.candidates(wanted), strict=True)) if wanted else {}
        results = []
        for id, claim, vector, ranking in zip(rows["id"].to_pylist(), claims, vectors, rankings, strict=True):
            ids = {article: self.ids[article].as_py() for article, _ in ranking}
            documents = [Document(id=ids[article], score=score) for article, score in ranking]
            facts = self._nearest(vector, {ids[i]: candidates[i] for i in ids}) if ids and self.facts else []
            results.append(Retrieved(id=id, claim=claim, documents=documents, facts=facts))
        return results

    def _search(self, claims: list[str], vectors: np.ndarray, k: int) -> Hits:
        if not self.by_vectors:
            return self.lexical(claims, k)
        hits = self.dense(vectors, k)
        hits.numbers[np.diff(self.lexical.queries(claims).starts) == 0] = -1  # no word of it is in the corpus
        return hits

    def rank(
        self,
        claims: list[str],
        vectors: np.ndarray,
        own: Sequence[str | None],
        are_copies: Callable[[str, Sequence[str]], np.ndarray] = copies,
    ) -> list[Ranking]:
        """Step 1. A row whose own article crowds the list is searched again, deeper."""
        rankings: list[Ranking] = [[] for _ in claims]
        rows, k = list(range(len(claims))), self.documents + _SPARE * any(own)
        while rows:
            hits, short = self._search([claims[row] for row in rows], vectors[rows], k), []
            found = zip(rows, hits.numbers.tolist(), hits.scores.tolist(), strict=True)
            for text, group in groupby(found, lambda each: own[each[0]]):
                its, barred = list(group), {-1}
                if text and (articles := list({n for _, numbers, _ in its for n in numbers} - barred)):
                    barred.update(
                        compress(articles, are_copies(text, [self.texts[n].as_py() for n in articles]))
                    )
                for row, numbers, scores in its:
                    ranking = [hit for hit in zip(numbers, scores, strict=True) if hit[0] not in barred]
                    rankings[row] = ranking[: self.documents]
                    if len(ranking) < self.documents and numbers[-1] >= 0:
                        short.append(row)
            rows, k = short, 4 * k
        return rankings

    def _nearest(self, claim: np.ndarray, candidates: dict[str, Candidates]) -> list[Fact]:
        """Step 2. Ties break by the article's id, then by position in it."""
        ids = sorted(candidates)
        scores = cosines(np.concatenate([candidates[id].vectors for id in ids]), claim)
        starts = np.cumsum([0, *(len(candidates[id].vectors) for id in ids)])
        order = np.argsort(-scores, kind="stable")
        facts: dict[str, Fact] = {}
        for at, owner in zip(order, np.searchsorted(starts, order, "right") - 1, strict=True):
            text = candidates[ids[owner]].sentences[at - starts[owner]].as_py()
            facts.setdefault(wording(text), Fact(text=text, document_id=ids[owner], score=scores[at].item()))
            if len(facts) == self.facts:
                break
        return list(facts.values())
