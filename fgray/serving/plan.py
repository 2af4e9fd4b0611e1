"""What a server is to run: a deployment for each route that its work folder can answer."""

from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from fgray.checking.options import DEFAULT_JUDGE
from fgray.core.artefact import find_artefact
from fgray.core.errors import FgrayError
from fgray.core.mirror import local_path
from fgray.core.pretrained import pretrained_folder
from fgray.core.settings import Settings
from fgray.detection.stored import StoredDetector

Route = Literal["retrieve", "generate", "detect", "check", "rate"]

_KINDS = ("index", "model", "detector", "rater")


class Plan(Settings):
    """These are also the `args` of a Serve config."""

    work: str | None = None
    only: tuple[Route, ...] = ()
    judge: str = DEFAULT_JUDGE
    replicas: PositiveInt = 2  # of each deployment, at most
    cpus: PositiveFloat | None = None  # that a replica reserves; by default, so few that all fit
    gpus: float | None = Field(None, ge=0, le=1)
    upscale_seconds: PositiveFloat = 15
    downscale_seconds: PositiveFloat = 120

    def arguments(self) -> dict[Route, tuple[Any, ...]]:
        """Of each deployment. What is wrong or missing shows here, and the replicas share one download."""
        work = local_path(self.work) if self.work else None
        found = {kind: find_artefact(work / kind, kind) if work else None for kind in _KINDS}
        if work and not any(found.values()):
            raise FgrayError(
                f"{self.work} holds no index/, model/, detector/ or rater/. Give the --out folder of `fgray run`."
            )
        index, model, detector, rater = (each.folder if each else None for each in found.values())
        possible: dict[Route, tuple[Any, ...] | None] = {
            "retrieve": (index,) if index else None,
            "generate": (model,) if model else None,
            "detect": (detector, model),
            "check": (index, self.judge) if index else None,
            "rate": (rater,) if rater else None,
        }
        if lacking := [route for route in self.only if not possible[route]]:
            raise FgrayError(f"There is nothing to {lacking[0]} with. Give a work folder that holds it.")
        wanted = {*(self.only or possible), *(["retrieve"] if "generate" in self.only else [])}
        chosen = {route: given for route, given in possible.items() if given and route in wanted}
        names = (
            [*StoredDetector(detector).artefact.manifest.pretrained.values()] if "detect" in chosen else []
        )
        names += [self.judge] if "check" in chosen else []
        if found["index"] and chosen.keys() & {"retrieve", "check"}:
            names.append(found["index"].manifest.pretrained["encoder"])
        for name in names:
            pretrained_folder(name)
        return chosen
