"""Rows as the articles of sources: their names, their labels, and their text as a rater reads it."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple, get_args

import pyarrow as pa

from fgray.core.errors import FgrayError
from fgray.core.records import Factuality
from fgray.corpus.cleaning import clean_articles
from fgray.sources.settings import RaterSettings

RATINGS: tuple[Factuality, ...] = get_args(Factuality)
_LABELS = {"0": 0, "very low": 0, "low": 0, "1": 1, "mixed": 1, "2": 2, "high": 2, "very high": 2}
_ADDRESS = re.compile(r"\A(?:https?://)?(?:www\.)?|/\Z")
_QUOTES = str.maketrans("“”‘’", "\"\"''")  # noqa: RUF001
_FEWEST_WORDS = 20
_MASK = "Outlet"


class Labelled(NamedTuple):
    key: str
    label: int
    texts: list[str]


def source_key(source: str) -> str:
    """What the spellings of one source share: its name or address, without letter case, scheme or "www."."""
    return _ADDRESS.sub("", " ".join(source.casefold().split()))


def sources_of(rows: pa.Table) -> list[str]:
    if missing := rows["source"].null_count:
        raise FgrayError(f"{missing:,} rows name no source. Mend them, or name --source-column.")
    return rows["source"].to_pylist()


def source_labels(rows: pa.Table) -> dict[str, int]:
    """Each source's rating as a number, by its key. One row with a label is enough."""
    labels: dict[str, int] = {}
    sources = sources_of(rows)
    for source, written in zip(sources, rows["label"].to_pylist(), strict=True):
        if written is None:
            continue
        label = _LABELS.get(re.sub(r"[\s_-]+", " ", written.lower()).removesuffix(".0"))
        if label is None or written.startswith("-"):
            raise FgrayError(
                f"{source} has the label {written[:40]!r}. Use low, mixed or high, or 0, 1 or 2 in that order."
            )
        if labels.setdefault(source_key(source), label) != label:
            raise FgrayError(f"{source} has two different labels. Give each source one.")
    if unlabelled := [source for source in sources if source_key(source) not in labels]:
        raise FgrayError(f"{unlabelled[0]} has no label. Give it one, or name --label-column.")
    return labels


def labelled_sources(rows: pa.Table, settings: RaterSettings) -> list[Labelled]:
    """Those with an article that can be read, in the order of their keys."""
    labels, texts = source_labels(rows), defaultdict(set)
    for source, text in zip(sources_of(rows), prepared_texts(rows, settings), strict=True):
        if text:
            texts[source_key(source)].add(text)
    return [Labelled(key, labels[key], sorted(texts[key])) for key in sorted(texts)]


def prepared_texts(rows: pa.Table, settings: RaterSettings) -> list[str]:
    """Each article after its title, or "" where it is too short to read."""
    texts = []
    columns = sources_of(rows), rows["claim"].to_pylist(), clean_articles(rows["text"]).to_pylist()
    for source, title, body in zip(*columns, strict=True):
        text = " ".join(f"{title or ''} {body}".translate(_QUOTES).split())
        if settings.mask_outlets:
            text = _own_names(source_key(source)).sub(_MASK, text)
        texts.append(text if text.count(" ") + 1 >= _FEWEST_WORDS else "")
    return texts


@lru_cache(1024)
def _own_names(key: str) -> re.Pattern[str]:
    """From "thedailyowl.co.uk": the address, "The Daily Owl" and "DailyOwl", but not "daily owl"."""
    parts = key.partition("/")[0].split(".")
    while len(parts) > 1 and (
        len(parts[-1]) <= 2 or parts[-1] in ("com", "org", "net", "gov", "edu", "news", "info")
    ):
        parts.pop()
    name = re.sub(r"\Athe(?=.{4})|\W", "", parts[-1])[:60]
    spellings = dict.fromkeys([name, re.sub(r"(?<=...)(news|online|mag)\Z", "", name)])
    spaced = "|".join(r"[ .&'-]?".join(spelling) for spelling in spellings if spelling)
    return re.compile(
        rf"(?<!\w)(?:(?i:{re.escape(key)})|(?=[A-Z0-9])(?i:(?:the )?(?:{spaced or '(?!)'})))(?!\w)"
    )
