"""CSV, TSV and plain lines, as spreadsheets and people save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from fgray.core.errors import FgrayError
from fgray.corpus.columns import LISTED_FILE, MAX_CELL, known_columns
from fgray.corpus.formats import Row, text_lines
from fgray.corpus.locations import File
from fgray.corpus.options import ReadOptions

_HEADER_WITHIN = 30  # lines
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for a single column, whose commas are text


class _Header(NamedTuple):
    line: int  # from 0
    separator: str
    padded: bool  # with a space after each separator
    names: list[str]
    known: int


def _find_header(file: File, options: ReadOptions) -> _Header | None:
    """The line and separator that give the most known columns. Titles and notes may stand above it."""
    lines = [line[:10_000] for line in islice(text_lines(file, options), _HEADER_WITHIN)]
    choices = []
    for separator in _SEPARATORS:
        widest = 0
        for number, line in enumerate(lines):
            if not line.strip(_SEPARATORS + ' "\r\n'):
                continue
            names = [
                cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
            known = known_columns(names, options) + any(map(LISTED_FILE.fullmatch, names))
            width = sum(map(bool, names))
            if known == 1 and widest >= max(2, width):  # a row of data with a cell such as "article"
                known = 0
            widest = max(widest, width)
            used = separator if len(names) > 1 else _NO_SEPARATOR
            choices.append(_Header(number, used, f"{separator} " in line, names, known))
    return max(choices, key=lambda header: (header.known, -header.line, len(header.names)), default=None)


def csv_rows(file: File, options: ReadOptions) -> Iterator[Row]:
    csv.field_size_limit(max(MAX_CELL, csv.field_size_limit()))
    if not (header := _find_header(file, options)):
        return
    names = header.names[: max((n for n, name in enumerate(header.names, 1) if name), default=1)]
    if twice := [name for name in names if names.count(name) > 1 and known_columns([name], options)]:
        raise FgrayError(f"{file.name} has two columns named {twice[0]!r}. Rename one.")
    if not header.known:  # the missing column is the cause, whatever else is wrong below
        yield dict.fromkeys(names)
        return

    def reader(quoted: bool) -> Any:
        return csv.reader(
            islice(text_lines(file, options), header.line + 1, None),
            delimiter=header.separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=header.padded,
            strict=True,
        )

    # Many programs write TSV without quoting, and then a quotation mark is part of the text.
    rows = reader(quoted=header.separator not in ("\t", _NO_SEPARATOR) or _parses(reader(quoted=True)))
    lines_read = 0
    try:
        for cells in rows:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise csv.Error(f"{len(cells)} cells under a header of {len(names)}")
            repeats_header = len(names) > 1 and cells[: len(names)] == names
            if any(cell.strip() for cell in cells) and not repeats_header:
                yield dict(zip_longest(names, cells[: len(names)]))
            lines_read = rows.line_num
    except csv.Error as error:
        raise FgrayError(
            f"{file.name}, line {header.line + lines_read + 2}: {error}. "
            f'Put a cell that holds {header.separator!r} or " in double quotes, and double each " inside it.'
        ) from None


def _parses(rows: Iterable[list[str]]) -> bool:
    try:
        return all(True for _ in rows)
    except csv.Error:
        return False


def line_rows(file: File, options: ReadOptions) -> Iterator[Row]:
    """A text to a line. Lines under a header, such as a piped CSV file, are read as that table."""
    header = None if options.txt_rows == "lines" else _find_header(file, options)
    if header and _is_not_prose(header):
        return csv_rows(file, options)
    return ({"text": line.rstrip("\r\n")} for line in text_lines(file, options) if line.strip())


def _is_not_prose(header: _Header) -> bool:
    if header.known > 1:
        return all(re.fullmatch(r"\S*( \S+)?(?<![.!?])", name) for name in header.names)
    return header.known == 1 and header.line == 0 and all(re.fullmatch(r"\w*", name) for name in header.names)
