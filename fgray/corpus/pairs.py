"""The (claim, article) pairs that the generator learns from."""

import pyarrow as pa

from fgray.corpus.cleaning import first_sentence
from fgray.corpus.splits import split_by_content


def training_pairs(table: pa.Table) -> pa.Table:
    """Give each row of cleaned articles a claim. No row is dropped.

    A row without a claim or title takes its first sentence, which leaves the text. That may leave "".
    """
    if not table["claim"].null_count:
        return table
    rows = zip(table["claim"].to_pylist(), table["text"].to_pylist(), strict=True)
    pairs = [(claim, text) if claim else first_sentence(text or "") for claim, text in rows]
    table = with_column(table, "claim", pa.array([claim for claim, _ in pairs], pa.string()))
    return with_column(table, "text", pa.array([text for _, text in pairs], pa.string()))


def content_splits(articles: pa.ChunkedArray) -> pa.Array:
    return pa.array([split_by_content(text or "") for text in articles.to_pylist()], pa.string())


def with_column(table: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, values)
