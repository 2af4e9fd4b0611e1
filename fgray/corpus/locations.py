"""From what the user named (a file, folder, glob, URI or `-`) to the files that it stands for."""

import glob
import gzip
import os
import re
import shutil
import sys
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

import pyarrow as pa

from fgray.core.errors import FgrayError
from fgray.corpus.splits import split_of_file

_FORMATS = {
    "parquet": r"\.(parquet|pq)",
    "fakenewsnet": r"news[ _]content\.json",
    "json": r"\.(json|jsonl|ndjson)",
    "csv": r"\.(csv|tsv)",
    "story": r"\.story",
    "tar": r"\.(tgz|tar)",
    "src": r"\.(src|source)",
    "tgt": r"\.(tgt|target)(\.tagged)?",
    "txt": r"\.txt",
}
_SUFFIX = re.compile("|".join(f"(?P<{name}>{ends})(?:\\.gz)?$" for name, ends in _FORMATS.items()), re.I)
_NOT_DATA = re.compile(
    r"(^|/)([._]|(readme|licen[cs]e)(\.txt)?$|(dataset_infos?|manifest)\.json$|(re)?tweets[/.])", re.I
)
READABLE = ".parquet, .jsonl, .json, .csv, .tsv, .txt, .story, .tgz, .src and .tgt"


@dataclass(frozen=True)
class File:
    name: str  # for messages
    path: str  # absolute, or the path within `filesystem`
    below: str  # the part of the path below the folder that the user named
    in_folder: bool = False
    filesystem: Any = field(default=None, compare=False)  # pyarrow's; None for a local file

    @property
    def format(self) -> str | None:
        return format_of(self.path)

    @property
    def split(self) -> str | None:
        return split_of_file(self.below)

    def exists(self) -> bool:
        return (
            self.filesystem.get_file_info(self.path).is_file if self.filesystem else Path(self.path).exists()
        )

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, unzipped. A failure while the block reads them becomes a message that names the file."""
        try:
            with ExitStack() as stack:
                if self.filesystem:
                    stream = stack.enter_context(self.filesystem.open_input_file(self.path))
                else:
                    stream = stack.enter_context(Path(self.path).open("rb"))
                zipped = stream.read(2) == b"\x1f\x8b"
                stream.seek(0)
                yield cast(IO[bytes], stack.enter_context(gzip.open(stream)) if zipped else stream)
        except (OSError, EOFError, zlib.error, tarfile.TarError, pa.ArrowException) as error:
            raise FgrayError(f"Cannot read {self.name}: {_cause(error)}. Check or fetch it again.") from None


def format_of(path: str) -> str | None:
    found = _SUFFIX.search(path.rpartition("/")[2])
    return found.lastgroup if found else None


def is_data(below: str) -> bool:
    return format_of(below) is not None and not _NOT_DATA.search(below)


def find_files(location: str, scratch: Path) -> list[File]:
    """The files at a location, in the order of their names. A pipe is first copied into `scratch`."""
    if location == "-":
        return [_copy_of_pipe("standard input", sys.stdin.buffer, scratch)]
    if "://" in location:
        files = _remote(location)
    elif (path := Path(location).expanduser()).is_fifo():
        with path.open("rb") as pipe:
            return [_copy_of_pipe(location, pipe, scratch)]
    elif location and path.exists():
        files = _local(path)
    elif matches := sorted(glob.glob(str(path), recursive=True) if location else []):  # noqa: PTH207
        found = (file for match in matches for file in _local(Path(match)) if is_data(file.below))
        files = list({file.path: file for file in found}.values())
    else:
        raise FgrayError(f"There is no file or folder {location[:200]!r}. Check the path.")
    if not files:
        raise FgrayError(f"{location} holds nothing to read. fgray reads {READABLE} files.")
    return files


def _local(path: Path) -> list[File]:
    if not path.is_dir():
        return [File(str(path), str(path.absolute()), path.name)]

    def refuse(error: OSError) -> None:
        raise FgrayError(f"Cannot list {error.filename}: {_cause(error)}.")

    names: list[str] = []
    for folder, subfolders, files in os.walk(path, onerror=refuse):
        # An index or a model inside the corpus's folder is no part of the corpus.
        ours = any(name.startswith(".fgray-") for name in files)
        subfolders[:] = [name for name in subfolders if not ours and not name.startswith(".")]
        below = Path(folder).relative_to(path)
        names += [] if ours else [(below / name).as_posix() for name in files]
    root = path.absolute()
    return [File(f"{path}/{name}", f"{root}/{name}", name, True) for name in sorted(names) if is_data(name)]


def _remote(uri: str) -> list[File]:
    import fsspec
    from fsspec.implementations.arrow import ArrowFSWrapper
    from pyarrow import fs

    try:
        if uri.startswith("hf://"):
            lister, path = fsspec.url_to_fs(uri)
            filesystem = fs.PyFileSystem(fs.FSSpecHandler(lister))
        else:
            fixed, star, rest = uri.partition("*")
            filesystem, path = fs.FileSystem.from_uri(fixed.replace(" ", "%20"))
            path = path.rstrip("/") + "/" * fixed.endswith("/") + star + rest
            lister = ArrowFSWrapper(filesystem, skip_instance_cache=True)
        if "*" not in path and lister.info(path.rstrip("/"))["type"] == "file":
            return [File(uri, path, PurePosixPath(path).name, filesystem=filesystem)]
        paths = lister.glob(path) if "*" in path else lister.find(path.rstrip("/"))
    except FileNotFoundError:
        raise FgrayError(f"There is nothing at {uri}. Check the address and your access to it.") from None
    except Exception as error:  # each store's client has its own errors
        raise FgrayError(f"Cannot list {uri}: {_cause(error)}. Check the address and credentials.") from None
    root = path.partition("*")[0].rpartition("/")[0] if "*" in path else path.rstrip("/")
    scheme = uri.partition("://")[0]
    named = ((found, found.removeprefix(root).lstrip("/")) for found in sorted(paths))
    return [File(f"{scheme}://{p}", p, below, True, filesystem) for p, below in named if is_data(below)]


def _copy_of_pipe(name: str, pipe: IO[bytes], scratch: Path) -> File:
    """A pipe has no suffix, so its first bytes say whether it is Parquet, JSON, or else unknown text."""
    path = scratch / os.urandom(4).hex()
    with path.open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
    with File(name, str(path), "").open() as stream:
        start = stream.read(512)
    if start.startswith(b"PAR1"):
        path = path.rename(path.with_suffix(".parquet"))
    elif re.match(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[{"\]])', start):
        path = path.rename(path.with_suffix(".json"))
    else:
        path = path.rename(path.with_suffix(".txt"))
    return File(name, str(path), "")


def _cause(error: Exception) -> str:
    said = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return said.strip().splitlines()[0][:200].rstrip(".")
