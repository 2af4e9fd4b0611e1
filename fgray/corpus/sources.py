"""Sorting an input into sources: runs of rows that share a name, a split and their columns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

import pyarrow as pa

from fgray.core.errors import FgrayError
from fgray.core.progress import log
from fgray.corpus import checkthat, delimited, formats
from fgray.corpus.columns import fields, find_columns, strings
from fgray.corpus.locations import READABLE, File, find_files
from fgray.corpus.options import ReadOptions, Role
from fgray.corpus.splits import split_of_file
from fgray.corpus.stores import PIECE_BYTES, PIECE_ROWS, Spool, Store, bounded

_PAIRED = re.compile(r"\.(src|source|tgt|target)(\.tagged)?(\.gz)?$", re.I)


@dataclass(frozen=True)
class Source:
    name: str
    split: str | None
    stores: Iterable[Store]


@dataclass(frozen=True)
class Sources:
    role: Role
    options: ReadOptions
    spool: Spool
    paths: set[str] = field(default_factory=set)  # of the files found so far

    def of_table(self, table: pa.Table) -> Source:
        name = "The table"
        columns = find_columns(table.column_names, self.role, self.options, name)
        parts = bounded(table.select(sorted(set(columns.values()))))
        return Source(name, None, (self.spool.keep(fields(part, columns, name)) for part in parts))

    def of_texts(self, texts: Iterable[str]) -> Source:
        plain = replace(self, options=ReadOptions())
        return plain._streamed("The list of texts", None, ({"text": text} for text in texts))

    def of_locations(self, locations: Iterable[str]) -> Iterator[Source]:
        found = [(where, file) for where in locations for file in find_files(where, self.spool.folder)]
        files = {file.path: file for _, file in found}
        self.paths.update(files)
        if any(file.format == "json" and file.in_folder for file in files.values()):
            # The JSON files in the folder of a table that lists them are read through that table.
            listing = {where for where, file in found if checkthat.lists_files(file, self.options)}
            found = [(where, file) for where, file in found if where not in listing or file.format != "json"]
        txt_is_article = self._txt_is_article([file for file in files.values() if file.format == "txt"])
        single = {"story", "fakenewsnet", "txt" if txt_is_article else "story"}

        def group(entry: tuple[str, File]) -> tuple[str, str | None] | None:
            """Neighbouring one-article files are one source. Their own names never give a split."""
            where, file = entry
            if file.format not in single:
                return None
            name = where if file.in_folder or len(files) == 1 else f"The {file.format} files"
            return name, split_of_file(file.below.rpartition("/")[0] + "/")

        for key, entries in groupby(found, group):
            run = [file for _, file in entries]
            if key:
                yield self._streamed(*key, formats.document_rows(run, self.options))
            else:
                yield from filter(None, (self._of_file(file, files) for file in run))

    def _txt_is_article(self, files: list[File]) -> bool:
        if self.options.txt_rows or self.role == "claims" or not files:
            return self.options.txt_rows == "files"
        whole = (len(files) > 1 or files[0].in_folder) and not all(file.split for file in files)
        row, other = (".txt file", "lines") if whole else ("line", "files")
        log.info(f"Reading each {row} as one text. --txt-rows {other} does otherwise.")
        return whole

    def _of_file(self, file: File, files: dict[str, File]) -> Source | None:
        if file.format == "parquet":
            from fgray.corpus.parquet import parquet_stores

            return Source(file.name, file.split, parquet_stores(file, self.role, self.options, self.spool))
        if file.format == "tgt" and _partner(file, files, ".src", ".source"):
            return None
        if file.format == "src" and (claims := _partner(file, files, ".tgt", ".tgt.tagged", ".target")):
            return self._streamed(file.name, file.split, formats.aligned_rows(file, claims, self.options))
        if checkthat.lists_files(file, self.options):
            return self._streamed(file.name, file.split, checkthat.listed_rows(file, self.options))
        readers = {"json": formats.json_rows, "csv": delimited.csv_rows, "tar": formats.archive_rows}
        readers |= dict.fromkeys(["txt", "src", "tgt"], delimited.line_rows)
        if file.format not in readers:
            raise FgrayError(f"{file.name} has no suffix that fgray knows. It reads {READABLE} files.")
        return self._streamed(file.name, file.split, readers[file.format](file, self.options))

    def _streamed(self, name: str, split: str | None, rows: Iterable[formats.Row]) -> Source:
        def stores() -> Iterator[Store]:
            names: dict[str, None] = {}  # a JSON row may leave out its nulls
            for chunk in _chunks(rows):
                if (new := {key: None for row in chunk for key in row if key not in names}) or not names:
                    names |= new
                    columns = find_columns(list(names), self.role, self.options, name)
                read = {key: strings([row.get(key) for row in chunk], key, name) for key in columns.values()}
                yield self.spool.keep(fields(pa.table(read), columns, name))

        return Source(name, split, stores())


def _partner(file: File, files: dict[str, File], *suffixes: str) -> File | None:
    """The other half of a line-aligned pair. A .src finds its .tgt even if that was not named."""
    for suffix in (ending + zipped for ending in suffixes for zipped in ("", ".gz")):
        other = replace(file, name=_PAIRED.sub(suffix, file.name), path=_PAIRED.sub(suffix, file.path))
        if other.path in files or (file.format == "src" and other.exists()):
            return other
    return None


def _chunks(rows: Iterable[formats.Row]) -> Iterator[list[formats.Row]]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += sum(len(value if isinstance(value, str) else repr(value)) for value in row.values())
        if len(chunk) == PIECE_ROWS or size >= PIECE_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
