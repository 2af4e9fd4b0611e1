"""An index folder: what lies where, and how it is opened."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fgray.core.artefact import Folder, open_artefact
from fgray.core.errors import FgrayError
from fgray.retrieval.facts import Candidates
from fgray.retrieval.postings import Postings, invert
from fgray.retrieval.segment import Segment
from fgray.retrieval.storage import load_arrays, load_table, save_arrays, save_table
from fgray.retrieval.weights import Weights

KIND = "index"
WEIGHTS = "weights"


def write_shard(folder: Path, articles: pa.Table) -> None:
    articles = articles.select(["id", "text", "source", "date"])
    save_table(folder / "articles.arrow", articles)
    save_arrays(folder, invert(articles["text"])._asdict())


def load_articles(shards: Sequence[Path]) -> pa.Table:
    return pa.concat_tables(load_table(shard / "articles.arrow") for shard in shards)


def load_postings(shards: Sequence[Path]) -> list[Postings]:
    return [Postings(*load_arrays(shard, Postings._fields)) for shard in shards]


class Index:
    """Everything is mapped on opening and read on use. An append does not disturb an index that is open."""

    def __init__(self, folder: Folder) -> None:
        self.artefact = open_artefact(folder, KIND)
        root, manifest = self.artefact.folder, self.artefact.manifest
        self.encoder: str = manifest.pretrained["encoder"]
        shards = [root / name for name in manifest.results["shards"]]
        self.articles, self.postings = load_articles(shards), load_postings(shards)
        self.weights = Weights(*load_arrays(self.artefact.file(WEIGHTS), Weights._fields))
        self.segments = [Segment(root / name) for name in manifest.results["segments"]]

    def candidates(self, articles: Sequence[int]) -> list[Candidates]:
        """From a dense index."""
        places = (divmod(article, len(self.segments[0])) for article in articles)
        return [self.segments[segment][article] for segment, article in places]

    def matching(
        self, sources: Sequence[str], not_sources: Sequence[str], before: date | None, after: date | None
    ) -> np.ndarray | None:
        """Which articles pass the filters. None if there are no filters."""
        tests = []
        if sources or not_sources:
            names = pc.utf8_lower(self._column("source"))
            for chosen, wanted in ((sources, True), (not_sources, False)):
                if chosen:
                    lowered = pc.utf8_lower(pa.array(chosen))
                    if unknown := pa.array(chosen).filter(pc.invert(pc.is_in(lowered, pc.unique(names)))):
                        examples = ", ".join(pc.unique(self._column("source")).drop_null()[:5].to_pylist())
                        raise FgrayError(
                            f"The index has no source {unknown[0].as_py()!r}. Some that it has: {examples}."
                        )
                    tests.append(pc.equal(pc.is_in(names, lowered), wanted))
        if before:
            tests.append(pc.less(self._column("date"), before))
        if after:
            tests.append(pc.greater(self._column("date"), after))
        if not tests:
            return None
        return np.logical_and.reduce([test.fill_null(False).to_numpy() for test in tests])

    def _column(self, name: str) -> pa.ChunkedArray:
        column = self.articles[name]
        if column.null_count == len(column):
            raise FgrayError(f"The index has no {name}s to filter by. Build it with --{name}-column.")
        return column
