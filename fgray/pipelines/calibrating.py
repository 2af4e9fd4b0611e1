"""Refitting a detector's calibration on a user's own human text."""

import shutil
from dataclasses import replace

from fgray.core.artefact import Artefact, Folder, building, fingerprint, finished
from fgray.core.errors import FgrayError
from fgray.core.progress import log
from fgray.corpus.reader import Input, ReadOptions, open_corpus
from fgray.detection.calibration import check_fpr
from fgray.detection.examples import distinct
from fgray.detection.gathering import human_examples, readable
from fgray.detection.prose import FEWEST_WORDS
from fgray.detection.stored import KIND, StoredDetector


def calibrate(
    human: Input,
    out: Folder,
    detector: Folder | None = None,
    *,
    fpr: float = 0.01,
    texts: int = 5000,
    overwrite: bool = False,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Artefact:
    """A copy of a detector, or of the built-in one, whose p-values are ranks among up to `texts` of these texts.

    `fpr` becomes its default rate, and is refused if they are too few for it.
    """
    stored = StoredDetector(detector)
    manifest = stored.artefact.manifest
    with open_corpus(human, "labelled", options) as corpus:
        inputs = {"human": corpus.fingerprint, "detector": stored.artefact.version}
        work = fingerprint(inputs, fpr, texts)
        if done := finished(out, KIND, work, overwrite=overwrite):
            log.info(f"{out} already holds this detector")
            return done
        humans = [example.text for example in distinct(readable(human_examples(corpus, texts, seed=0)))]
    if not humans:
        raise FgrayError(
            f"None of the texts can be judged. Give English prose of {FEWEST_WORDS} words or more."
        )
    check_fpr(fpr, len(humans), len(stored.members))
    with building(out, KIND, work) as build:
        for member in stored.members:
            folder = build.part / member.folder.name
            shutil.copytree(member.folder, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
            replace(member, folder=folder).calibrate(humans)
        return build.commit(
            settings=manifest.settings,
            inputs=inputs,
            pretrained=manifest.pretrained,
            results={"fpr": fpr, "calibration_texts": len(humans)},
        )
