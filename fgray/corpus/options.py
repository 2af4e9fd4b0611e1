"""What to read and how. Only the standard library is imported, since `fgray --help` loads this."""

import os
from dataclasses import dataclass
from typing import Literal

Role = Literal["articles", "claims", "texts", "labelled", "checked"]


@dataclass(frozen=True)
class ReadOptions:
    """A column left as None is found by its usual names. One given as "" is not read."""

    id_column: str | None = None
    text_column: str | None = None
    claim_column: str | None = None
    source_column: str | None = None
    date_column: str | None = None
    split_column: str | None = None
    label_column: str | None = None
    generator_column: str | None = None
    group_column: str | None = None
    leaning_column: str | None = None
    evidence_column: str | None = None
    encoding: str = "utf-8"
    date_order: Literal["day-first", "month-first"] | None = None
    txt_rows: Literal["lines", "files"] | None = None


@dataclass(frozen=True, init=False)
class Files:
    """Several files, folders, globs or URIs. A plain list of strings would be the texts themselves."""

    locations: tuple[str, ...]

    def __init__(self, *locations: str | os.PathLike[str]) -> None:
        object.__setattr__(self, "locations", tuple(map(os.fspath, locations)))
