"""Verdicts for a batch of texts."""

from functools import partial
from pathlib import Path

from fgray.core.artefact import Folder, fingerprint, open_artefact
from fgray.core.records import Detected
from fgray.corpus.reader import Corpus, Input, ReadOptions, open_corpus
from fgray.detection.detector import Detector
from fgray.detection.stored import StoredDetector
from fgray.pipelines.batches import Results, run_batches, scratch_beside


def detect(
    texts: Input | Corpus,
    detector: Folder,
    *,
    model: Folder | None = None,
    fpr: float | None = None,
    out: Folder | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Results[Detected]:
    """Whether each text is machine-written, at the false-positive rate `fpr` or else the detector's own.

    `model` adds the test for that generator's watermark.
    """
    stored = StoredDetector(detector, fpr)
    used = [stored.artefact, *([open_artefact(model, "model")] if model else [])]
    file = Path(out) if out else None
    with open_corpus(texts, "texts", options, scratch=scratch_beside(file)) as corpus:
        return run_batches(
            partial(Detector, *(each.folder for each in used), fpr=fpr),
            corpus,
            Detected,
            what="Detecting",
            work=fingerprint([each.version for each in used], stored.fpr),
            out=file,
            batch_size=16,
            ray_above=500,
            gpu=True,
        )
