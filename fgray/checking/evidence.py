"""Where the articles that a claim is held against come from: the row itself, or an index."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fgray.checking.claims import sentences_of
from fgray.checking.premises import Article, Claim, content_words
from fgray.retrieval.copies import copies
from fgray.retrieval.encoder import Encoder
from fgray.retrieval.retriever import Retriever

_QUOTE = 50  # words, under which a part of an article is a quotation from it, and not the article
_CONTEXT = 2  # articles nearest the whole text, which each of its claims is also held against
_SAME_STORY = 0.4  # of a text's weight, that such an article must have for it to tell the same story
# The weight of the words that tie an article to a claim. At 1, about one article of the corpus has them by chance.
_TIE = 1.0

Leads = list[tuple[Claim, list[Article]]]


class GivenEvidence:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._article = encoder, lru_cache(8)(self._read)  # neighbouring rows often share it

    def _read(self, evidence: str) -> Article:
        sentences = list(dict.fromkeys(sentence.text for sentence in sentences_of(evidence)))
        return Article(None, sentences, self._encoder(sentences))

    def __call__(self, claims: list[str], evidence: str) -> Leads:
        article = self._article(evidence)
        leads = [article] if article.sentences else []
        return [
            (Claim(claim, vector, dict.fromkeys(content_words(claim), 1.0)), leads)
            for claim, vector in zip(claims, self._encoder(claims), strict=True)
        ]


class IndexedEvidence:
    def __init__(self, retriever: Retriever) -> None:
        self._retriever = retriever

    def __call__(self, claims: list[str], text: str) -> Leads:
        retriever, queries = self._retriever, [*claims, " ".join(claims)] if len(claims) > 1 else claims
        vectors = retriever.encoder(queries)
        rankings = retriever.rank(queries, vectors, [text] * len(queries), _own_copies)
        context = [number for number, _ in rankings[-1][:_CONTEXT]] if len(claims) > 1 else []
        wanted = [
            list(dict.fromkeys([*(n for n, _ in ranking), *context])) for ranking in rankings[: len(claims)]
        ]
        numbers = list({number for its in wanted for number in its})
        articles = {
            number: Article(retriever.ids[number].as_py(), found.sentences.to_pylist(), found.vectors)
            for number, found in zip(numbers, retriever.candidates(numbers), strict=True)
            if len(found.vectors)
        }
        weighed = list(map(self._weighed, queries, vectors))
        whole = weighed[-1]
        stories = {
            number
            for number in articles.keys() & context
            if whole.weight_in(articles[number].all_stems)
            >= max(_TIE, _SAME_STORY * sum(whole.weights.values()))
        }

        def tied(claim: Claim, number: int) -> bool:
            return number in stories or claim.weight_in(articles[number].all_stems) >= _TIE

        return [
            (claim, [articles[number] for number in its if number in articles and tied(claim, number)])
            for claim, its in zip(weighed, wanted, strict=False)
        ]

    def _weighed(self, claim: str, vector: np.ndarray) -> Claim:
        """A word that one article has weighs 1, and one that all have weighs 0."""
        found, articles = content_words(claim), len(self._retriever.ids) + 1
        frequencies = self._retriever.lexical.frequencies(list(found.values())).clip(1)
        frequencies[[len(word) == 1 for word in found.values()]] = articles // 4 + 1  # digits are not indexed
        weights = np.log(articles / frequencies) / np.log(articles)
        return Claim(claim, vector, dict(zip(found, weights.tolist(), strict=True)))


def _own_copies(text: str, articles: Sequence[str]) -> np.ndarray:
    length = len(text.split())
    return copies(text, articles) & [length >= _QUOTE or len(each.split()) < 2 * length for each in articles]
