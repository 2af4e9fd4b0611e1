"""Whether a normalised text can be judged, and the windows in which it is read."""

import re

FEWEST_WORDS = 40

_WINDOW_WORDS = 100  # a window runs on from here to the end of a sentence
_RUN_ON = 50  # words, at most; and the fewest that are left for another window
_FEWEST_DISTINCT = 15
_FUNCTION_WORDS = frozenset(
    "the and of to that with for is are was were has have had be it he she they you his her their this from "  # noqa: SIM905
    "by at not but said we our its will would been which who there when what about".split()
)
_WORD = re.compile(r"[a-z]+")
_CODE = re.compile(r"[{}=<>|_\\]|\w\(")
_WINDOW = re.compile(
    rf"(?:[^ ]++ ){{{_WINDOW_WORDS - 1}}}"
    rf"(?:(?:[^ ]++ ){{0,{_RUN_ON}}}?[^ ]*?(?<=[a-z\d%)]{{3}})[.!?][\"')]?(?= [\"'(]?[A-Z])|[^ ]++)"
    rf"(?=(?: [^ ]++){{{_RUN_ON}}})"
)


def word_count(text: str) -> int:
    return text.count(" ") + 1 if text else 0


def unreadable(text: str) -> str | None:
    """Why the detector cannot judge this text, if it cannot."""
    count, letters = word_count(text), sum(map(str.isalpha, text))
    words = _WORD.findall(text.lower())
    if letters >= FEWEST_WORDS and sum(map(len, words)) < 0.5 * letters:
        return "not English: most of its letters are of another script"
    if count < FEWEST_WORDS:
        return f"too short: {count} of the {FEWEST_WORDS} words needed"
    if letters < 0.6 * (len(text) - count) or len(_CODE.findall(text)) > 0.1 * count:
        return "not prose: too much of it is numbers or symbols"
    if sum(word in _FUNCTION_WORDS for word in words) < 0.1 * count:
        return "not English prose: it has too few common English words"
    if len(set(words)) < _FEWEST_DISTINCT:
        return "not prose: it only repeats a few words"
    return None


def windows(text: str) -> list[tuple[int, int]]:
    """Spans of 50 to 200 words that cover the text, and end with a sentence where one ends in reach."""
    spans, start = [], 0
    while found := _WINDOW.match(text, start):
        spans.append(found.span())
        start = found.end() + 1
    return [*spans, (start, len(text))]


def passages(text: str) -> list[str]:
    return [text[start:end] for start, end in windows(text)]
