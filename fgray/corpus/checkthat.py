"""CheckThat! 2023's layout: a table with a row for each source, which names the JSON file of its articles."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from fgray.core.errors import FgrayError
from fgray.corpus.columns import LISTED_FILE, known_columns
from fgray.corpus.delimited import csv_rows
from fgray.corpus.formats import Row, json_rows
from fgray.corpus.locations import File
from fgray.corpus.options import ReadOptions


def lists_files(file: File, options: ReadOptions) -> bool:
    return file.format == "csv" and any(_column(row) for row in islice(csv_rows(file, options), 1))


def listed_rows(table: File, options: ReadOptions) -> Iterator[Row]:
    """A row for each article, with its source's cells. Without a source column, the file's name is the source."""
    for row in csv_rows(table, options):
        file = _beside(table, row[_column(row)] or "")
        if not known_columns(row, options, ["source"]):
            row["source"] = file.path.rpartition("/")[2].removesuffix(".json")
        for article in list(json_rows(file, options, within="articles")) or [{}]:
            yield row | {"title": article.get("title"), "content": article.get("content")}


def _column(names: Iterable[str]) -> str:
    return next((name for name in names if LISTED_FILE.fullmatch(name)), "")


def _beside(table: File, written: str) -> File:
    """The path may start from any folder above the table, and never leads out of the table's own."""
    parts = [part for part in re.split(r"[/\\]", written.strip()) if part not in ("", ".", "..")]
    for first in range(len(parts)):
        below = "/".join(parts[first:])
        file = replace(table, name=below, path=f"{table.path.rpartition('/')[0]}/{below}")
        if file.exists():
            return file
    raise FgrayError(
        f"{table.name} lists {written[:200]!r}, which is not in or below its folder. Put it there."
    )
