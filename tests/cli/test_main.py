import json
import shlex
import subprocess
import sys

import pytest

from fgray.cli.main import main
from fgray.cli.summary import run_lines
from fgray.core.progress import log
from fgray.sample import ARTICLES


@pytest.fixture
def command(monkeypatch, capfd, tmp_path):
    """Runs `fgray` in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    for setting in ("handlers", "propagate", "level"):
        monkeypatch.setattr(log, setting, getattr(log, setting))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fgray", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capfd.readouterr()

    return run


@pytest.mark.parametrize(
    ("content", "more", "cause"),
    [
        (None, [], "news.jsonl"),
        ('{"id": 1, "colour": "red", "size": 3}\n', [], "--text-column"),
        ("", [], "no rows"),
        (ARTICLES.read_text(), ["--set", "training.bacth=2"], "Did you mean training.batch?"),
        (ARTICLES.read_text(), ["--set", "training.batch"], "Cannot read --set"),
        (ARTICLES.read_text(), ["--recipe", "cpus"], "There is no recipe cpus"),
    ],
    ids=["missing file", "missing column", "empty corpus", "misspelt key", "no value", "misspelt recipe"],
)
def test_a_mistake_gets_a_short_message_and_status_2(command, tmp_path, content, more, cause):
    if content is not None:
        (tmp_path / "news.jsonl").write_text(content)
    status, output, errors = command("run", "news.jsonl", "--out", "work", "--recipe", "demo", *more)
    assert (status, output) == (2, "")
    assert cause in errors
    assert len(errors.splitlines()) <= 2
    assert not (tmp_path / "work").exists()


def test_the_commands_that_a_run_suggests_work_as_printed(command, tiny_run):
    lines = [line for line in run_lines(tiny_run, str(tiny_run.folder)) if line.startswith("  fgray ")]
    retrieved, generated, detected = (command(*shlex.split(line)[1:]) for line in lines[:3])
    assert (retrieved[0], generated[0], detected[0]) == (0, 0, 0)
    assert len(json.loads(retrieved[1])["facts"]) == 5
    assert json.loads(detected[1])["verdict"] == "machine"


def test_help_imports_neither_torch_nor_ray():
    script = "import sys, fgray.cli.main; print(sorted({'torch', 'ray', 'pyarrow'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
