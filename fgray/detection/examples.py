"""The articles that FactGen's detector is trained, calibrated and tested on."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from fgray.core.errors import FgrayError
from fgray.detection.prose import Prose
from fgray.detection.settings import DetectorSettings
from fgray.generation.vocabulary import Vocabulary

_FEWEST = 9  # articles for each use: calibration on 9 supports a false-positive rate of 10%
_TRIM = 8  # tokens cut from the end of both texts, since only a generated one stops at the end of a sentence


class Shares(NamedTuple):
    training: pa.Table
    test: pa.Table
    calibration: pa.Table


def articles_wanted(settings: DetectorSettings) -> list[int]:
    return [settings.training_pairs, settings.test_pairs, settings.calibration_articles]


def share_out(articles: pa.Table, settings: DetectorSettings) -> Shares:
    """Three sets with no article in common, each smaller in proportion if the articles do not suffice."""
    wanted = articles_wanted(settings)
    training, test, calibration = sizes = [size * len(articles) // sum(wanted) for size in wanted]
    if any(size < min(_FEWEST, asked) for size, asked in zip(sizes, wanted, strict=True)):
        raise FgrayError(
            f"The detector needs at least {3 * _FEWEST} articles that the generator is not trained on, and "
            f"there are {len(articles)}. Give a larger corpus, or a larger validation split."
        )
    return Shares(
        articles.slice(0, training),
        articles.slice(training, test),
        articles.slice(training + test, calibration),
    )


def tokens_of(text: str, vocabulary: Vocabulary) -> list[int]:
    return vocabulary.encode(Prose.of(text).text)


def matched_pairs(humans: Iterable[str], machines: Iterable[str], vocabulary: Vocabulary) -> pa.Table:
    """Each human article and its generated twin as tokens, normalised alike and cut to the same length."""
    pairs = []
    for texts in zip(humans, machines, strict=True):
        human, machine = (tokens_of(text, vocabulary) for text in texts)
        if (length := min(len(human), len(machine)) - _TRIM) > 0:
            pairs.append({"human": human[:length], "machine": machine[:length]})
    if not pairs:
        raise FgrayError("The articles are too short to train a detector on. Raise sampling.tokens.")
    return pa.Table.from_pylist(pairs)


def labelled(pairs: pa.Table) -> tuple[list[list[int]], list[bool]]:
    """The texts, and whether a machine wrote each."""
    return pairs["human"].to_pylist() + pairs["machine"].to_pylist(), [False] * len(pairs) + [True] * len(
        pairs
    )
