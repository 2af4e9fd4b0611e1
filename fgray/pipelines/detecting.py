"""Verdicts for a batch of texts, and a detector's figures on labelled ones."""

from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from fgray.core.artefact import Folder, fingerprint, open_artefact
from fgray.core.records import Detected
from fgray.corpus.reader import Corpus, Input, ReadOptions
from fgray.corpus.results import Results, json_lines
from fgray.corpus.writer import check_output, schema_of, write_rows
from fgray.detection.detector import Detector
from fgray.detection.labels import with_machine
from fgray.detection.stored import StoredDetector
from fgray.pipelines.batches import open_batch, run_batches

if TYPE_CHECKING:
    from fgray.evaluation.verdicts import DetectorFigures


def detect(
    texts: Input | Corpus,
    detector: Folder | None = None,
    *,
    model: Folder | None = None,
    fpr: float | None = None,
    out: Folder | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Results[Detected]:
    """Whether each text is machine-written, at the false-positive rate `fpr` or else the detector's own.

    With no detector, the built-in one is used. `model` adds the test for that generator's watermark.
    """
    stored, generator = StoredDetector(detector, fpr), open_artefact(model, "model") if model else None
    heavy = any(member.settings.uses_torch for member in stored.members)
    with open_batch(texts, "texts", options, out) as corpus:
        return run_batches(
            # Each node has its own copy of the built-in detector.
            partial(
                Detector,
                detector and stored.artefact.folder,
                generator.folder if generator else None,
                fpr=fpr,
            ),
            corpus,
            Detected,
            what="Detecting",
            work=fingerprint(stored.artefact.version, generator and generator.version, stored.fpr),
            out=out,
            batch_size=32,
            ray_above=1000 if heavy else 20_000,
            gpu=heavy,
        )


def evaluate_detector(
    labelled: Input,
    detector: Folder | None = None,
    *,
    fpr: float | None = None,
    machine_label: str | None = None,
    out: Folder | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> "Results[DetectorFigures]":
    """A detector's figures on every labelled row, and by generator, attack, task, length and source."""
    from fgray.evaluation.verdicts import DetectorFigures, Outcomes, breakdown

    with open_batch(labelled, "labelled", options, out) as corpus:
        file = check_output(out, corpus.paths) if out else None
        tags = pa.concat_tables(_tags(piece.read().table, machine_label) for piece in corpus.pieces)
        results = detect(corpus, detector, fpr=fpr)
    groups = (row if group is None else group for row, group in enumerate(tags["group"].to_pylist()))
    outcomes = Outcomes.of(results, tags["machine"].to_pylist(), groups)
    figures = Results(DetectorFigures, [json_lines(breakdown(outcomes, tags))])
    if file:
        write_rows(figures.rows(), schema_of(DetectorFigures), file)
    return figures


def _tags(table: pa.Table, machine_label: str | None) -> pa.Table:
    words = pa.array([len(text.split()) for text in table["text"].to_pylist()], pa.int64())
    return with_machine(table, machine_label).drop_columns(["text", "claim"]).append_column("words", words)
