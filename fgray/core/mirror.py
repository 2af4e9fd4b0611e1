"""Folders and files in an object store, worked on through a copy on each node.

Memory-mapping needs real files, so a URI stands for a path in the node's cache. `fetch` and `keep` carry files
between the two. Every function takes an ordinary path as well, where the disk itself is the store.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PosixPath
from typing import Any

from filelock import FileLock
from xxhash import xxh3_64_hexdigest

from fgray.core.errors import FgrayError

Folder = str | os.PathLike[str]
Stamp = tuple[int, int]  # a file's size, and its time in whole seconds as nanoseconds

_SCHEMES = ("s3", "gs")
_TRANSFERS = 8  # at once


class Mirrored(PosixPath):
    """A path in this node's cache. Sent to another node, it becomes the same path in that node's."""

    @property
    def uri(self) -> str:
        return self.relative_to(_cache()).as_posix().replace("/", "://", 1)

    @property
    def key(self) -> str:
        return self.uri.partition("://")[2]

    @property
    def store(self) -> Any:
        """pyarrow's file system."""
        return _store("/".join(self.uri.split("/")[:3]), os.environ.get("AWS_ENDPOINT_URL"))

    def __reduce__(self) -> tuple[Any, ...]:
        return local_path, (self.uri,)

    def __format__(self, spec: str) -> str:
        """Messages name the URI. `str` gives the path in the cache."""
        return format(self.uri, spec)


def local_path(place: Folder) -> Path:
    """The absolute path of a folder, file or URI, which means the same to every worker."""
    if isinstance(place, Mirrored):
        return place
    scheme, is_uri, key = os.fspath(place).partition("://")
    if not is_uri and Path(place).parts[:1] not in [(f"{each}:",) for each in _SCHEMES]:
        return Path(place).expanduser().resolve()
    if scheme not in _SCHEMES or not key.strip("/") or ".." in key.split("/"):
        raise FgrayError(
            f"Cannot store anything at {place}. Give a path, or a string like s3://bucket/folder."
        )
    return Mirrored(_cache(), scheme, key.strip("/"))


def fetch(path: Path, *, but: Path | None = None) -> None:
    """Make this node's copy of a file or folder the same as the store's, apart from the folder `but`."""
    if not isinstance(path, Mirrored):
        return

    def download(file: Mirrored) -> None:
        with tempfile.TemporaryDirectory(dir=_transfers()) as folder:
            _copy(file.key, part := f"{folder}/part", source_filesystem=path.store)
            os.utime(part, ns=(stored[file][1],) * 2)
            file.parent.mkdir(parents=True, exist_ok=True)
            Path(part).replace(file)

    with _reaching(path), _turn(path):
        stored, copies = _stored(path, but), _copies(path, but)
        for file in copies.keys() - stored.keys():
            file.unlink(missing_ok=True)
        _together(download, (file for file in stored if stored[file] != copies.get(file)))


def keep(path: Path, *, but: Path | None = None) -> None:
    """Put a file, or what is new in a folder, in the store."""
    if not isinstance(path, Mirrored):
        return
    with _reaching(path), _turn(path):
        stored = _stored(path, but)
        new = {file for file, stamp in _copies(path, but).items() if stamp != stored.get(file)}
        _together(lambda file: _copy(str(file), file.key, destination_filesystem=path.store), new)
        for file, (_, time) in _stored(path, but).items() if new else ():
            if file in new:  # so that it is not fetched back
                os.utime(file, ns=(time, time))


def discard(path: Path) -> None:
    """Delete a file or folder, here and in the store."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
    if isinstance(path, Mirrored):
        with _reaching(path), suppress(FileNotFoundError):
            (path.store.delete_file if is_stored(path) else path.store.delete_dir)(path.key)


def is_stored(file: Path) -> bool:
    if not isinstance(file, Mirrored):
        return file.is_file()
    with _reaching(file):
        return file.store.get_file_info(file.key).is_file


def stored_bytes(file: Path) -> bytes | None:
    """What the store holds now, without the cache."""
    if not is_stored(file):
        return None
    if not isinstance(file, Mirrored):
        return file.read_bytes()
    with _reaching(file), file.store.open_input_stream(file.key, compression=None) as stream:
        return stream.read()


def stored_files(folder: Path) -> Iterator[Path]:
    """At any depth."""
    if not isinstance(folder, Mirrored):
        return (path for path in folder.rglob("*") if path.is_file())
    with _reaching(folder):
        return iter(_stored(folder, None))


def children(folder: Path) -> set[Path]:
    """The files and folders directly inside, as the store has them."""
    if not isinstance(folder, Mirrored):
        return set(folder.iterdir()) if folder.is_dir() else set()
    return {folder / file.relative_to(folder).parts[0] for file in stored_files(folder) if file != folder}


def _cache() -> Path:
    return _private_folder(os.environ.get("FGRAY_CACHE") or "~/.cache/fgray/stores")


def _transfers() -> Path:
    (folder := _cache() / "transfers").mkdir(exist_ok=True)
    return folder


def _turn(path: Mirrored) -> FileLock:
    """A node's processes take turns, so that only the first has to copy."""
    return FileLock(_transfers() / xxh3_64_hexdigest(path.uri.encode())[:3])


@cache
def _private_folder(name: str) -> Path:
    folder = Path(name).expanduser().resolve()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


@cache
def _store(bucket: str, endpoint: str | None) -> Any:
    """pyarrow reads the endpoint for itself."""
    from pyarrow import fs

    return fs.FileSystem.from_uri(bucket)[0]


def _stored(path: Mirrored, but: Path | None) -> dict[Mirrored, Stamp]:
    from pyarrow import fs

    found = [path.store.get_file_info(path.key)]
    if found[0].type == fs.FileType.Directory:
        found = path.store.get_file_info(fs.FileSelector(path.key, allow_not_found=True, recursive=True))
    files = {
        path / each.path[len(path.key) :].lstrip("/"): (each.size, each.mtime_ns // 10**9 * 10**9)
        for each in found
        if each.is_file and ".." not in each.path.split("/")
    }
    return {file: stamp for file, stamp in files.items() if but not in file.parents}


def _copies(path: Mirrored, but: Path | None) -> dict[Mirrored, Stamp]:
    files = (file for file in (path, *path.rglob("*")) if but not in file.parents and file.is_file())
    return {file: ((status := file.stat()).st_size, status.st_mtime_ns) for file in files}


def _copy(source: str, destination: str, **store: Any) -> None:
    from pyarrow import fs

    local = dict.fromkeys(["source_filesystem", "destination_filesystem"], fs.LocalFileSystem())
    fs.copy_files(source, destination, **(local | store), use_threads=False)


def _together(transfer: Callable[[Mirrored], None], files: Iterable[Mirrored]) -> None:
    with ThreadPoolExecutor(_TRANSFERS) as pool:
        list(pool.map(transfer, files))


@contextmanager
def _reaching(path: Mirrored) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0][-200:].rstrip(".")
        raise FgrayError(
            f"Cannot use {path}: {cause}. Check the bucket, the credentials and the room in {_cache()}."
        ) from None
