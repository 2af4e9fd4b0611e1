"""The rater as it is called: articles to scores, and a source's scores to its rating."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pydantic import BaseModel
from xxhash import xxh3_64_hexdigest

from fgray.core.artefact import Folder, open_artefact
from fgray.core.records import Probabilities, Rated, Votes
from fgray.sources.articles import RATINGS, prepared_texts, source_key, sources_of
from fgray.sources.blend import Blend, Views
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


class Rater:
    """Models are loaded when the first article is read, so pooling scores needs none."""

    def __init__(self, folder: Folder) -> None:
        self.artefact = open_artefact(folder, KIND)
        self.settings = RaterSettings.model_validate(self.artefact.manifest.settings["rater"])
        self._files = self.artefact.file(self.settings.kind)
        self._blend = Blend(self._files) if self.settings.kind == "blend" else None

    @cached_property
    def _views(self) -> Views:
        return Views(self.settings.blend)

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
        return self._blend.scores(self._views(texts)) if self._blend else self._encoder(texts)

    def ratings(self, articles: Iterable[ArticleScores]) -> Iterator[Rated]:
        """For each source, in the order and spelling of its first article. A repeated article counts once."""
        sources: dict[str, tuple[str, dict[str, list[float]]]] = {}
        for article in articles:
            _, its = sources.setdefault(source_key(article.source), (article.source, {}))
            if article.scores:
                its[article.digest] = article.scores
        return (self._rated(source, np.array(list(its.values()))) for source, its in sources.values())

    def _rated(self, source: str, scores: np.ndarray) -> Rated:
        count, rating, probabilities, votes = len(scores), None, None, np.zeros(3, int)
        if count:
            each, whole = scores, scores.mean(0)
            if self._blend:
                each, (whole,) = (
                    self._blend.probabilities(each, 1),
                    self._blend.probabilities(whole[None], count),
                )
            by_votes = not self._blend and self.settings.encoder.pooling == "votes"
            votes = np.bincount(each.argmax(1) if by_votes else median_rating(each), minlength=3)
            rating = RATINGS[np.lexsort([whole, votes])[-1] if by_votes else median_rating(whole)]
            probabilities = Probabilities(**dict(zip(RATINGS, whole.tolist(), strict=True)))
        return Rated(
            source=source,
            rating=rating,
            probabilities=probabilities,
            votes=Votes(**dict(zip(RATINGS, votes.tolist(), strict=True))),
            articles=count,
            warning=f"Too few articles: {count} could be read, and a rating needs {ENOUGH}."
            if count < ENOUGH
            else None,
        )
