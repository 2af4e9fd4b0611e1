"""The `factgen` kind: the paper's detector and a tail-mass part, both from the generator's early checkpoint."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from fgray.core.hardware import for_inference
from fgray.core.progress import tracked_batches
from fgray.core.storage import intact, load_arrays, save_arrays, save_table
from fgray.core.tokens import Runs, load_tokenizer
from fgray.detection.kinds.decoder import Decoder, StateScorer, TailMass, fit_tail_scores, tail_scores
from fgray.detection.kinds.state_task import StateTask
from fgray.detection.scorer import Training
from fgray.detection.settings import FactGenSettings
from fgray.generation.settings import ARTICLE_TOKENS, Architecture
from fgray.generation.stored import EARLY_WEIGHTS, TOKENIZER
from fgray.generation.vocabulary import Vocabulary
from fgray.generation.weights import loaded

D = TypeVar("D", bound=Decoder)

_ARCHITECTURE = "architecture.json"
_STATE_WEIGHTS = "state.safetensors"
_TAIL_BANDS = "tail-bands"


def _decoder(part: type[D], folder: Path, weights: str) -> D:
    with intact(folder):
        architecture = Architecture.model_validate_json((folder / _ARCHITECTURE).read_bytes())
        start = Vocabulary(folder / TOKENIZER, architecture).start
        return for_inference(loaded(partial(part, architecture, start), folder / weights))


class FactGenScorer:
    learns = True

    def __init__(self, folder: Path, settings: FactGenSettings) -> None:
        self._settings, self._tokenizer = settings, load_tokenizer(folder, ARTICLE_TOKENS)
        if settings.state:
            self._state = _decoder(StateScorer, folder, _STATE_WEIGHTS)
        if settings.tail:
            self._tail = _decoder(TailMass, folder, EARLY_WEIGHTS)
            (self._bands,) = load_arrays(folder, [_TAIL_BANDS])

    @classmethod
    def train(cls, training: Training, settings: FactGenSettings) -> None:
        generator, folder = training.generator, training.folder
        assert generator is not None
        shutil.copyfile(generator.artefact.file(TOKENIZER), folder / TOKENIZER)
        (folder / _ARCHITECTURE).write_text(generator.architecture.model_dump_json())
        tokens = [generator.vocabulary.encode(e.text)[:ARTICLE_TOKENS] for e in training.passages]
        machine, early = [e.machine for e in training.passages], generator.artefact.file(EARLY_WEIGHTS)
        if settings.state:
            examples = training.scratch / "examples.arrow"
            save_table(examples, pa.table({"tokens": tokens, "machine": machine}))
            start, out = generator.vocabulary.start, folder / _STATE_WEIGHTS
            training.fit(
                StateTask(generator.architecture, settings, training.seed, start, early, examples, out)
            )
        if settings.tail:
            shutil.copyfile(early, folder / EARLY_WEIGHTS)
            tail = _decoder(TailMass, folder, EARLY_WEIGHTS)
            batches = tracked_batches("Fitting the tails", tokens, 32)
            masses = [row for batch in batches for row in tail.read(batch)]
            save_arrays(folder, {_TAIL_BANDS: fit_tail_scores(masses, machine)})

    def __call__(self, passages: Sequence[str]) -> np.ndarray:
        runs = Runs.of(self._tokenizer, passages)
        scores = np.zeros(len(runs.ids))
        if weight := self._settings.state:
            scores += [weight * row.mean() for row in self._state.read(runs.ids)]
        if weight := self._settings.tail:
            scores += [weight * tail_scores(row, self._bands).mean() for row in self._tail.read(runs.ids)]
        return runs.pooled(scores)
