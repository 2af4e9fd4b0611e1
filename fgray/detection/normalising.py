"""A text as the detector reads it: the same for training and for use, and free of what is not authorship."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache

from fgray.corpus.cleaning import DATELINE

_LOOK_ALIKES = {
    "a": "\u0430\u03b1\u0251", "c": "\u0441\u03f2\u1d04", "d": "\u0501", "e": "\u0435\u04bd\u03b5",
    "g": "\u0261\u0581", "h": "\u04bb\u0570", "i": "\u0456\u03b9\u0131\u0269", "j": "\u0458\u03f3",
    "k": "\u043a\u03ba", "l": "\u04cf", "n": "\u0578", "o": "\u043e\u03bf\u0585\u1d0f", "p": "\u0440\u03c1",
    "q": "\u051b", "s": "\u0455", "u": "\u03c5\u057d", "v": "\u03bd\u0475", "w": "\u051d\u0461",
    "x": "\u0445\u03c7", "y": "\u0443\u04af\u03b3",
    "A": "\u0410\u0391", "B": "\u0412\u0392", "C": "\u0421\u03f9", "E": "\u0415\u0395", "G": "\u050c",
    "H": "\u041d\u0397", "I": "\u0406\u0399\u04c0", "J": "\u0408", "K": "\u041a\u039a", "M": "\u041c\u039c",
    "N": "\u039d", "O": "\u041e\u039f\u0555", "P": "\u0420\u03a1", "Q": "\u051a", "S": "\u0405",
    "T": "\u0422\u03a4", "W": "\u051c", "X": "\u0425\u03a7", "Y": "\u04ae\u03a5\u0423", "Z": "\u0396",
    "'": "\u2018\u2019\u201a\u201b\u02bc\u00b4\u2032", '"': "\u201c\u201d\u201e\u201f\u00ab\u00bb\u2033",
    "-": "\u2010\u2011\u2012\u2013\u2212", "--": "\u2014\u2015", " ": "\u2022\u00b7\u25aa\u25cf\u2800",
    "": "\u115f\u1160\u3164\uffa0",  # letters that show nothing
}  # fmt: skip
_PLAIN = {odd: plain for plain, odds in _LOOK_ALIKES.items() for odd in odds}
_UNSEEN = ("Cc", "Cf", "Cs", "Co", "Cn", "Mn", "Me", "So", "Sk")  # controls, accents, emoji
_OPENING = re.compile(r'(?:^|[ (:])"[^"]*\Z')
_LONGEST_QUOTE = 1000  # characters


@lru_cache(4096)
def _plain(character: str) -> str:
    if character in _PLAIN:
        return _PLAIN[character]
    if character.isspace():
        return " "
    parts = unicodedata.normalize("NFKD", character)
    return "".join(_PLAIN.get(part, part) for part in parts if unicodedata.category(part) not in _UNSEEN)


def _parted(glued: re.Match[str]) -> str:
    """A lone quotation mark between two sentences goes with the one that it belongs to."""
    stop, marks, at = glued[0][0], glued[0][1:], glued.start()
    closes = len(marks) == 2 or _OPENING.search(glued.string[max(0, at - _LONGEST_QUOTE) : at])
    return f"{stop}{marks[:1]} {marks[1:]}" if closes else f"{stop} {marks}"


def _with(text: str) -> Callable[[re.Match[str]], str]:
    return lambda _: text


_PREAMBLE = (
    r"(?:(?:Sure|Certainly|Okay|Of course)[,.!] ?)?(?:[Hh]ere(?: is|'s| are)|Below is)"
    r"[^:.]{0,80}(?:article|story|version|summary|sentence|text|paragraph)[^:]{0,120}: ?"
)
_RULES: list[tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"&#?\w{2,8};", lambda entity: html.unescape(entity[0])),
        (r"[^ -~]", lambda character: _plain(character[0])),
        (r"</?(?:[abiu]|em|strong|span)(?: [^<>]{0,500})?>", _with("")),
        (r"</?(?:p|br|div|li|[ou]l|h\d|blockquote)(?: [^<>]{0,500})?/?>", _with(" ")),
        (r"\[([^][]{0,200})\]\((?:http|/)[^ )]{0,500}\)", lambda link: link[1]),
        (r"https?://[^ ]*|www\.[^ ]*|pic\.twitter\.com/[^ ]*", _with(" ")),
        (r"``|''", _with('"')),
        (r"[*`]+|(?<!#)#++(?= )|(?<!\w)_+|(?<!_)_++(?!\w)|(?<![^ ])>(?= )", _with("")),  # Markdown
        (r"  +", _with(" ")),
        (r"\A ", _with("")),
        (rf"\A(?=.)(?:{_PREAMBLE})?(?:(?:Title|Headline|Article): ?)?(?:{DATELINE})?", _with("")),
        (r"(?<=[a-z\d%)])[.!?:]\"{0,2}(?=[A-Z][A-Za-z' ])", _parted),  # where a line break was lost
        (r"(?<=[a-z]{3})(?=[A-Z][a-z ])", _with(" ")),
        (r" ?--+ ?", _with(" - ")),
        (r'(?:\A|(?<=[.!?:] )|(?<=[.!?]" ))(?:- )+', _with("")),  # bullets
        (r"  +", _with(" ")),
        (r"\A | (?=[,.;:!?)](?!\w))| \Z", _with("")),
    ]
]


def normalised(text: str) -> str:
    """On one line, with plain letters and punctuation, and without markup, dateline or a chat model's preamble."""
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return text


def origins(original: str, spans: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Where each span of `normalised(original)` came from."""
    text, steps = original, []
    for pattern, replacement in _RULES:
        # Each edit's start and end after the rule, then before it.
        edits, shift = [(0, 0, 0, 0)], 0
        for found in pattern.finditer(text):
            start = found.start() + shift
            shift += len(replacement(found)) - len(found[0])
            edits.append((start, found.end() + shift, *found.span()))
        steps.append(edits)
        text = pattern.sub(replacement, text)
    for edits in reversed(steps):
        spans = [(_source(edits, start)[0], _source(edits, end - 1)[1]) for start, end in spans]
    return list(spans)


def _source(edits: list[tuple[int, int, int, int]], at: int) -> tuple[int, int]:
    """The span that became the character at `at`."""
    start, end, old_start, old_end = edits[bisect_right(edits, at, key=lambda edit: edit[0]) - 1]
    return (old_start, old_end) if start <= at < end else (at - end + old_end, at - end + old_end + 1)
