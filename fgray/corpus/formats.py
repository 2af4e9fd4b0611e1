"""The formats that can only be read from their start. Each reader yields rows as dicts."""

import io
import json
import re
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice, zip_longest
from pathlib import PurePosixPath
from typing import IO, Any

from fgray.core.errors import FgrayError
from fgray.corpus.columns import MAX_CELL, known_columns
from fgray.corpus.locations import File, format_of, is_data
from fgray.corpus.options import ReadOptions

Row = dict[str, Any]

MAX_JSON = 256 * 2**20  # characters in one JSON document, which is parsed whole
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_HOST = re.compile(r"(?:.*?web\.archive\.org/web/\w+/)?(?:https?:/+)?(?:www\.)?([^/:?]*)")


@contextmanager
def _decoded(stream: IO[bytes], name: str, encoding: str) -> Iterator[IO[str]]:
    try:
        yield io.TextIOWrapper(stream, encoding, newline="")
    except UnicodeError:
        raise FgrayError(
            f"{name} is not {encoding} text. Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from None


def text_lines(file: File, options: ReadOptions, limit: int = MAX_CELL) -> Iterator[str]:
    with file.open() as stream, _decoded(stream, file.name, options.encoding) as text:
        for number, line in enumerate(iter(lambda: text.readline(limit + 1), ""), 1):
            if len(line) > limit:
                raise FgrayError(
                    f"{file.name}, line {number} is over {limit >> 20} MB. Write a row to a line."
                )
            if number == 1 and "\0" in line[:4]:  # UTF-16 without a mark passes for UTF-8
                raise UnicodeError
            yield line.removeprefix("\ufeff")


def _whole(stream: IO[bytes], name: str, options: ReadOptions) -> str:
    with _decoded(stream, name, options.encoding) as text:
        content = text.read(MAX_CELL + 1)
    if len(content) > MAX_CELL:
        raise FgrayError(f"{name} is over {MAX_CELL >> 20} MB, too large for one row. Split or remove it.")
    return content.removeprefix("\ufeff")


def _parse(text: str, name: str, first_line: int = 1) -> Any:
    try:
        return _JSON.decode(text.rstrip())
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise FgrayError(f"{name}, line {line} is not valid JSON: {error.msg}. Mend or remove it.") from None
    except RecursionError:
        raise FgrayError(f"{name}, line {first_line} is nested too deeply. Mend or remove it.") from None


def json_rows(file: File, options: ReadOptions, within: str | None = None) -> Iterator[Row]:
    """JSON Lines, or one JSON document, whose rows may be under the key `within`. Either has either suffix."""
    lines = (
        (number, line) for number, line in enumerate(text_lines(file, options, MAX_JSON), 1) if line.strip()
    )
    start = list(islice(lines, 2))
    first = start[0][1].strip() if start else ""
    if len(start) == 2 and not first.startswith("[") and not first.endswith(("{", "[", ",")):
        values: Iterable[Any] = (_parse(line, file.name, number) for number, line in chain(start, lines))
    elif start:
        document = io.StringIO()
        for line in text_lines(file, options, MAX_JSON):
            if document.write(line) and document.tell() > MAX_JSON:
                raise FgrayError(f"{file.name} is one JSON value over {MAX_JSON >> 20} MB. Use JSON Lines.")
        whole = _parse(document.getvalue(), file.name)
        values = _rows_within(whole.get(within, whole) if isinstance(whole, dict) else whole, options)
    else:
        return
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict | str):
            raise FgrayError(f"{file.name}, row {number} is not a JSON object. Write each row as one.")
        yield value if isinstance(value, dict) else {"text": value}


def _rows_within(document: Any, options: ReadOptions) -> list[Any]:
    """The rows of a list, an object of columns (as pandas writes), one bare row, or an object's one list."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if known_columns(document, options) and all(isinstance(value, dict) for value in values):
        return [{name: column.get(key) for name, column in document.items()} for key in values[0]]
    texts = {name for name, value in document.items() if isinstance(value, str)}
    if known_columns(texts, options, ["text", "claim"]):
        return [document]
    if known_columns(document, options) > 1 and all(isinstance(value, list) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip_longest(*values)]
    lists = [value for value in values if isinstance(value, list)]
    return lists[0] if len(lists) == 1 else [document]


def aligned_rows(articles: File, claims: File, options: ReadOptions) -> Iterator[Row]:
    pairs = zip_longest(text_lines(articles, options), text_lines(claims, options))
    for number, (text, claim) in enumerate(pairs, 1):
        if not (text or "").strip() and not (claim or "").strip():
            continue
        if text is None or claim is None:
            short, long = (articles, claims) if text is None else (claims, articles)
            raise FgrayError(f"{short.name} ends before line {number} of {long.name}. Align their lines.")
        yield {"text": text.rstrip("\r\n"), "claim": claim}


def document_rows(files: Iterable[File], options: ReadOptions) -> Iterator[Row]:
    """Files that each hold one article."""
    for file in files:
        with file.open() as stream:
            yield _document(file.path, file.below, _whole(stream, file.name, options), file.name)


def archive_rows(file: File, options: ReadOptions) -> Iterator[Row]:
    """The one-article files in a tar archive, in its order. Nothing is unpacked to disk."""
    with file.open() as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            path = member.name.removeprefix("./")
            if member.isfile() and is_data(path) and format_of(path) in ("story", "fakenewsnet", "txt"):
                name, content = f"{path} in {file.name}", archive.extractfile(member)
                assert content is not None
                yield _document(path, path, _whole(content, name, options), name)
            elif member.isfile() and is_data(path):
                raise FgrayError(f"{file.name} holds {path}, which is not one article. Unpack the archive.")


def _document(path: str, below: str, content: str, name: str) -> Row:
    if format_of(path) == "story":
        text, *highlights = content.split("@highlight")
        # A paragraph may be wrapped over several lines, and a blank line ends it.
        paragraphs = (" ".join(part.split()) for part in re.split(r"\n\r?\n|\r\r(?!\n)", text))
        return {
            "id": PurePosixPath(path).name.partition(".story")[0],
            "text": "\n".join(filter(None, paragraphs)),
            "highlights": [" ".join(highlight.split()) for highlight in highlights],
        }
    if format_of(path) == "fakenewsnet":
        page = _parse(content.strip() or "{}", name)
        if not isinstance(page, dict):
            raise FgrayError(f"{name} is not a JSON object. Mend or remove it.")
        host = _HOST.match(str(page.get("url") or page.get("source") or ""))
        return {
            "id": PurePosixPath(path).parent.name,
            **{key: page.get(key) for key in ("text", "title", "publish_date")},
            "source": host and host[1].lower(),
        }
    return {"id": re.sub(r"(?i)\.txt(\.gz)?$", "", below) or None, "text": content}
