"""The files of a trained detector."""

from fgray.core.artefact import Folder, open_artefact
from fgray.core.storage import load_arrays
from fgray.detection.calibration import Calibration
from fgray.detection.settings import DetectorSettings
from fgray.generation.settings import Architecture

KIND = "detector"
CALIBRATION = "calibration"


class StoredDetector:
    def __init__(self, folder: Folder, fpr: float | None = None) -> None:
        self.artefact = open_artefact(folder, KIND)
        self.architecture = Architecture.model_validate(self.artefact.manifest.settings["architecture"])
        self.settings = DetectorSettings.model_validate(self.artefact.manifest.settings["detector"])
        self.calibration = Calibration(*load_arrays(self.artefact.parts[-1], [CALIBRATION]))
        self.fpr: float = self.artefact.manifest.results["fpr"] if fpr is None else fpr
        self.calibration.check(self.fpr)
