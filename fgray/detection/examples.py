"""The texts that a detector learns from: shared out by group, and cut so that only authorship tells them apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from xxhash import xxh3_64_intdigest

from fgray.core.errors import FgrayError
from fgray.corpus.sentences import first_words
from fgray.detection.prose import FEWEST_WORDS, passages, word_count

Use = Literal["training", "test", "calibration"]

FACTGEN = "factgen"  # the generator of the pairs
FEWEST = 9  # texts for each use: calibration on 9 supports a false-positive rate of 10%

_WINDOWS = 2  # of each text, from its start, since machine texts are mostly openings
_TRIM = 8  # words, at most


@dataclass(frozen=True)
class Example:
    text: str  # normalised
    machine: bool
    group: str  # texts that come from one article, or one outlet, are never parted
    generator: str | None = None
    use: Use | None = None
    labelled: bool = False  # whether it comes from a labelled file


def chance(name: str, *salt: object) -> float:
    """A number from 0 to 1 that depends only on its arguments."""
    return xxh3_64_intdigest(repr((name, salt)).encode()) / 2**64


def numbered(names: Iterable[object]) -> np.ndarray:
    """A number for each name, counting from 0 in the order in which they first occur."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def distinct(examples: Iterable[Example]) -> list[Example]:
    """One of each set of texts that open alike. Copies would weigh too much, and could reach two uses."""
    kept: dict[tuple[bool, str], Example] = {}
    for example in examples:
        kept.setdefault((example.machine, first_words(example.text, FEWEST_WORDS)), example)
    return list(kept.values())


def share_out(
    examples: Sequence[Example], test_share: float, calibration: int, seed: int, *, learns: bool
) -> list[Example]:
    """Give a use to each example that has none. Calibration leaves half of the humans to a kind that learns."""
    tested = {e.group for e in examples if e.use == "test" or chance(e.group, seed, "test") < test_share}
    left = [e for e in examples if e.group not in tested]
    humans = Counter(e.group for e in left if not e.machine)
    wanted = min(calibration, humans.total() // 2 if learns else humans.total())
    # A labelled file's humans are on its machine texts' topics. Training needs them, or it learns the topics.
    # A group that calibrates also takes its machine texts out of training, so such groups come last of all.
    labelled = {e.group for e in left if e.labelled}
    paired, fixed = {e.group for e in left if e.machine}, {e.group for e in left if e.use}
    calibrating = set()
    for group in sorted(humans.keys() - fixed, key=lambda g: (g in paired, g in labelled, chance(g, seed))):
        if humans[group] <= wanted:
            calibrating.add(group)
            wanted -= humans[group]
    shared = [
        replace(
            e, use="test" if e.group in tested else "calibration" if e.group in calibrating else "training"
        )
        for e in examples
        if not (e.machine and e.group in calibrating)
    ]
    _check(shared, learns)
    return shared


def _check(examples: Sequence[Example], learns: bool) -> None:
    if sum(e.use == "calibration" for e in examples) < FEWEST:
        raise FgrayError(
            f"Too little human text is left for calibration. Give at least {(1 + learns) * FEWEST} English texts "
            f"of {FEWEST_WORDS} words or more, in different groups; 200 support a false-positive rate of 1%."
        )
    for machine, name in ((True, "machine"), (False, "human")) if learns else ():
        groups = len({e.group for e in examples if e.use == "training" and e.machine == machine})
        if groups < FEWEST:
            raise FgrayError(
                f"Training needs {name} texts of {FEWEST_WORDS} words or more from at least {FEWEST} articles, "
                f"and has {groups}. Give more, and check the labels."
            )


def training_passages(examples: Iterable[Example], seed: int) -> list[Example]:
    """The texts' first windows, cut so that both classes have the same lengths and all stop in mid-sentence."""
    found = [
        replace(example, text=passage)
        for example in examples
        for passage in passages(first_words(example.text, 200 * (_WINDOWS + 1)))[:_WINDOWS]
    ]
    words = np.array([word_count(e.text) for e in found])
    classes = [np.flatnonzero([e.machine == machine for e in found]) for machine in (False, True)]
    kept = words.copy()
    for own, other in (classes, classes[::-1]):
        ranks = (np.argsort(np.argsort(words[own], kind="stable")) + 0.5) / len(own)
        kept[own] = np.minimum(words[own], np.quantile(words[other], ranks, method="inverted_cdf"))
    kept -= np.array([1 + int(_TRIM * chance(e.text, seed)) for e in found])
    return [
        replace(e, text=first_words(e.text, count)) for e, count in zip(found, kept.tolist(), strict=True)
    ]
