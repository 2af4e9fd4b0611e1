"""Study and catch synthetic news on Ray. Each name is imported on first use, so importing this is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fgray.core.errors import FgrayError as FgrayError
    from fgray.corpus.options import Files as Files
    from fgray.corpus.options import ReadOptions as ReadOptions
    from fgray.pipelines.ablating import ablate as ablate
    from fgray.pipelines.calibrating import calibrate as calibrate
    from fgray.pipelines.checking import check as check
    from fgray.pipelines.detecting import detect as detect
    from fgray.pipelines.detecting import evaluate_detector as evaluate_detector
    from fgray.pipelines.detector_training import train_detector as train_detector
    from fgray.pipelines.evaluating import evaluate as evaluate
    from fgray.pipelines.generating import generate as generate
    from fgray.pipelines.generating import stream as stream
    from fgray.pipelines.indexing import index as index
    from fgray.pipelines.rater_training import train_rater as train_rater
    from fgray.pipelines.rating import evaluate_rater as evaluate_rater
    from fgray.pipelines.rating import rate as rate
    from fgray.pipelines.retrieving import retrieve as retrieve
    from fgray.pipelines.running import demo as demo
    from fgray.pipelines.running import run as run
    from fgray.pipelines.stance_training import train_stance as train_stance
    from fgray.pipelines.training import train as train
    from fgray.serving.server import serve as serve

_HOMES = {
    "FgrayError": "core.errors",
    "Files": "corpus.options",
    "ReadOptions": "corpus.options",
    "ablate": "pipelines.ablating",
    "calibrate": "pipelines.calibrating",
    "check": "pipelines.checking",
    "demo": "pipelines.running",
    "detect": "pipelines.detecting",
    "evaluate": "pipelines.evaluating",
    "evaluate_detector": "pipelines.detecting",
    "evaluate_rater": "pipelines.rating",
    "generate": "pipelines.generating",
    "index": "pipelines.indexing",
    "rate": "pipelines.rating",
    "retrieve": "pipelines.retrieving",
    "run": "pipelines.running",
    "serve": "serving.server",
    "stream": "pipelines.generating",
    "train": "pipelines.training",
    "train_detector": "pipelines.detector_training",
    "train_rater": "pipelines.rater_training",
    "train_stance": "pipelines.stance_training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fgray' has no attribute {name!r}")
    return getattr(import_module(f"fgray.{_HOMES[name]}"), name)
