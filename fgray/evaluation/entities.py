"""Richness: how many different things an article names."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from fgray.core import hardware
from fgray.core.errors import FgrayError
from fgray.core.pretrained import pretrained_folder, quiet_transformers
from fgray.core.progress import log

_USUAL = "en_core_web_sm"  # pip cannot install it as a dependency
_STAND_IN = "dslim/bert-base-NER"


class Tagger:
    def __init__(self, name: str) -> None:
        import spacy

        try:
            self._spacy = spacy.load(Path(name).expanduser() if Path(name).expanduser().is_dir() else name)
            self.name = "spaCy's {lang}_{name} {version}".format_map(self._spacy.meta)
        except OSError:
            if name != _USUAL:
                raise FgrayError(
                    f"spaCy cannot load {name}. Set evaluation.tagger to one of its models."
                ) from None
            from transformers import pipeline

            log.info(
                f"{_STAND_IN} stands in for spaCy, and counts no dates or numbers. "
                f"For the paper's measure: python -m spacy download {_USUAL}"
            )
            quiet_transformers()
            self.name, device = _STAND_IN, hardware.device()
            self._bert = pipeline(
                "token-classification",
                str(pretrained_folder(_STAND_IN)),
                aggregation_strategy="first",
                stride=32,
                device=device,
                dtype=hardware.precision(device),
            )

    def __call__(self, texts: Sequence[str]) -> list[int]:
        """Each text's count of distinct entities, whatever their letter case."""
        return [len({entity.lower() for entity in found}) for found in self._entities(texts)]

    def _entities(self, texts: Sequence[str]) -> Iterable[list[str]]:
        if self.name == _STAND_IN:
            return ([found["word"] for found in self._bert(text)] if text else [] for text in texts)
        documents = self._spacy.pipe(texts, batch_size=32, disable=["tagger", "parser", "lemmatizer"])
        return ([entity.text for entity in document.ents] for document in documents)
