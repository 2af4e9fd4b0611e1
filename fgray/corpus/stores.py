"""Where a piece's rows lie until it is read. Each store loads a table with the schema `columns.FIELDS`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
from xxhash import xxh3_64

from fgray.core.errors import FgrayError
from fgray.core.mirror import Mirrored, keep, stored_bytes
from fgray.corpus.columns import FIELDS, fields
from fgray.corpus.locations import File

PIECE_ROWS = 10_000
PIECE_BYTES = 48 * 2**20


@dataclass(frozen=True)
class Spooled:
    """Rows in Arrow's stream format: the bytes themselves when they are few, else a scratch file."""

    data: bytes | Path = field(repr=False)
    rows: int
    digest: str

    def load(self) -> pa.Table:
        if isinstance(self.data, bytes):
            return pa.ipc.open_stream(self.data).read_all()
        if isinstance(self.data, Mirrored) and not self.data.exists():
            return pa.ipc.open_stream(stored_bytes(self.data)).read_all()
        _must_see(
            self.data, "Give --out on shared storage, or set TMPDIR to a folder that every node mounts."
        )
        return pa.ipc.open_stream(pa.memory_map(str(self.data))).read_all()


@dataclass(frozen=True)
class RowGroups:
    """Row groups of a Parquet file, read in place."""

    file: File
    groups: range
    columns: dict[str, str]
    rows: int
    digest: str

    def load(self, only: str | None = None) -> pa.Table:
        import pyarrow.parquet as pq

        if self.file.filesystem is None:
            _must_see(Path(self.file.path), "Put the input where every node has it at that path.")
        columns = {only: self.columns[only]} if only else self.columns
        with self.file.open() as stream:
            table = pq.ParquetFile(stream).read_row_groups(
                self.groups, sorted(set(columns.values())), use_threads=False
            )
        return fields(table, columns, self.file.name)


Store = Spooled | RowGroups


def _must_see(path: Path, mend: str) -> None:
    if not path.exists():
        raise FgrayError(f"{path} is gone, or a worker cannot see it. {mend}")


@dataclass
class Spool:
    """Keeps tables that have been streamed, in memory until they outgrow a small allowance."""

    folder: Path
    allowance: int = 2 * 2**20

    def keep(self, table: pa.Table) -> Spooled:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, FIELDS) as writer:
            writer.write_table(table)
        data = sink.getvalue()
        digest = xxh3_64(data).hexdigest()
        self.allowance -= data.size
        if self.allowance >= 0:
            return Spooled(data.to_pybytes(), len(table), digest)
        path = self.folder / f"{digest}.arrow"
        try:
            path.write_bytes(data)
        except OSError as error:
            raise FgrayError(f"Cannot write {path}: {error.strerror}. Set TMPDIR to a larger disk.") from None
        keep(path)
        return Spooled(path, len(table), digest)


def bounded(table: pa.Table) -> Iterator[pa.Table]:
    """Compact copies of a table's rows, each within a piece's bounds, whatever its chunks were."""
    start = 0
    while start < len(table):
        part = table.slice(start, PIECE_ROWS)
        while part.nbytes > PIECE_BYTES and len(part) > 1:
            part = part.slice(0, len(part) * 3 // 4)
        start += len(part)
        yield pa.table([pa.concat_arrays(column.chunks) for column in part.columns], schema=part.schema)
