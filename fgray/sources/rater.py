"""The rater as it is called: articles to scores, and a source's scores to its rating."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel
from xxhash import xxh3_64_hexdigest

from fgray.core.artefact import Folder, open_artefact
from fgray.core.records import Probabilities, Rated, Votes
from fgray.sources.articles import RATINGS, prepared_texts, source_key, sources_of
from fgray.sources.blend import Blend, Reader
from fgray.sources.ordinal import median_rating
from fgray.sources.settings import RaterSettings

if TYPE_CHECKING:
    from fgray.sources.encoder import Encoder

KIND = "rater"
TRAINED_ON = "sources.arrow"
ENOUGH = 5  # articles


class ArticleScores(BaseModel):
    source: str
    digest: str
    scores: list[float]  # none for an article that is too short


@dataclass
class _Tally:
    source: str
    digests: set[str] = field(default_factory=set)
    scores: Any = 0  # summed
    votes: list[int] = field(default_factory=lambda: [0, 0, 0])


class Rater:
    """Models are loaded when the first article is read, so pooling scores needs none."""

    def __init__(self, folder: Folder) -> None:
        self.artefact = open_artefact(folder, KIND)
        self.settings = RaterSettings.model_validate(self.artefact.manifest.settings["rater"])
        self._files = self.artefact.file(self.settings.kind)
        self._blend = Blend.load(self._files) if self.settings.kind == "blend" else None
        self._by_votes = not self._blend and self.settings.encoder.pooling == "votes"

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.settings.blend)

    @cached_property
    def _encoder(self) -> "Encoder":
        from fgray.sources.encoder import Encoder

        return Encoder(self._files, self.settings.encoder)

    def __call__(self, rows: pa.Table) -> list[ArticleScores]:
        texts = prepared_texts(rows, self.settings)
        read = [text for text in dict.fromkeys(texts) if text]
        scores = dict(zip(read, self._scores(read).tolist(), strict=True)) if read else {}
        return [
            ArticleScores(source=source, digest=xxh3_64_hexdigest(text.encode()), scores=scores.get(text, []))
            for source, text in zip(sources_of(rows), texts, strict=True)
        ]

    def _scores(self, texts: Sequence[str]) -> np.ndarray:
        return (self._blend.scores(self._reader(texts)) if self._blend else self._encoder(texts)).round(5)

    def ratings(self, articles: Iterable[ArticleScores]) -> Iterator[Rated]:
        """For each source, in the order and spelling of its first article. A repeated article counts once."""
        sources: dict[str, _Tally] = {}
        for article in articles:
            tally = sources.setdefault(source_key(article.source), _Tally(article.source))
            if article.scores and article.digest not in tally.digests:
                scores = np.array(article.scores)
                alone = self._probabilities(scores, 1)
                tally.digests.add(article.digest)
                tally.scores += scores
                tally.votes[alone.argmax() if self._by_votes else median_rating(alone)] += 1
        return map(self._rated, sources.values())

    def _probabilities(self, scores: np.ndarray, articles: int) -> np.ndarray:
        return self._blend.probabilities(scores[None], articles)[0] if self._blend else scores / scores.sum()

    def _rated(self, tally: _Tally) -> Rated:
        count, rating, probabilities = len(tally.digests), None, None
        if count:
            whole = self._probabilities(tally.scores / count, count)
            rating = RATINGS[
                np.lexsort((whole, np.array(tally.votes)))[-1] if self._by_votes else median_rating(whole)
            ]
            probabilities = Probabilities(**dict(zip(RATINGS, whole.tolist(), strict=True)))
        few = f"Too few articles: {count} could be read, and a rating needs {ENOUGH}."
        return Rated(
            source=tally.source,
            rating=rating,
            probabilities=probabilities,
            votes=Votes(**dict(zip(RATINGS, tally.votes, strict=True))),
            articles=count,
            warning=few if count < ENOUGH else None,
        )
