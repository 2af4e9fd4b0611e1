"""The files of a detector: a folder for each of its scorers, with that scorer's calibration."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fgray.core.artefact import Folder, open_artefact
from fgray.core.errors import FgrayError
from fgray.core.storage import load_arrays, save_arrays
from fgray.detection.calibration import Calibration, check_fpr
from fgray.detection.options import Kind
from fgray.detection.scorer import Scorer, scorer_class
from fgray.detection.settings import DetectorSettings, KindSettings

KIND = "detector"
BUILT_IN = Path(__file__).with_name("built_in")
_CALIBRATION = ("calibration-scores", "calibration-words")


@dataclass(frozen=True)
class Member:
    folder: Path
    kind: Kind
    settings: KindSettings

    @classmethod
    def described(cls, folder: Path, kind: Kind, **settings: Any) -> "Member":
        shape: Any = DetectorSettings.model_fields[kind].annotation
        return cls(folder, kind, shape(**settings))

    @property
    def description(self) -> dict[str, Any]:
        return {"kind": self.kind, **self.settings.model_dump(mode="json")}

    @cached_property
    def scorer(self) -> Scorer:
        return scorer_class(self.kind)(self.folder, self.settings)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(*load_arrays(self.folder, _CALIBRATION))

    def calibrate(self, humans: list[str]) -> None:
        fitted = Calibration.fit(self.scorer, humans, self.settings.calibration_words)
        save_arrays(self.folder, dict(zip(_CALIBRATION, (fitted.scores, fitted.words), strict=True)))


class StoredDetector:
    def __init__(self, folder: Folder | None = None, fpr: float | None = None) -> None:
        """With no folder, the built-in detector."""
        self.artefact = open_artefact(BUILT_IN if folder is None else folder, KIND)
        try:
            self.members = [
                Member.described(self.artefact.file(name), **description)
                for name, description in self.artefact.manifest.settings["scorers"].items()
            ]
        except (KeyError, TypeError, ValidationError):
            raise FgrayError(f"This fgray cannot read the detector in {folder}. Train it again.") from None
        self.fpr: float = self.artefact.manifest.results["fpr"] if fpr is None else fpr
        check_fpr(self.fpr, min(member.calibration.texts for member in self.members), len(self.members))
