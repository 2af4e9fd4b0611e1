"""Examples from what a user gives: labelled files, human corpora, and FactGen's samples."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fgray.core.errors import FgrayError
from fgray.core.progress import log
from fgray.corpus.reader import Corpus
from fgray.corpus.selection import held_out_pairs, some_rows
from fgray.corpus.sentences import first_words
from fgray.detection.examples import FACTGEN, FEWEST, Example, Use
from fgray.detection.labels import with_machine, without_machine
from fgray.detection.normalising import normalised
from fgray.detection.prose import FEWEST_WORDS, unreadable, word_count
from fgray.detection.settings import DetectorSettings, KindSettings

HELD_OUT = ("validation", "test")

_MANY_OUTLETS = 20
_OPENING = 12  # words that a text shares with its continuations


def _example(text: str, machine: bool, group: str | None = None, generator: str | None = None) -> Example:
    plain = normalised(text)
    return Example(plain, machine, group or first_words(plain, _OPENING), generator if machine else None)


def readable(examples: Iterable[Example]) -> list[Example]:
    """FactGen's samples are all kept, however poor, so that a weak generator still gets its detector."""
    given = list(examples)
    kept = [e for e in given if (e.generator == FACTGEN and e.text) or not unreadable(e.text)]
    if len(kept) < len(given):
        log.info(
            f"Left out {len(given) - len(kept):,} of {len(given):,} texts as too short or not English prose"
        )
    return kept


def labelled_examples(corpus: Corpus, count: int, seed: int, machine_label: str | None) -> Iterator[Example]:
    """Each class has half of `count` to itself, so that a rare one is not thinned with the other."""
    if corpus.rows > count:
        log.info(f"Drawing up to {count // 2:,} texts of each class from the {corpus.rows:,} labelled rows")
    for machine in (False, True):
        tables = (with_machine(piece.read().table, machine_label) for piece in corpus.pieces)
        own = (table.filter(table["machine"].to_numpy() == machine) for table in tables)
        for row in some_rows(own, count // 2 if corpus.rows > count else count, seed).to_pylist():
            example = _example(row["text"], machine, row["group"], row["generator"])
            yield replace(example, labelled=True, use="test" if row["split"] in HELD_OUT else None)


def human_examples(corpus: Corpus, count: int, seed: int) -> Iterator[Example]:
    """Where there are many outlets they are the groups, so that calibration is on outlets that training lacks."""
    rows = some_rows((without_machine(piece.read().table) for piece in corpus.pieces), count, seed)
    sources = rows["source"].to_pylist()
    by_outlet = len(set(sources)) >= _MANY_OUTLETS
    for text, source in zip(rows["text"].to_pylist(), sources, strict=True):
        yield _example(text, False, source if by_outlet else None)


class Articles(NamedTuple):
    """Articles that the generator was not trained on. It is given the claims of the first two."""

    training: pa.Table
    test: pa.Table
    unpaired: pa.Table


def unseen_articles(
    corpus: Corpus, settings: DetectorSettings, kind: KindSettings, seed: int, trained_on: np.ndarray | None
) -> Articles:
    """Each set is smaller in proportion if the articles do not suffice."""
    wanted = [settings.training_pairs, settings.test_pairs, min(kind.human_articles, settings.training_pairs)]
    articles = held_out_pairs(corpus, HELD_OUT, sum(wanted[:2]) + kind.human_articles, seed, trained_on)
    training, test, _ = sizes = [min(size, size * len(articles) // sum(wanted)) for size in wanted]
    if any(size < min(FEWEST, asked) for size, asked in zip(sizes, wanted, strict=True)):
        raise FgrayError(
            f"The detector needs at least {3 * FEWEST} articles that the generator is not trained on, and "
            f"there are {len(articles)}. Give a larger corpus, or a larger validation split."
        )
    return Articles(articles[:training], articles[training : training + test], articles[training + test :])


def pair_examples(articles: Articles, samples: Sequence[str]) -> Iterator[Example]:
    """Each article and FactGen's sample for its claim, cut to the same length; then the unpaired articles."""
    texts = articles.training["text"].to_pylist() + articles.test["text"].to_pylist()
    for row, (text, sample) in enumerate(zip(texts, samples, strict=True)):
        human = _example(text, False)
        machine = _example(sample, True, human.group, FACTGEN)
        words = min(word_count(human.text), word_count(machine.text)) - 1  # only a sample ends on a full stop
        if words < FEWEST_WORDS:
            yield human
            continue
        use: Use = "training" if row < len(articles.training) else "test"
        yield from (replace(each, text=first_words(each.text, words), use=use) for each in (human, machine))
    yield from (_example(text, False) for text in articles.unpaired["text"].to_pylist())
