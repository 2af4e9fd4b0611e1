"""A bounded run of rows that any worker can read and clean by itself."""

from collections import Counter
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fgray.core.artefact import fingerprint
from fgray.core.errors import FgrayError
from fgray.corpus.cleaning import clean_articles, clean_claim
from fgray.corpus.columns import MAX_CELL, TAGS
from fgray.corpus.dates import parse_dates
from fgray.corpus.options import ReadOptions, Role
from fgray.corpus.pairs import content_splits, training_pairs
from fgray.corpus.splits import SPLITS, split_name
from fgray.corpus.stores import Store

_TEXT = pa.string()
SCHEMA = pa.schema(
    {"id": _TEXT, "text": _TEXT, "claim": _TEXT, "source": _TEXT, "date": pa.date32(), "split": _TEXT}
    | dict.fromkeys([*TAGS, "evidence"], _TEXT)
)
REJECTED = pa.schema({"file": _TEXT, "row": pa.int64(), "id": _TEXT, "reason": _TEXT})


class Rows(NamedTuple):
    table: pa.Table  # SCHEMA
    rejected: pa.Table  # REJECTED; `row` counts from 1 within the file


@dataclass(frozen=True)
class Piece:
    store: Store
    role: Role
    options: ReadOptions
    file: str
    file_row: int  # of the first row, within its file
    first_row: int  # of the first row, across the whole input
    file_split: str | None
    split_rows: Counter[str | None]
    by_hash: bool = False
    only: str | None = None  # the one split to keep

    @property
    def rows(self) -> int:
        """Before rejection. Under hash splits, which only reading reveals, it counts every split's rows."""
        return self.split_rows[self.only] if self.only and not self.by_hash else self.store.rows

    @property
    def splits(self) -> set[str]:
        return {self.only} if self.only else set(SPLITS if self.by_hash else filter(None, self.split_rows))

    @property
    def fingerprint(self) -> str:
        settings = self.role, astuple(self.options), self.file_split, self.by_hash, self.only
        return fingerprint(self.store.digest, self.first_row, settings)

    def read(self) -> Rows:
        raw = self.store.load()
        self._refuse_huge_cells(raw)
        as_written = self.role in ("texts", "labelled", "checked")
        articles = None if as_written and not self.by_hash else clean_articles(raw["text"])
        dates = parse_dates(
            raw["date"].to_pylist(),
            self.options.date_order,
            self.file,
            self.file_row,
            strict=self.role == "articles",
        )
        ids = enumerate(raw["id"].to_pylist(), self.first_row)
        columns = {
            "id": [written if written and written.strip() else str(row) for row, written in ids],
            "text": raw["text"].fill_null("") if as_written else articles,
            "claim": self._claims(raw),
            "source": _trimmed(raw["source"]),
            "date": dates,
            "split": content_splits(articles) if self.by_hash else row_splits(raw, self.file_split),
            **{name: _trimmed(raw[name]) for name in [*TAGS, "evidence"]},
        }
        table = pa.table(columns, schema=SCHEMA)
        wanted = np.full(len(table), True)
        if self.only:
            wanted = np.array([split == self.only for split in table["split"].to_pylist()])
        empty = np.full(len(table), False)
        if self.role == "articles":
            empty = _blank(table["text"])
        elif self.role == "claims":
            table = training_pairs(table)
            absent = pa.array(_blank(table["text"]))
            table = table.set_column(1, "text", pc.if_else(absent, None, table["text"]))
        # An empty article has no content to hash, so it is reported whichever split is read.
        rejected = self._rejected(raw, table, np.flatnonzero(empty & (wanted | self.by_hash)).tolist())
        kept = wanted & ~empty
        return Rows(table if kept.all() else table.filter(kept), rejected)

    def _claims(self, raw: pa.Table) -> list[str | None]:
        pairs = zip(raw["claim"].to_pylist(), raw["title"].to_pylist(), strict=True)
        return [
            (claim and clean_claim(claim)) or (title and clean_claim(title)) or None for claim, title in pairs
        ]

    def _rejected(self, raw: pa.Table, table: pa.Table, rows: list[int]) -> pa.Table:
        written = [(raw["text"][row].as_py() or "").strip() for row in rows]
        columns = {
            "file": [self.file] * len(rows),
            "row": [self.file_row + row + 1 for row in rows],
            "id": [table["id"][row].as_py() for row in rows],
            "reason": ["only a dateline or markup" if text else "empty" for text in written],
        }
        return pa.table(columns, schema=REJECTED)

    def _refuse_huge_cells(self, raw: pa.Table) -> None:
        for column in raw.columns:
            if column.nbytes > MAX_CELL and pc.max(sizes := pc.binary_length(column)).as_py() > MAX_CELL:
                row = self.file_row + pc.index(sizes, pc.max(sizes)).as_py() + 1
                raise FgrayError(f"{self.file}, row {row} is over {MAX_CELL >> 20} MB. Split or remove it.")


def row_splits(raw: pa.Table, file_split: str | None) -> list[str | None]:
    return [(split and split_name(split)) or file_split for split in raw["split"].to_pylist()]


def _trimmed(values: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if values.null_count == len(values):
        return values
    return pa.array([(value or "").strip() or None for value in values.to_pylist()], pa.string())


def _blank(texts: pa.ChunkedArray) -> np.ndarray:
    blank = pc.or_(pc.utf8_is_space(texts), pc.equal(pc.binary_length(texts), 0))
    return np.array(blank.to_pylist(), bool)
