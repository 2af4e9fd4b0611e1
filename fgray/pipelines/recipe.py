"""Recipes: every setting of a run, from a name or a YAML file."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import NonNegativeInt, ValidationError

from fgray.core.errors import FgrayError
from fgray.core.settings import Loop, Settings
from fgray.detection.options import Kind
from fgray.detection.settings import DetectorSettings
from fgray.evaluation.settings import EvaluationSettings, StanceSettings
from fgray.generation.settings import ModelSettings, Sampling, Schedule
from fgray.pipelines.runtime import gpus, ray_session
from fgray.sources.settings import RaterSettings

_BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}


class IndexSettings(Settings):
    dense: bool
    encoder: str


class Recipe(Settings):
    seed: NonNegativeInt
    index: IndexSettings
    model: ModelSettings
    training: Schedule
    loop: Loop
    sampling: Sampling
    detector: DetectorSettings
    evaluation: EvaluationSettings
    stance: StanceSettings
    rater: RaterSettings

    def detector_stage(self, kind: Kind) -> dict[str, Any]:
        """As `stage`, but without the settings of the other kinds."""
        used = self.stage("seed", "loop", "detector")
        others = set(get_args(Kind)) - {kind}
        return used | {"detector": {key: v for key, v in used["detector"].items() if key not in others}}

    def stage(self, *groups: str) -> dict[str, Any]:
        """The settings that decide a stage's result. The others may change between a stop and a resume."""
        return self.model_dump(
            mode="json", include=set(groups), exclude={"loop": {"checkpoint_minutes", "micro_batch"}}
        )


RecipeName = Recipe | str | os.PathLike[str] | None


def load_recipe(recipe: RecipeName = None, settings: Mapping[str, Any] | None = None) -> Recipe:
    """A recipe, with `settings` such as {"training.batch": 8} laid over it.

    With no name, it is `gpu` where Ray has a GPU and `cpu` otherwise.
    """
    if recipe is None:
        load_recipe("cpu", settings)  # so that a mistake does not wait for Ray
        with ray_session():
            recipe = "gpu" if gpus() else "cpu"
    values = recipe.model_dump() if isinstance(recipe, Recipe) else _read(os.fspath(recipe))
    for key, value in (settings or {}).items():
        for name in reversed(key.split(".")):
            value = {name: value}
        values = _merged(values, value)
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        raise FgrayError(_explained(error)) from None


def _read(name: str) -> dict[str, Any]:
    """A file need only hold what differs from its `base`, a built-in recipe that is `cpu` unless it says so."""
    try:
        values = yaml.safe_load(_BUILT_IN.get(name, Path(name).expanduser()).read_bytes()) or {}
    except OSError:
        raise FgrayError(f"There is no recipe {name}. Give {', '.join(_BUILT_IN)} or a YAML file.") from None
    except yaml.YAMLError as error:
        raise FgrayError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise FgrayError(f"{name} is not a recipe. Write its settings as `key: value` lines.")
    base = str(values.pop("base", "cpu"))
    if base not in _BUILT_IN:
        raise FgrayError(f"The base of {name} is {base!r}. It must be one of {', '.join(_BUILT_IN)}.")
    return values if name == "cpu" else _merged(_read(base), values)


def _merged(base: Any, over: Any) -> Any:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merged(base.get(key), value) for key, value in over.items()}
    return over


def _keys(values: dict[str, Any], prefix: str = "") -> list[str]:
    keys = [prefix + key for key in values]
    for key, value in values.items():
        if isinstance(value, dict):
            keys += _keys(value, f"{prefix}{key}.")
    return keys


def _explained(error: ValidationError) -> str:
    first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    if first["type"] != "extra_forbidden":
        return f"The recipe's {key} is wrong: {first['msg'].removeprefix('Value error, ')}."
    near = difflib.get_close_matches(key, _keys(_read("cpu")), n=1, cutoff=0.4)
    return f"The recipe has no setting {key}. " + (
        f"Did you mean {near[0]}?" if near else "See docs/training.md."
    )
