"""Where the sentences of a text that is being written end."""

import re

_UP_TO_LAST_STOP = re.compile(
    r""".*(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Lt|Jr|vs))(?<!\b(?:Mrs|Gen|Sen|Rep|Gov|Col|Sgt|Rev))"""
    r"""[.!?]["'\u201d\u2019)]*(?=\s+[^\sa-z\ufffd])""",
    re.DOTALL,
)


def settled(text: str) -> str:
    """The sentences that are known to be whole, because another has begun."""
    found = _UP_TO_LAST_STOP.match(text)
    return found[0] if found else ""


def whole_sentences(text: str) -> str:
    """Text that ran out of tokens, less its unfinished sentence, unless that is over half of it."""
    finished = settled(text + " A")
    return finished if 2 * len(finished) >= len(text) else text
