"""A batch's results, and the finished units that let a killed batch go on."""

import json
import shutil
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, overload

import pyarrow as pa
from pydantic import BaseModel

from fgray.core.artefact import only_writer
from fgray.core.errors import needing_room
from fgray.core.mirror import discard, fetch
from fgray.corpus.writer import Row, schema_of, tables

R = TypeVar("R", bound=BaseModel)


def json_lines(records: Iterable[BaseModel]) -> bytes:
    return "".join(f"{record.model_dump_json()}\n" for record in records).encode()


class Results(Sequence[R]):
    """Records in input order. Beyond a few megabytes they lie in a temporary file, not in memory."""

    def __init__(self, record: type[R], parts: Iterable[bytes] = ()) -> None:
        """Each part is the `json_lines` of some records."""
        self.record = record
        self._file = tempfile.SpooledTemporaryFile(8 * 2**20)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts = array("q", [0])
        for part in parts:
            for line in part.splitlines(keepends=True):
                self._starts.append(self._starts[-1] + self._file.write(line))

    def __len__(self) -> int:
        return len(self._starts) - 1

    @overload
    def __getitem__(self, index: int) -> R: ...
    @overload
    def __getitem__(self, index: slice) -> list[R]: ...
    def __getitem__(self, index: int | slice) -> R | list[R]:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        return self.record.model_validate_json(self._line(range(len(self))[index]))

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.record.__name__} results>"

    def lines(self) -> Iterator[bytes]:
        """As JSON Lines."""
        return map(self._line, range(len(self)))

    def rows(self) -> Iterator[Row]:
        return map(json.loads, self.lines())

    def table(self) -> pa.Table:
        schema = schema_of(self.record)
        return pa.concat_tables([schema.empty_table(), *tables(self.rows(), schema)])

    def _line(self, row: int) -> bytes:
        self._file.seek(self._starts[row])
        return self._file.read(self._starts[row + 1] - self._starts[row])


@contextmanager
def unit_folder(out: Path | None, work: str) -> Iterator[Path]:
    """A folder for finished units. Beside `out` it outlives a failure, for the same `work` to find."""
    if out is None:
        with tempfile.TemporaryDirectory(prefix="fgray-units-") as temporary, needing_room("the results"):
            yield Path(temporary)
        return
    home = out.with_name(f".{out.name}.partial")
    home.mkdir(exist_ok=True)
    with only_writer(home, out), needing_room(out):
        (home / work).mkdir(exist_ok=True)
        fetch(home / work)
        try:
            yield home / work
        except BaseException:
            if not any(home.glob("*/*")):
                shutil.rmtree(home)
            raise
        discard(home)
