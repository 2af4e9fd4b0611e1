"""The files that need a cloud or Kubernetes, as far as they can be checked without one."""

import runpy
import shlex
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer
import yaml

from fgray.cli.main import app
from fgray.serving.plan import Plan

ROOT = Path(__file__).parents[2]


def read(name):
    return yaml.safe_load((ROOT / name).read_text())


def test_the_launchers_config_passes_rays_validation():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(read("ray_config.yaml"))
    validate_config(config)
    assert config["available_node_types"]["gpu"]["min_workers"] == 0
    assert not config["head_setup_commands"], "the default would install another Ray"


def test_the_ray_service_holds_a_serve_config_that_fgray_takes():
    from ray.serve.schema import ServeDeploySchema

    spec = read("cluster/rayservice.yaml")["spec"]
    (application,) = ServeDeploySchema.model_validate(yaml.safe_load(spec["serveConfigV2"])).applications
    assert application.import_path == read("cluster/serve.yaml")["applications"][0]["import_path"]
    assert Plan.model_validate(application.args).work.startswith("s3://")
    assert spec["rayClusterConfig"]["rayVersion"] == version("ray")


def test_the_ray_job_calls_an_entry_point_with_options_that_it_has():
    spec = read("cluster/rayjob.yaml")["spec"]
    _, script, *arguments = shlex.split(spec["entrypoint"])
    assert (ROOT / Path(script).relative_to("/opt/fgray")).is_file()
    command = typer.main.get_command(app).commands[Path(script).stem]
    assert command.make_context("job", arguments).params["recipe"] == "gpu"
    assert spec["rayClusterSpec"]["rayVersion"] == version("ray")


@pytest.mark.parametrize("name", ["index", "retrieve", "train", "generate", "detect", "run"])
def test_each_entry_point_is_its_command(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, "--help"])
    with pytest.raises(SystemExit):
        runpy.run_path(str(ROOT / f"jobs/{name}.py"), run_name="__main__")
    assert f"fgray {name} " in capsys.readouterr().out
