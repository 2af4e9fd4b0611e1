"""An index folder: what lies where, and how it is opened."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from fgray.core.artefact import Folder, open_artefact
from fgray.core.errors import FgrayError
from fgray.core.storage import load_arrays, load_table, save_arrays, save_table
from fgray.retrieval.facts import Candidates
from fgray.retrieval.postings import Postings, invert
from fgray.retrieval.segment import Segment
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
        counts = {len(self.articles), len(self.weights.ranks), sum(len(p.lengths) for p in self.postings)}
        if len(counts | {sum(map(len, self.segments)) or len(self.articles)}) > 1:  # the kernels trust them
            raise FgrayError(f"{folder} is damaged: it has files of another index. Build it again.")

    def candidates(self, articles: Sequence[int]) -> list[Candidates]:
        """From a dense index."""
        places = (divmod(article, len(self.segments[0])) for article in articles)
        return [self.segments[segment][article] for segment, article in places]
