"""Which articles may serve as evidence."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fgray.core.errors import FgrayError

Day = date | str


def allowed_articles(
    articles: pa.Table,
    sources: Sequence[str],
    not_sources: Sequence[str],
    before: Day | None,
    after: Day | None,
) -> np.ndarray | None:
    """For each article, whether it passes every filter. None if there are no filters."""
    tests = []
    if sources:
        tests.append(_from(articles, sources))
    if not_sources:
        tests.append(pc.invert(_from(articles, not_sources)))
    if before:
        tests.append(pc.less(_column(articles, "date"), _day(before)))
    if after:
        tests.append(pc.greater(_column(articles, "date"), _day(after)))
    return np.logical_and.reduce([test.fill_null(False).to_numpy() for test in tests]) if tests else None


def _from(articles: pa.Table, sources: Sequence[str]) -> pa.ChunkedArray:
    column = _column(articles, "source")
    known, chosen = pc.unique(column).drop_null().to_pylist(), []
    for source in [sources] if isinstance(sources, str) else sources:
        if not (spellings := [name for name in known if name.casefold() == source.casefold()]):
            raise FgrayError(f"The index has no source {source!r}. Some that it has: {', '.join(known[:5])}.")
        chosen += spellings
    return pc.is_in(column, pa.array(chosen))


def _column(articles: pa.Table, name: str) -> pa.ChunkedArray:
    if articles[name].null_count == len(articles):
        raise FgrayError(f"The index has no {name}s to filter by. Build it with --{name}-column.")
    return articles[name]


def _day(day: Day) -> date:
    try:
        return date.fromisoformat(str(day)[:10])
    except ValueError:
        raise FgrayError(f"{day!r} is not a day. Write it as 2024-01-31.") from None
