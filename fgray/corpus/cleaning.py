"""Taking out of articles and claims what is not their prose."""

# ruff: noqa: RUF001

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa

_PLACE = r"[A-Z][^\s()]*+(?: ++[^\s()]++){0,6}+ *+"
_PROPER_PLACE = r"(?:[A-Z][^\s()]*+ *+){1,5}+"
_CAPITAL_PLACE = r"[A-Z][A-Z.' ]{3,30}+(?:, [A-Z][A-Za-z. ]{1,25}+)?"
_AGENCY = r"\((?:CNN|Reuters|AP|AFP)\)"
_OUTLET = r"\([A-Z][^()\n]{1,40}\)"
_DASH = r" *+(?:--|—|–|-(?!\S))"
_NOT_MID_SENTENCE = r"(?! *+[a-z,.;'])"
_STAMP = r"[\s.|]*+(?:PUBLISHED|UPDATED):[\s.]*+\d\d:\d\d [A-Z]{3}, \d\d? [A-Z][a-z]+ \d{4}(?: \.)?"
_DATELINES = [
    rf"{_AGENCY}(?:{_DASH})?+",  # (CNN)
    rf"{_OUTLET}{_DASH}",  # (Rolling Stone) --
    rf"{_PLACE}{_AGENCY}(?:{_DASH})?+{_NOT_MID_SENTENCE}",  # LONDON, England (CNN) --
    rf"{_PROPER_PLACE}{_OUTLET}{_DASH}{_NOT_MID_SENTENCE}",  # London (Financial Times) --
    rf"{_CAPITAL_PLACE}(?<= )(?:--|—){_NOT_MID_SENTENCE}",  # OSLO, Norway --
    r"(?:[^\s()]++ ){0,4}+\( cnn \)(?: --)?",  # the tokenised, lower-case release
    rf"(?:By\s[^:]{{1,100}}?)?(?:{_STAMP}){{1,2}}",  # the Daily Mail's byline and times
]
DATELINE = rf"(?:(?:{'|'.join(_DATELINES)})\s*+){{1,2}}+"
_DATELINE = re.compile(DATELINE.encode())
_DATELINE_BYTES = 240
_TAG = re.compile(r"</?(?:[tsp]|br ?/?)>")
_MOJIBAKE = re.compile(r"[Â-ßâïð][^\x00-\x7f]+")
_ACCENT = re.compile("[\u0300-\u036f]")  # as a character of its own, the way macOS stores it
_ACCENTED_LETTER = re.compile(rf"\w{_ACCENT.pattern}{{1,3}}")  # NFC is quadratic in a long run of accents
_NEW = re.compile(r"\n(?:NEW ?|new ): ?")
_SPARE_STOP = re.compile(r" \.\n(?<=[.!?] \.\n)")
_UNFINISHED_LINE = re.compile(r"\n(?<![.!?]\n)(?<![.!?][\"'”’]\n)")
_SENTENCE_END = re.compile(r"(?<![.!?])[.!?]++[\"'”’)\]]*+(?= ++[\"'“‘(\[]?[^\Wa-z])|(?<= )[.!?](?= )|\n")
_ABBREVIATION = re.compile(
    r"\b(?:[A-Za-z]|Mrs?|Ms|Dr|Prof|St|Mt|Ft|Sen|Rep|Gov|Gen|Lt|Col|Sgt|Capt|Maj|Adm|Rev|Jr|Sr|Inc|Corp|Co|No|vs"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\.\Z"
)


def clean_articles(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each text mended and without its dateline; "" for a null.

    Most articles need only their start cut, so this works on Arrow's bytes and decodes just the damaged rows.
    """
    return pa.chunked_array([_clean(chunk) for chunk in texts.chunks if len(chunk)], pa.string())


def _clean(texts: pa.StringArray) -> pa.StringArray:
    if texts.null_count:
        texts = texts.fill_null("")
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(texts) + 1, texts.offset * 4)
    view = memoryview(data or b"").cast("B")[offsets[0] : offsets[-1]]
    offsets = offsets - offsets[0]
    edges = offsets.tolist()
    rows: list[memoryview] = [view[start:end] for start, end in pairwise(edges)]
    for row in _damaged(np.frombuffer(view, np.uint8), offsets):
        rows[row] = memoryview(mend(str(rows[row], "utf-8", "replace")).encode())
    rows = [
        row[found.end() :] if (found := _DATELINE.match(row, 0, _DATELINE_BYTES)) else row for row in rows
    ]
    ends = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(rows), pa.py_buffer(ends), pa.py_buffer(b"".join(rows)))


def _damaged(data: np.ndarray, offsets: np.ndarray) -> list[int]:
    """The rows that `mend` might change, from two passes over their UTF-8."""
    if not len(data):
        return []

    def at(positions: np.ndarray) -> np.ndarray:
        return data.take(positions, mode="clip")

    rare = np.flatnonzero(data.view(np.int8) < 32)  # control characters and all that is not ASCII
    byte, tag = data[rare], np.flatnonzero(data == ord("<"))
    spacing = (byte == 13) | ((byte == 10) & ((at(rare - 1) <= 32) | (at(rare + 1) <= 32)))
    mojibake = (byte == 0xC3) & (at(rare + 2) > 127)
    accent = (byte == 0xCC) | (byte == 0xCD)
    edges = np.concatenate([offsets[:-1], offsets[1:] - 1])
    marks = np.concatenate([rare[spacing | mojibake | accent], tag, edges[at(edges) <= 32]]).clip(
        0, len(data) - 1
    )
    return np.unique(np.searchsorted(offsets, marks, "right") - 1).tolist()


def mend(text: str) -> str:
    """One line for each paragraph, without markup or mojibake."""
    if "<" in text:
        text = _TAG.sub("\n", text)
    if not text.isascii():
        text = _MOJIBAKE.sub(lambda run: _decoded_again(run[0]), text)
        if _ACCENT.search(text):
            text = _ACCENTED_LETTER.sub(lambda letter: unicodedata.normalize("NFC", letter[0]), text)
    return "\n".join(filter(None, [line.strip(" \t") for line in text.replace("\r", "\n").split("\n")]))


@lru_cache(4096)
def _decoded_again(run: str) -> str:
    """ftfy on a few characters, with a letter before them for context. On whole articles it is too slow."""
    if len(run) > 200:
        return run
    from ftfy import fix_encoding

    return fix_encoding(f"a{run}")[1:]


def clean_claim(claim: str) -> str:
    """One line. Highlights, which come one to a line, become its sentences."""
    lines = _NEW.sub("\n", f"\n{mend(claim)}\n").lstrip("\n")
    if " .\n" in lines:
        lines = _SPARE_STOP.sub("\n", lines).replace(" .\n", ".\n")
    if lines.count("\n") > 1:
        lines = _UNFINISHED_LINE.sub(".\n", lines)
    line = lines.replace("\n", " ").strip()
    return " ".join(line.split()) if "  " in line or not line.isprintable() else line


def first_sentence(article: str) -> tuple[str, str]:
    """The first sentence and the rest. A rule finds it, since spaCy takes seconds to load."""
    for end in _SENTENCE_END.finditer(article):
        if not _ABBREVIATION.search(article, max(0, end.end() - 6), end.end()):
            return article[: end.end()].strip(), article[end.end() :].strip()
    return article, ""
