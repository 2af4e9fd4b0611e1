"""Back-translation: an article into another language and back, as a new example of its class."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import sacrebleu
import torch
from pydantic import BaseModel, Field

from fgray.core.errors import FgrayError
from fgray.core.hardware import for_inference
from fgray.core.pretrained import pretrained_folder, quiet_transformers
from fgray.corpus.sentences import sentence_spans

LANGUAGES = {"es": "Spanish", "fr": "French", "de": "German"}  # each round translates the last one's result
_NAMES = LANGUAGES | {"en": "English"}
_PASS = {"cpu": 32, "cuda": 256}  # sentences


class Translated(BaseModel):
    text: str


class ChainFigures(BaseModel):
    """A row of the paper's Tables 3 and 4."""

    label: str
    chain: str
    articles: int
    bleu: float = Field(description="The mean of the articles' BLEU against their originals, from 0 to 1.")
    source_tokens: int = Field(description="Distinct, as are the next two.")
    translated_tokens: int
    new_tokens: int


def translator_folder(model: str, source: str, target: str) -> str:
    name = model.replace("{source}", source).replace("{target}", target)
    if "opus-mt" in name:  # which has SentencePiece files of its own, and for most pairs no safetensors
        return str(pretrained_folder(name, ("config.json", "*.spm", "pytorch_model.bin")))
    return str(pretrained_folder(name))


class Translator:
    def __init__(self, model: str, source: str, target: str) -> None:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        quiet_transformers()
        folder = translator_folder(model, source, target)
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._network = for_inference(AutoModelForSeq2SeqLM.from_pretrained(folder))
        except (OSError, ValueError) as error:
            raise FgrayError(f"{model} is not a model that can translate. Name another.") from error
        self._request = "" if "{target}" in model else f"Translate {_NAMES[source]} to {_NAMES[target]}: "

    @torch.inference_mode()
    def __call__(self, sentences: Sequence[str]) -> list[str]:
        """Greedily. Sentences of like length share a pass."""
        order, device = sorted(dict.fromkeys(sentences), key=len), self._network.device
        done: dict[str, str] = {}
        for first in range(0, len(order), _PASS[device.type]):
            batch = order[first : first + _PASS[device.type]]
            asked = [self._request + sentence for sentence in batch]
            inputs = self._tokenizer(asked, padding=True, truncation=True, return_tensors="pt").to(device)
            longest = min(2 * inputs["input_ids"].shape[1] + 8, 500)
            written = self._network.generate(**inputs, max_new_tokens=longest, num_beams=1, do_sample=False)
            done |= dict(
                zip(batch, self._tokenizer.batch_decode(written, skip_special_tokens=True), strict=True)
            )
        return [done[sentence] for sentence in sentences]


class RoundTrip:
    def __init__(self, model: str, language: str) -> None:
        self._there, self._back = Translator(model, "en", language), Translator(model, language, "en")

    def __call__(self, rows: pa.Table) -> list[Translated]:
        articles = [
            [text[start:end] for start, end in sentence_spans(text)] for text in rows["text"].to_pylist()
        ]
        sentences = iter(self._back(self._there([sentence for article in articles for sentence in article])))
        return [Translated(text=" ".join(islice(sentences, len(article)))) for article in articles]


def rounds_to_balance(labels: np.ndarray, seed: int) -> np.ndarray:
    """How many times each article is translated, for its class to reach the largest or to use up the languages."""
    counts, rounds = np.bincount(labels), np.zeros(len(labels), int)
    for label in np.flatnonzero(counts).tolist():
        rows = np.random.default_rng([seed, label]).permutation(np.flatnonzero(labels == label))
        each, more = divmod(counts.max() - len(rows), len(rows))
        rounds[rows] = each + (np.arange(len(rows)) < more)
    return rounds.clip(max=len(LANGUAGES))


def chain_figures(
    label: str, rounds: int, originals: Sequence[str], translated: Sequence[str]
) -> ChainFigures:
    before, after = (
        {w for text in texts for w in re.findall(r"\w+", text.lower())} for texts in (originals, translated)
    )
    scores = [
        sacrebleu.sentence_bleu(new, [old]).score for old, new in zip(originals, translated, strict=True)
    ]
    return ChainFigures(
        label=label,
        chain=" > ".join(["en", *(f"{language} > en" for language in list(LANGUAGES)[:rounds])]),
        articles=len(originals),
        bleu=sum(scores) / len(scores) / 100,
        source_tokens=len(before),
        translated_tokens=len(after),
        new_tokens=len(after - before),
    )
