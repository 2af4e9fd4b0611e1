"""A text's sentences, and those of them that make a claim which can be checked."""

import re
from typing import NamedTuple

import pyarrow as pa

from fgray.corpus.cleaning import clean_articles, clean_claim
from fgray.corpus.sentences import sentence_spans

_PARAGRAPH = re.compile(r"[^\r\n]+(?:\r?\n[^\r\n]+)*")
_WRAP = re.compile(r"(?<=[\w,]) ?\r?\n")
_GOES_ON = re.compile(rf"{_WRAP.pattern}[a-z]")
_FEWEST = 3  # words
_NO_CLAIM = re.compile(
    r"""
    \?\W*\Z
    | \A\W*(?:
        (?:I|we)\ (?:\w+\ )?(?:think|believe|feel|hope|guess|wish|love|hate|suppose|wonder)\b
        | in\ (?:my|our)\ (?:opinion|view)\b | (?:maybe|perhaps|let['’]s|please|thanks|thank\ you)\b
        | (?:read|watch|see|related|photos?|video|opinion|more|also)(?:\ more|\ also)?\s*:
        | (?:click|tap)\ here | subscribe\b | sign\ up | follow\ (?:us|@) | share\ (?:this|your) | read\ more
        | e-?mail\ to\ a\ friend | (?:copyright|©)\ \d{4}
    )
    | contributed\ to\ this\ (?:report|story|article) | all\ rights\ reserved
    """,  # noqa: RUF001
    re.I | re.X,
)


class Sentence(NamedTuple):
    start: int
    end: int
    text: str  # cleaned


def sentences_of(text: str) -> list[Sentence]:
    """All of a text, in pieces that a model can read. Datelines and markup are cut."""
    spans = list(sentence_spans(_PARAGRAPH.sub(_unwrapped, text)))
    written = [" ".join(text[start:end].split()) for start, end in spans]
    cut = clean_articles(pa.chunked_array([written], pa.string())).to_pylist()
    cleaned = (
        clean_claim(whole if rest[:1].islower() else rest) for whole, rest in zip(written, cut, strict=True)
    )
    return [
        Sentence(*span, each) for span, each in zip(spans, cleaned, strict=True) if re.search(r"\w", each)
    ]


def claims_of(text: str) -> list[Sentence]:
    """A text of one sentence was given as a claim. In any other, questions, opinions and boilerplate are none."""
    sentences = sentences_of(text)
    if len(sentences) == 1:
        return sentences
    return [s for s in sentences if len(s.text.split()) >= _FEWEST and not _NO_CLAIM.search(s.text)]


def _unwrapped(paragraph: re.Match[str]) -> str:
    """Spaces for the line breaks of a paragraph that was wrapped to a width."""
    lines = paragraph[0]
    return _WRAP.sub(lambda wrap: " " * len(wrap[0]), lines) if _GOES_ON.search(lines) else lines
