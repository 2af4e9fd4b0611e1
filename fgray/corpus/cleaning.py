"""Taking out of articles and claims what is not their prose."""

# ruff: noqa: RUF001

import re
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa

_DATELINE = re.compile(
    (
        r"\s*+(?:"
        # "LONDON, England (CNN) -- " and "(Rolling Stone) -- ": every word of the place is capitalised
        r"(?:[A-Z][^\s()]*+ ?+(?:(?:de|del|da|do|of|the|es|al|el|on|upon|and) )*+){0,7}+"
        r"\((?:[A-Z][^()\n]{1,40}\)\s*+(?:--|—|–|- |-\Z)|(?:CNN|Reuters|AP|AFP)\)(?! ?[a-z,]))"
        r"|(?:[^\s()]++ ){0,4}?\( cnn \)(?: --)?"  # the tokenised, lower-case release
        r"|[A-Z][A-Z.' -]{3,30}(?:, [A-Z][A-Za-z. ]{1,25})? (?:--|—) "  # "OSLO, Norway -- "
        r")\s*+"
    ).encode()
)
_DATELINE_BYTES = 160
_TAG = re.compile(r"</?(?:[tsp]|br ?/?)>")
_MOJIBAKE = re.compile(r"[Â-ßâïð][^\x00-\x7f]+")
_NEW = re.compile(r"^(?:NEW ?|new ): ?")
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
    edges = np.concatenate([offsets[:-1], offsets[1:] - 1])
    marks = np.concatenate([rare[spacing | mojibake], tag, edges[at(edges) <= 32]]).clip(0, len(data) - 1)
    return np.unique(np.searchsorted(offsets, marks, "right") - 1).tolist()


def mend(text: str) -> str:
    """One line for each paragraph, without markup or mojibake."""
    if "<" in text:
        text = _TAG.sub("\n", text)
    if not text.isascii():
        text = _MOJIBAKE.sub(lambda run: _decoded_again(run[0]), text)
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
    lines = [_NEW.sub("", " ".join(line.split())) for line in mend(claim).split("\n")]
    lines = [line[:-2].rstrip(".") + "." if line.endswith(" .") else line for line in lines if line]
    if len(lines) > 1:
        lines = [line if line.rstrip("\"'”’").endswith((".", "!", "?")) else f"{line}." for line in lines]
    return " ".join(lines)


def first_sentence(article: str) -> tuple[str, str]:
    """The first sentence and the rest. A rule does it, as loading spaCy would cost more than one retrieval."""
    for end in _SENTENCE_END.finditer(article):
        if not _ABBREVIATION.search(article, max(0, end.end() - 6), end.end()):
            return article[: end.end()].strip(), article[end.end() :].strip()
    return article, ""
