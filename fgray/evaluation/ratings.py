"""How well a rater rates sources. Low, mixed and high count as 0, 1 and 2."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import BaseModel, Field

from fgray.evaluation.intervals import Estimate, bootstrapped
from fgray.sources.articles import RATINGS
from fgray.sources.ordinal import macro_f1


class RaterFigures(BaseModel):
    by: str
    value: str
    sources: int
    mae: Estimate
    macro_f1: Estimate | None = Field(description="Null among sources of one label.")
    accuracy: Estimate
    bias: Estimate = Field(
        description="The mean of rating less label. Below 0, the sources are rated too low."
    )
    mae_of_always_high: float


def rater_figures(labels: np.ndarray, ratings: np.ndarray, by: str = "all", value: str = "") -> RaterFigures:
    errors = ratings - labels

    def measure(drawn: np.ndarray) -> list[float]:
        means = [np.average(each, weights=drawn) for each in (np.abs(errors), errors == 0, errors)]
        return [macro_f1(labels, ratings, drawn), *means]

    f1, mae, accuracy, bias = bootstrapped(measure, np.arange(len(labels)))
    return RaterFigures(
        by=by,
        value=value,
        sources=len(labels),
        mae=mae,
        macro_f1=f1 if len(set(labels)) > 1 else None,
        accuracy=accuracy,
        bias=bias,
        mae_of_always_high=2 - labels.mean(),
    )


def breakdown(
    labels: np.ndarray, ratings: np.ndarray, leanings: Sequence[str | None]
) -> Iterator[RaterFigures]:
    yield rater_figures(labels, ratings)
    for label in np.unique(labels):
        yield rater_figures(labels[labels == label], ratings[labels == label], "label", RATINGS[label])
    sides = np.array([(leaning or "").lower() for leaning in leanings])
    for side in filter(None, np.unique(sides).tolist()):
        yield rater_figures(labels[sides == side], ratings[sides == side], "leaning", side)
