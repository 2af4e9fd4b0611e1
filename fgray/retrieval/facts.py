"""The sentences of articles that can serve as facts, with their vectors."""

import re
from collections import OrderedDict
from collections.abc import Sequence
from itertools import pairwise
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fgray.corpus.cleaning import clean_articles
from fgray.corpus.sentences import split_sentences
from fgray.retrieval.encoder import Encoder

_SHORTEST, _SHORTEST_UNCLOSED, _LONGEST = 4, 12, 120  # words; one without a final stop is likely a heading
_MAX_CHARACTERS = 1500
_CLOSED = re.compile(r"""[.!?…]["'”’»)\] ]*\Z""")  # noqa: RUF001
_WORD = re.compile(r"\w+")


class Candidates(NamedTuple):
    """Of one article."""

    sentences: pa.Array
    vectors: np.ndarray


def wording(sentence: str) -> str:
    """What two sentences share if one repeats the other."""
    return " ".join(_WORD.findall(sentence.casefold()))


def fact_sentences(article: str) -> list[str]:
    """An article's sentences without datelines, fragments, run-ons and repeats."""
    sentences = split_sentences(article)
    cleaned = clean_articles(pa.chunked_array([sentences], pa.string())).to_pylist()
    kept: dict[str, str] = {}
    for whole, cut in zip(sentences, cleaned, strict=True):
        sentence = whole if cut[:1].islower() else cut  # "NASA -- which ..." has no dateline
        words = wording(sentence)
        # An article of one sentence, such as a headline or a post, need not end in a stop.
        shortest = _SHORTEST if len(sentences) == 1 or _CLOSED.search(sentence) else _SHORTEST_UNCLOSED
        if shortest <= words.count(" ") + 1 <= _LONGEST and len(sentence) <= _MAX_CHARACTERS:
            kept.setdefault(words, sentence)
    return list(kept.values())


def embed_articles(articles: Sequence[str], encoder: Encoder) -> tuple[pa.LargeListArray, np.ndarray]:
    """Each article's candidate sentences, and all their vectors in order."""
    sentences = pa.array([fact_sentences(article) for article in articles], pa.large_list(pa.large_string()))
    distinct = sentences.values.dictionary_encode()
    return sentences, encoder(distinct.dictionary.to_pylist())[distinct.indices.to_numpy()]


class OnDemand:
    """Embeds articles when they are asked for, and remembers the most recently used."""

    def __init__(self, texts: pa.ChunkedArray, encoder: Encoder, capacity: int = 2**28) -> None:
        """`capacity` is in bytes."""
        self.texts, self.encoder, self.room = texts, encoder, capacity
        self.cache: OrderedDict[int, Candidates] = OrderedDict()
        self.lock = Lock()

    def __call__(self, articles: Sequence[int]) -> list[Candidates]:
        with self.lock:
            if missing := [article for article in dict.fromkeys(articles) if article not in self.cache]:
                sentences, vectors = embed_articles([self.texts[i].as_py() for i in missing], self.encoder)
                for article, (start, end) in zip(
                    missing, pairwise(sentences.offsets.to_pylist()), strict=True
                ):
                    # Copies, since a view would keep the whole batch in memory.
                    own = Candidates(
                        pa.concat_arrays([sentences.values[start:end]]), vectors[start:end].copy()
                    )
                    self.cache[article] = own
                    self.room -= _size(own)
            for article in articles:
                self.cache.move_to_end(article)
            found = [self.cache[article] for article in articles]
            while self.room < 0:
                self.room += _size(self.cache.popitem(last=False)[1])
            return found


def _size(candidates: Candidates) -> int:
    return candidates.sentences.nbytes + candidates.vectors.nbytes + 1000
