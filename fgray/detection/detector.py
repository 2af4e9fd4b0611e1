"""The detector as it is called: texts in, verdicts out."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fgray.core.artefact import Folder
from fgray.core.records import Detected, Span
from fgray.detection.blend import BlendedScorer
from fgray.detection.prose import Prose
from fgray.detection.stored import StoredDetector
from fgray.generation.stored import StoredModel

_CERTAIN = 1e-6  # a watermark's p-value that settles the verdict by itself
_SHORTEST_SPAN = 32  # tokens


class Detector:
    def __init__(self, folder: Folder, model: Folder | None = None, *, fpr: float | None = None) -> None:
        """`model` adds the test for that generator's watermark."""
        stored = StoredDetector(folder, fpr)
        self._fpr, self._calibration = stored.fpr, stored.calibration
        self._scorer = BlendedScorer(stored.artefact.parts[-1], stored.architecture, stored.settings.blend)
        self._generator = None if model is None else StoredModel(model)

    def __call__(self, rows: pa.Table) -> list[Detected]:
        texts = [text or "" for text in rows["text"].to_pylist()]
        prose = [Prose.of(text) for text in texts]
        refusals = [each.unreadable() for each in prose]
        encoded = [
            ([], []) if refusal else self._scorer.vocabulary.encode_with_offsets(each.text)
            for each, refusal in zip(prose, refusals, strict=True)
        ]
        scores = iter(self._scorer([tokens[w] for tokens, _ in encoded for w in self._windows(tokens)]))
        results = []
        for row, id in enumerate(rows["id"].to_pylist()):
            if refusal := refusals[row]:
                result = Detected(
                    id=id,
                    verdict="abstain",
                    score=None,
                    p_value=None,
                    reason=refusal,
                    spans=[],
                    watermark=None,
                )
            else:
                offsets = encoded[row][1]
                result = self._judged(
                    id, prose[row], [(offsets[w], next(scores)) for w in self._windows(offsets)]
                )
            results.append(self._with_watermark(result, texts[row]))
        return results

    def _windows(self, tokens: Sequence[object]) -> list[slice]:
        size = self._calibration.window
        return [slice(start, start + size) for start in range(0, len(tokens), size)]

    def _judged(
        self, id: str, prose: Prose, windows: list[tuple[list[tuple[int, int]], np.ndarray]]
    ) -> Detected:
        spans = []
        for offsets, scores in windows:
            if len(scores) >= _SHORTEST_SPAN and self._calibration.p_value(scores) <= self._fpr:
                start, end = prose.origin(offsets[0][0], offsets[-1][1])
                spans.append(Span(start=start, end=end, score=float(scores.mean())))
        scores = np.concatenate([scores for _, scores in windows])
        p_value = self._calibration.p_value(scores)
        machine, rate = p_value <= self._fpr, f"at a false-positive rate of {100 * self._fpr:g}%"
        return Detected(
            id=id,
            verdict="machine" if machine else "human",
            score=float(scores.mean()),
            p_value=p_value,
            reason=f"reads like FactGen's output, {rate}"
            if machine
            else f"not flagged {rate}; this detector is trained on FactGen's output only",
            spans=spans,
            watermark=None,
        )

    def _with_watermark(self, result: Detected, text: str) -> Detected:
        if self._generator is None:
            return result
        result.watermark = test = self._generator.watermark.test(self._generator.vocabulary.encode(text))
        if test.p_value <= min(_CERTAIN, self._fpr):
            mark = f"carries the watermark of {self._generator.name}"
            result.reason = f"{mark}, and {result.reason}" if result.verdict == "machine" else mark
            result.verdict, result.p_value = "machine", test.p_value
        return result
