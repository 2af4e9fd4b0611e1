"""Stopping a command that has its own Ray."""

import os
import signal
import subprocess
import sys
import time

import psutil
import yaml

from fgray.sample import ARTICLES


def test_a_run_stopped_at_each_stage_leaves_no_process_and_then_finishes(tiny_recipe, tmp_path):
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(tiny_recipe.model_dump(mode="json")))
    command = [sys.executable, "-m", "fgray", "run", ARTICLES, "--out", "work", "--recipe", "recipe.yaml"]
    own = os.environ | {"RAY_ADDRESS": "local", "STOPPED_RUN": str(tmp_path)}

    def its_processes():
        every = psutil.process_iter(["environ"])
        return [each for each in every if (each.info["environ"] or {}).get("STOPPED_RUN") == str(tmp_path)]

    stops = [
        ("1/4", 4, signal.SIGINT),
        ("Training for", 6, signal.SIGTERM),
        (
            "Training for",
            15,
            signal.SIGINT,
        ),  # the last of the two, since a quick machine may finish in that time
        ("3/4", 2, signal.SIGINT),
        ("4/4", 0, signal.SIGINT),
    ]
    for stage, seconds, number in stops:
        with subprocess.Popen(
            command, cwd=tmp_path, env=own, stderr=subprocess.PIPE, text=True, start_new_session=True
        ) as run:
            assert any(line.startswith(stage) for line in run.stderr), stage
            time.sleep(seconds)
            started = psutil.Process(run.pid).children(recursive=True)
            (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)  # as a terminal, or `kill`
            said = run.stderr.read()
        assert started
        assert "Traceback" not in said, said
        assert "SIGTERM received" not in said, said
        assert "fgray: stopped" in said, said
        assert not psutil.wait_procs([*started, *its_processes()], 10)[1], stage
    subprocess.run(command, cwd=tmp_path, env=own, check=True)
    assert (tmp_path / "work" / "report.html").exists()
