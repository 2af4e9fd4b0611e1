"""Stored indexes, models and detectors.

An artefact is a folder with a `manifest.json` and one or more parts, each a subfolder that the manifest
lists. A build writes a new part and then replaces the manifest, so a reader sees the old state or the new.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from filelock import AcquireReturnProxy, FileLock, Timeout
from pydantic import BaseModel, Field

from fgray.core.errors import FgrayError, needing_room
from fgray.core.mirror import Folder as Folder
from fgray.core.mirror import Mirrored, children, discard, fetch, is_stored, keep, local_path, stored_bytes

FORMAT = 1
MANIFEST = "manifest.json"
_SCRATCH = "unfinished"
_PART = re.compile(r"part-(\d+)-[0-9a-f]{16}")


def fingerprint(*values: Any) -> str:
    """A short, stable hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


class Manifest(BaseModel):
    kind: str
    format: int = FORMAT
    revision: int
    fingerprint: str  # of the inputs and settings together: equal fingerprints mean the same work
    parts: list[Annotated[str, Field(pattern=f"^{_PART.pattern}$")]] = Field(min_length=1)
    settings: dict[str, Any]
    inputs: dict[str, str]  # the fingerprint of each input
    pretrained: dict[str, str]  # the name of each pretrained model, by its role
    results: dict[str, Any]


@dataclass(frozen=True)
class Artefact:
    folder: Path
    manifest: Manifest

    @property
    def parts(self) -> list[Path]:
        return [self.folder / name for name in self.manifest.parts]

    @property
    def version(self) -> str:
        """Unlike the fingerprint, this changes when the same work is built again."""
        return f"{self.manifest.fingerprint}-{self.manifest.revision}"

    def file(self, name: str) -> Path:
        """A file of the newest part."""
        path = self.parts[-1] / name
        if not path.exists():
            raise FgrayError(f"{self.folder} lacks {path}. Copy the whole folder, or build it again.")
        return path


def find_artefact(folder: Folder, kind: str) -> Artefact | None:
    """The finished artefact in a folder, or None where there is none."""
    path = local_path(folder) / MANIFEST
    if (text := stored_bytes(path)) is None:
        return None
    try:
        fields = json.loads(text)
        if fields["format"] > FORMAT:
            raise FgrayError(f"{folder} has format {fields['format']}, from a newer fgray. Upgrade fgray.")
        manifest = Manifest.model_validate(fields)
    except (ValueError, KeyError, TypeError):
        raise FgrayError(f"{path} is damaged or was not written by fgray. Choose another folder.") from None
    if manifest.kind != kind:
        raise FgrayError(f"{folder} holds an fgray {manifest.kind}, where the {kind} was expected.")
    found = Artefact(path.parent, manifest)
    if isinstance(found.folder, Mirrored):
        _refresh(found)
    return found


def _refresh(artefact: Artefact) -> None:
    """Bring this node's copy up to date. A later revision's part may be a build under way."""
    for part in artefact.parts:
        fetch(part, but=part / _SCRATCH)
        shutil.rmtree(part / _SCRATCH, ignore_errors=True)
    for path in set(artefact.folder.glob("part-*")) - set(artefact.parts):
        if (name := _PART.fullmatch(path.name)) and int(name[1]) <= artefact.manifest.revision:
            shutil.rmtree(path, ignore_errors=True)


def open_artefact(folder: Folder, kind: str) -> Artefact:
    found = find_artefact(folder, kind)
    if found is not None:
        return found
    if is_stored(local_path(folder) / kind / MANIFEST):
        raise FgrayError(f"{folder} is a whole run. Its {kind} is {local_path(folder) / kind}.")
    if is_stored(local_path(folder) / f".fgray-{kind}"):
        raise FgrayError(f"The {kind} in {folder} is unfinished. Run the command that builds it again.")
    raise FgrayError(f"There is no {kind} in {folder}. Check the path.")


def claim_folder(folder: Folder, kind: str) -> Path:
    """Make a folder, or take an empty one, and mark it as ours. A folder with others' files is refused."""
    path = local_path(folder)
    mark = path / f".fgray-{kind}"
    ours = is_stored(mark) or find_artefact(path, kind) is not None
    if not ours and (is_stored(path) or children(path)):
        raise FgrayError(f"{folder} exists and is not an fgray {kind}. Choose a new or empty folder.")
    try:
        path.mkdir(parents=True, exist_ok=True)
        mark.touch()
    except OSError as error:
        raise FgrayError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None
    keep(mark)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    scratch = path.with_name(f".{os.urandom(4).hex()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
        keep(path)
    finally:
        scratch.unlink(missing_ok=True)


@dataclass(frozen=True)
class Build:
    """One writer's hold on an artefact's folder."""

    folder: Path
    kind: str
    fingerprint: str
    previous: Artefact | None

    @property
    def revision(self) -> int:
        return self.previous.manifest.revision + 1 if self.previous else 1

    @property
    def part(self) -> Path:
        """Where to write. An interrupted build of the same work finds its files here again."""
        return self.folder / f"part-{self.revision}-{self.fingerprint}"

    @property
    def scratch(self) -> Path:
        """For files that a resumed build needs and the finished artefact does not."""
        path = self.part / _SCRATCH
        path.mkdir(exist_ok=True)
        return path

    def commit(
        self,
        *,
        settings: dict[str, Any],
        inputs: dict[str, str],
        pretrained: dict[str, str],
        results: dict[str, Any],
        after: Sequence[str] = (),
    ) -> Artefact:
        """Publish the new part behind the earlier parts in `after`, and delete all others."""
        manifest = Manifest(
            kind=self.kind,
            revision=self.revision,
            fingerprint=self.fingerprint,
            parts=[*after, self.part.name],
            settings=settings,
            inputs=inputs,
            pretrained=pretrained,
            results=results,
        )
        keep(self.part, but=self.part / _SCRATCH)
        with replacing(self.folder / MANIFEST) as scratch:
            scratch.write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        discard(self.part / _SCRATCH)
        for path in children(self.folder):
            if _PART.fullmatch(path.name) and path.name not in manifest.parts:
                discard(path)
        return Artefact(self.folder, manifest)


def finished(folder: Folder, kind: str, work: str, *, overwrite: bool) -> Artefact | None:
    """The artefact, if it already holds the work with this fingerprint; None if that is still to do."""
    found = find_artefact(folder, kind)
    if found is None or overwrite:
        return None
    if found.manifest.fingerprint != work:
        raise FgrayError(
            f"{folder} holds a finished {kind} from other input or settings. "
            "Choose another folder, or pass --overwrite."
        )
    return found


@contextmanager
def building(folder: Folder, kind: str, work: str) -> Iterator[Build]:
    """Lock a folder in order to build the work with this fingerprint. Ask `finished` first."""
    path = claim_folder(folder, kind)
    with only_writer(path, folder), needing_room(folder):
        build = Build(path, kind, work, find_artefact(path, kind))
        build.part.mkdir(exist_ok=True)
        fetch(build.part)
        yield build


def only_writer(folder: Path, name: Folder) -> AcquireReturnProxy:
    """A lock on a folder. For one in an object store, it keeps out only this node's other processes."""
    try:
        return FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise FgrayError(f"Another process is writing to {name}. Wait for it to end.") from None
