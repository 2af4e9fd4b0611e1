"""Results to .jsonl, .parquet and .csv files."""

import csv
import os
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import pyarrow as pa
from pydantic import BaseModel
from pydantic_core import to_json

from fgray.core.artefact import replacing
from fgray.core.errors import FgrayError
from fgray.core.mirror import Mirrored, discard, keep, local_path

Row = dict[str, Any]

_SCALARS = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_FORMULA = ("=", "+", "-", "@", "\t", "\r")


@cache
def schema_of(record: type[BaseModel]) -> pa.Schema:
    return pa.schema({name: _arrow_type(field.annotation) for name, field in record.model_fields.items()})


def _arrow_type(annotation: Any) -> pa.DataType:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        (present,) = set(arguments) - {NoneType}
        return _arrow_type(present)
    if origin is Literal:
        return _SCALARS[type(arguments[0])]
    if origin is list:
        return pa.list_(_arrow_type(arguments[0]))
    if origin is dict:
        return pa.map_(*map(_arrow_type, arguments))
    return pa.struct(schema_of(annotation)) if issubclass(annotation, BaseModel) else _SCALARS[annotation]


def tables(rows: Iterable[Row], schema: pa.Schema) -> Iterator[pa.Table]:
    rows = iter(rows)
    while chunk := list(islice(rows, 5000)):
        yield pa.Table.from_pylist(chunk, schema)


def check_output(out: str | os.PathLike[str], inputs: Iterable[str] = ()) -> Path:
    """The absolute path of a result file that can be written. Call it before the work."""
    path = local_path(out)
    if path.suffix.lower() not in _WRITERS or path.is_dir():
        raise FgrayError(f"Cannot write results to {out}. Name a .jsonl, .parquet or .csv file.")
    if any(_same(path, name) for name in inputs):
        raise FgrayError(f"{out} is also the input. Choose another file for the results.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(prefix=".", dir=path.parent) as trial:
            keep(path.parent / trial.name)
        discard(path.parent / trial.name)
    except OSError as error:
        raise FgrayError(f"Cannot write to {out}: {error.strerror}. Choose another place.") from None
    return path


def _same(path: Path, input: str) -> bool:
    if isinstance(path, Mirrored):
        return path.key == input
    return path.exists() and Path(input).exists() and path.samefile(input)


def write_rows(rows: Iterable[Row], schema: pa.Schema, out: Path) -> None:
    """Stream rows to a file, which appears whole or not at all."""
    path = check_output(out)
    try:
        with replacing(path) as scratch:
            _WRITERS[path.suffix.lower()](rows, schema, scratch)
    except OSError as error:
        raise FgrayError(f"Cannot write to {out}: {error.strerror or error}. Choose another place.") from None


def _jsonl(rows: Iterable[Row], schema: pa.Schema, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(to_json(row) + b"\n" for row in rows)


def _parquet(rows: Iterable[Row], schema: pa.Schema, path: Path) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for table in tables(rows, schema):
            writer.write_table(table)


def _csv(rows: Iterable[Row], schema: pa.Schema, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(schema.names)
        writer.writerows([_cell(row[name]) for name in schema.names] for row in rows)


def _cell(value: Any) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Other values are JSON."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" \n").startswith(_FORMULA) else value
    return "" if value is None else to_json(value).decode()


_WRITERS = {".jsonl": _jsonl, ".parquet": _parquet, ".csv": _csv}
