"""The files of a trained generator."""

from functools import cached_property

import numpy as np

from fgray.core.artefact import Folder, open_artefact
from fgray.core.hardware import for_inference
from fgray.core.storage import intact
from fgray.generation.model import FactGen
from fgray.generation.settings import Architecture, Sampling
from fgray.generation.vocabulary import Vocabulary
from fgray.generation.watermark import KEY_BYTES, Watermark
from fgray.generation.weights import loaded

KIND = "model"
WEIGHTS = "weights.safetensors"
EARLY_WEIGHTS = "early.safetensors"  # the checkpoint that FactGen's detector starts from
TOKENIZER = "tokenizer.json"
KEY = "watermark.key"
TRAINED_ON = "trained-on.npy"  # a digest of each training article


class StoredModel:
    def __init__(self, folder: Folder) -> None:
        self.artefact = open_artefact(folder, KIND)
        manifest = self.artefact.manifest
        self.architecture = Architecture.model_validate(manifest.settings["architecture"])
        self.sampling = Sampling.model_validate(manifest.settings["sampling"])
        self.reads_facts: bool = manifest.settings["training"].get("facts_from") != "never"
        self.name = f"factgen-{self.artefact.version}"

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.artefact.file(TOKENIZER), self.architecture)

    @cached_property
    def watermark(self) -> Watermark:
        with intact(path := self.artefact.file(KEY)):
            if len(key := path.read_bytes()) != KEY_BYTES:
                raise ValueError("a key that is cut short would mark with another watermark")
        return Watermark(key)

    def trained_on(self) -> np.ndarray:
        with intact(path := self.artefact.file(TRAINED_ON)):
            return np.load(path)

    def load(self) -> FactGen:
        return for_inference(loaded(lambda: FactGen(self.architecture), self.artefact.file(WEIGHTS)))
