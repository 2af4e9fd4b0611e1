"""How well a detector tells machine text from human text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field
from sklearn.metrics import roc_curve

from fgray.core.records import Detected
from fgray.detection.examples import numbered
from fgray.evaluation.intervals import Estimate, bootstrapped, share

_RATE = 0.01
_LENGTHS = {"under 100": 100, "100 to 199": 200, "200 to 399": 400, "400 or more": np.inf}  # words
_MOST_SLICES = 100  # of one column: the largest are shown


class DetectorFigures(BaseModel):
    """An abstention on machine text is a miss. One on human text is left out, so that it earns nothing."""

    by: str
    value: str
    machine: int
    human: int
    auroc: Estimate | None
    caught_at_1_percent: Estimate | None = Field(description="At the score that 1% of these humans pass.")
    caught: Estimate | None = Field(description="By the detector's own verdicts.")
    false_positives: Estimate | None
    abstained: float


@dataclass(frozen=True)
class Outcomes:
    scores: np.ndarray  # minus infinity for an abstention
    flagged: np.ndarray
    machine: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, results: Iterable[Detected], machine: Iterable[bool], groups: Iterable[object]) -> "Outcomes":
        rows = [(-np.inf if r.score is None else r.score, r.verdict == "machine") for r in results]
        scores, flagged = map(np.array, zip(*rows, strict=True))
        return cls(scores, flagged, np.array(list(machine)), numbered(groups))

    @property
    def accuracy(self) -> float:
        """Of the score's sign, as in FactGen's paper."""
        return float(np.mean((self.scores > 0) == self.machine))

    def roc(self, points: int = 200) -> list[list[float]]:
        """Corners of the ROC curve, as the shares accused and caught."""
        accused, caught, _ = roc_curve(self.machine, np.nan_to_num(self.scores, neginf=-1e30))
        kept = np.unique(np.linspace(0, len(accused) - 1, points).round().astype(int))
        return np.column_stack([accused, caught])[kept].tolist()

    def figures(self, rows: np.ndarray | None = None, by: str = "all", value: str = "") -> DetectorFigures:
        rows = np.full(len(self.scores), True) if rows is None else rows
        abstained = np.isneginf(self.scores)
        machine, human = rows & self.machine, rows & ~self.machine & ~abstained
        auroc, at_rate = self._separation(machine | human) if machine.any() and human.any() else (None, None)
        return DetectorFigures(
            by=by,
            value=value,
            machine=int(machine.sum()),
            human=int((rows & ~self.machine).sum()),
            auroc=auroc,
            caught_at_1_percent=at_rate,
            caught=share(self.flagged[machine]),
            false_positives=share(self.flagged[human]),
            abstained=abstained[rows].mean(),
        )

    def _separation(self, rows: np.ndarray) -> list[Estimate]:
        levels, level = np.unique(-self.scores[rows], return_inverse=True)  # from the highest score
        machine, scored = self.machine[rows], np.isfinite(levels)

        def measure(drawn: np.ndarray) -> tuple[float, float]:
            machines, humans = (np.bincount(level, drawn * side, len(levels)) for side in (machine, ~machine))
            machines, accused = machines / machines.sum(), humans.cumsum() / humans.sum()
            auroc = machines @ (1 - accused + humans / humans.sum() / 2)
            return auroc, machines[scored & (accused <= _RATE)].sum() if np.isfinite(auroc) else np.nan

        return bootstrapped(measure, self.groups[rows])


def breakdown(outcomes: Outcomes, tags: pa.Table) -> Iterator[DetectorFigures]:
    """All rows; each generator, attack and task against all the humans; each length; each human source."""
    yield outcomes.figures()
    for by in ("generator", "attack", "task"):
        for value, rows in _slices(tags[by], outcomes.machine):
            yield outcomes.figures(rows | ~outcomes.machine, by, value)
    bands = np.searchsorted(list(_LENGTHS.values()), tags["words"].to_numpy(), "right")
    for band in np.unique(bands):
        yield outcomes.figures(bands == band, "words", list(_LENGTHS)[band])
    for value, rows in _slices(tags["source"], ~outcomes.machine):
        yield outcomes.figures(rows, "source", value)


def _slices(column: pa.ChunkedArray, among: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    values = column.fill_null("").to_numpy()
    names, counts = np.unique(values[among & (values != "")], return_counts=True)
    for name in sorted(names[np.argsort(-counts, kind="stable")[:_MOST_SLICES]]):
        yield name, among & (values == name)
