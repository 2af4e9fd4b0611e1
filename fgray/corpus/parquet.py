"""Cutting a Parquet file into pieces, from its footer."""

import hashlib
from collections.abc import Iterator
from typing import IO, Any, cast

import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_64

from fgray.core.artefact import fingerprint
from fgray.corpus.columns import fields, find_columns
from fgray.corpus.locations import File
from fgray.corpus.options import ReadOptions, Role
from fgray.corpus.stores import PIECE_BYTES, PIECE_ROWS, RowGroups, Spool, Store, bounded

_SLACK = 1.5  # a row group up to this many pieces large is still read in place


def parquet_stores(file: File, role: Role, options: ReadOptions, spool: Spool) -> Iterator[Store]:
    with file.open() as stream:
        parquet = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        if not parquet.metadata.num_rows:
            return
        columns = find_columns(parquet.schema_arrow.names, role, options, file.name)
        groups = [parquet.metadata.row_group(group) for group in range(parquet.num_row_groups)]
        shares = [max(group.num_rows / PIECE_ROWS, group.total_byte_size / PIECE_BYTES) for group in groups]
        digest = _digest(file, stream, parquet.metadata)
        for run in _runs(shares):
            rows = sum(groups[group].num_rows for group in run)
            if shares[run.start] > _SLACK:  # Parquet cannot be entered in the middle of a row group
                size = max(1, int(rows / shares[run.start]))
                for batch in parquet.iter_batches(size, run, sorted(set(columns.values()))):
                    table = fields(pa.table(batch), columns, file.name)
                    yield from map(spool.keep, bounded(table))
            elif rows:
                yield RowGroups(file, run, columns, rows, fingerprint(digest, run.start, run.stop))


def _runs(shares: list[float]) -> Iterator[range]:
    """Neighbouring row groups that fill a piece together."""
    start, filled = 0, 0.0
    for group, share in enumerate(shares):
        if group > start and filled + share > 1.001:
            yield range(start, group)
            start, filled = group, 0.0
        filled += share
    yield range(start, len(shares))


def _digest(file: File, stream: IO[bytes], metadata: pq.FileMetaData) -> str:
    """Of a local file's bytes. A remote file is known by its footer, which sizes every column chunk."""
    if file.filesystem is None:
        stream.seek(0)
        return hashlib.file_digest(cast(Any, stream), cast(Any, xxh3_64)).hexdigest()
    stream.seek(-metadata.serialized_size - 8, 2)
    return xxh3_64(stream.read()).hexdigest()
