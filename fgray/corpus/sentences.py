"""Cutting a text at its sentences or words.

Running spaCy's tokenizer over every word is slow, and only the words that end in a stop matter. A pattern
finds those, and spaCy is asked once about each: does the stop stand alone, or belong to an abbreviation?
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from spacy.tokenizer import Tokenizer

# A run of stops with its closing quotes and brackets, then a look at the word after it.
_STOP = re.compile(r"""([.!?…](?<![.!?…].)[.!?…]*+)["'”’»)\]]*+(?=\s++["'“‘«(\[]*+(\w+))""")  # noqa: RUF001
_PART = re.compile(r"\S(?:.{0,598}\S)?(?!\S)|\S{600}")  # cut between words, if there are any
_WORD = re.compile(r"\S+")
_ABBREVIATIONS = (  # those of the news that spaCy's English lacks
    "Amb. Ave. Blvd. Brig. Capt. Cmdr. Col. Cpl. Det. Fr. Ft. Gens. Govs. Hon. Insp. Lt. Maj. Pfc. Pvt. "
    "Reps. Rt. Sens. Sgt. Spc. Sr. Supt. approx."
)


def split_sentences(text: str) -> list[str]:
    """The sentences of a text, stripped and in order. A line break always ends one."""
    sentences = []
    for line in text.splitlines():
        start = 0
        for stop in _STOP.finditer(line):
            word = line[max(0, stop.end(1) - 20) : stop.end(1)].split()[-1]
            if _is_break(word, stop[2]):
                sentences.append(line[start : stop.end()].strip())
                start = stop.end()
        sentences.append(line[start:].strip())
    return [sentence for sentence in sentences if sentence]


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends. A run-on comes in parts, so that a model's window can hold each."""
    end = 0
    for sentence in split_sentences(text):
        start = text.index(sentence, end)
        end = start + len(sentence)
        yield from (part.span() for part in _PART.finditer(text, start, end))


def _is_break(word: str, following: str) -> bool:
    if following[0].islower() and following.islower():  # '"Why?" he asked', but not "iPhone"
        return False
    if word == "No.":
        return not following.isdigit()
    if not _is_abbreviation(word):
        return True
    # "in the U.S. The next day", but neither "the U.S. Senate" nor "Gov. May" nor "J. A. Smith"
    ends_names = word.count(".") > 1 or word in ("Inc.", "Corp.", "Co.", "Ltd.", "Jr.", "Sr.")
    return ends_names and following.istitle() and _tokenizer().vocab[following].is_stop


@lru_cache(maxsize=2**17)
def _is_abbreviation(word: str) -> bool:
    last = _tokenizer()(word)[-1]
    return not last.is_punct and last.text.endswith(".") and not last.text[-2].isdigit()


@cache
def _tokenizer() -> "Tokenizer":
    from spacy.lang.en import English

    tokenizer = cast("Tokenizer", English().tokenizer)
    for word in _ABBREVIATIONS.split():
        tokenizer.add_special_case(word, [{"ORTH": word}])
    return tokenizer


def first_words(text: str, count: int) -> str:
    """The text up to the end of its `count`th word, with its line breaks."""
    words = list(islice(_WORD.finditer(text), count))
    return text[words[0].start() : words[-1].end()] if words else ""
