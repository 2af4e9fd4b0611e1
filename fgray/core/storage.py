"""Folders of arrays and tables, written whole and read memory-mapped."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from fgray.core.errors import FgrayError
from fgray.core.mirror import Mirrored, children, keep, stored_files

_WHOLE = ".whole"  # an object store cannot rename a folder, so this file is put there last


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` if the block succeeds."""
    if isinstance(folder, Mirrored):
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
    if not folder.parent.is_dir():
        raise FgrayError(
            f"A worker cannot see {folder.parent}. Put the index on storage that all nodes share."
        )
    scratch = folder.with_name(f".{os.urandom(4).hex()}.{folder.name}")
    scratch.mkdir()
    try:
        yield scratch
        if not folder.exists():  # Ray may have run the same unit twice
            scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    if isinstance(folder, Mirrored):
        keep(folder)
        (folder / _WHOLE).touch()
        keep(folder / _WHOLE)


def published(parent: Path) -> set[Path]:
    """The folders in `parent` that `publishing` has finished."""
    if isinstance(parent, Mirrored):
        return {file.parent for file in stored_files(parent) if file.name == _WHOLE}
    return children(parent)


def save_arrays(folder: Path, arrays: Mapping[str, np.ndarray]) -> None:
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def load_arrays(folder: Path, names: Iterable[str]) -> list[np.ndarray]:
    with intact(folder):
        return [_map_array(folder / f"{name}.npy") for name in names]


def _map_array(path: Path) -> np.ndarray:
    """NumPy's own mapping keeps a file open, and a large index has more files than a process may open."""
    with pa.memory_map(str(path)) as file:
        np.lib.format.read_magic(file)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        return np.frombuffer(file.read_buffer(), dtype).reshape(shape, order="F" if fortran else "C")


def save_table(path: Path, table: pa.Table) -> None:
    with pa.ipc.new_file(str(path), table.schema) as writer:
        writer.write_table(table)


def load_table(path: Path) -> pa.Table:
    with intact(path), pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


@contextmanager
def intact(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, ValueError, EOFError, RuntimeError) as error:
        raise FgrayError(
            f"{path} is missing or damaged. Copy the whole folder, or build it again."
        ) from error
