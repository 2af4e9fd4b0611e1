"""The dense part of an index: the stored sentences and vectors of consecutive articles.

Segments are cut by article number, so they are the same however the corpus was sharded or appended to.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from fgray.core.storage import load_arrays, load_table, save_arrays, save_table
from fgray.retrieval.encoder import Encoder
from fgray.retrieval.facts import Candidates, embed_articles


class Segment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sentences = load_table(folder / "sentences.arrow")["text"]
        # Article i has the rows starts[i]:starts[i + 1].
        self.starts, self.vectors = load_arrays(folder, ["starts", "vectors"])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, article: int) -> Candidates:
        start, end = self.starts[article : article + 2].tolist()
        return Candidates(self.sentences[start:end], self.vectors[start:end])


def write_segment(folder: Path, articles: Sequence[str], encoder: Encoder) -> None:
    sentences, vectors = embed_articles(articles, encoder)
    save_table(folder / "sentences.arrow", pa.table({"text": sentences.values}))
    save_arrays(folder, {"starts": sentences.offsets.to_numpy(), "vectors": vectors})


def join_segments(folder: Path, parts: Sequence[Path]) -> None:
    """One segment from consecutive smaller ones."""
    segments = [Segment(part) for part in parts]
    sentences = pa.concat_arrays([chunk for segment in segments for chunk in segment.sentences.chunks])
    starts = np.cumsum(np.concatenate([[0], *(np.diff(segment.starts) for segment in segments)]))
    save_table(folder / "sentences.arrow", pa.table({"text": sentences}))
    save_arrays(folder, {"starts": starts, "vectors": np.concatenate([s.vectors for s in segments])})
