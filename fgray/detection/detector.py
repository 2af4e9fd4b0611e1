"""The detector as it is called: texts in, verdicts out."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fgray.core.artefact import Folder
from fgray.core.records import Detected, Span
from fgray.detection.normalising import normalised, origins
from fgray.detection.prose import unreadable
from fgray.detection.scorer import Reading, read
from fgray.detection.stored import Member, StoredDetector

_CERTAIN = 1e-6  # a watermark's p-value that settles the verdict by itself


class Panel:
    """Scorers that judge together. They share the false-positive rate, so any one of them may flag a text."""

    def __init__(self, members: Sequence[Member], fpr: float) -> None:
        self._members, self._fpr = members, fpr
        self._scorers = [member.scorer for member in members]

    def __call__(self, ids: Sequence[str], texts: Sequence[str]) -> list[Detected]:
        plain = [normalised(text) for text in texts]
        refusals = [unreadable(text) for text in plain]
        readable = [text for text, refusal in zip(plain, refusals, strict=True) if not refusal]
        readings = zip(*(read(scorer, readable) for scorer in self._scorers), strict=True)
        return [
            Detected(
                id=id, verdict="abstain", score=None, p_value=None, reason=refusal, spans=[], watermark=None
            )
            if refusal
            else self._judged(id, text, next(readings))
            for id, text, refusal in zip(ids, texts, refusals, strict=True)
        ]

    def _p_value(self, scores: Sequence[float], words: int) -> float:
        each = [m.calibration.p_value(score, words) for m, score in zip(self._members, scores, strict=True)]
        return min(1, len(each) * min(each))

    def _judged(self, id: str, text: str, readings: Sequence[Reading]) -> Detected:
        scores = [reading.score for reading in readings]
        p_value = self._p_value(scores, readings[0].words.sum())
        machine, rate = p_value <= self._fpr, f"at a false-positive rate of {100 * self._fpr:g}%"
        spans = self._spans(text, readings, machine)
        reason = f"reads as machine-written, {rate}" if machine else f"not flagged {rate}"
        if spans and not machine:
            reason += ", though part of it reads as machine-written"
        return Detected(
            id=id,
            verdict="machine" if machine else "human",
            score=max(scores),
            p_value=p_value,
            reason=reason,
            spans=spans,
            watermark=None,
        )

    def _spans(self, text: str, readings: Sequence[Reading], machine: bool) -> list[Span]:
        """A flagged text shows at least its likeliest window. In any other, the windows share the rate."""
        places, words, _ = readings[0]
        scores = np.column_stack([reading.scores for reading in readings])  # [windows, scorers]
        p_values = np.array([self._p_value(row, count) for row, count in zip(scores, words, strict=True)])
        least = len(self._members) / (1 + max(member.calibration.texts for member in self._members))
        limit = max(self._fpr, p_values.min()) if machine else max(self._fpr / len(places), least * 1.001)
        shown = np.flatnonzero(p_values <= limit)
        found = origins(text, [places[window] for window in shown]) if len(shown) else []
        return [
            Span(start=start, end=end, score=scores[window].max())
            for window, (start, end) in zip(shown, found, strict=True)
        ]


class Detector:
    def __init__(
        self, folder: Folder | None = None, model: Folder | None = None, *, fpr: float | None = None
    ) -> None:
        """With no folder, the built-in detector. `model` adds the test for that generator's watermark."""
        stored = StoredDetector(folder, fpr)
        self._panel, self._fpr, self._generator = Panel(stored.members, stored.fpr), stored.fpr, None
        if model is not None:
            from fgray.generation.stored import StoredModel

            self._generator = StoredModel(model)

    def __call__(self, rows: pa.Table) -> list[Detected]:
        texts = [text or "" for text in rows["text"].to_pylist()]
        return list(map(self._with_watermark, self._panel(rows["id"].to_pylist(), texts), texts))

    def _with_watermark(self, result: Detected, text: str) -> Detected:
        if self._generator is None:
            return result
        result.watermark = test = self._generator.watermark.test(self._generator.vocabulary.encode(text))
        if test.p_value <= min(_CERTAIN, self._fpr):
            mark = f"carries the watermark of {self._generator.name}"
            result.reason = f"{mark}, and {result.reason}" if result.verdict == "machine" else mark
            result.verdict, result.p_value = "machine", test.p_value
        return result
