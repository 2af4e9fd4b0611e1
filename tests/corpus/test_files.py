import json
import sys
from typing import Annotated

import pytest
import typer
from typer.testing import CliRunner

from fgray.cli.files import chosen_input, reads_files, show
from fgray.core.errors import FgrayError
from fgray.core.records import Fact, Retrieved
from fgray.corpus.options import Files, ReadOptions
from fgray.corpus.results import Results, json_lines

FACT = Fact(text="Dam holds.", document_id="d7", score=0.91234)
RECORD = Retrieved(id="1", claim="[red]x[/] :smile: \x1b]0;hi\x07", documents=[], facts=[FACT])


def test_command_receives_the_input_options_as_one_record():
    app, seen = typer.Typer(), []

    @app.command()
    @reads_files
    def command(name: Annotated[str, typer.Argument()], options: ReadOptions, count: int = 1):
        seen.append((name, options, count))

    CliRunner().invoke(app, ["a", "--id-column", "", "--date-order", "day-first", "--count", "2"])
    assert seen == [("a", ReadOptions(id_column="", date_order="day-first"), 2)]
    assert CliRunner().invoke(app, ["a", "--date-order", "any"]).exit_code == 2


def test_input_is_files_or_text_and_not_both():
    assert chosen_input(["a.csv", "s3://b"], None) == Files("a.csv", "s3://b")
    assert chosen_input(None, "") == [""]
    for locations, text in [(None, None), (["a.csv"], "text")]:
        with pytest.raises(FgrayError, match="--text"):
            chosen_input(locations, text)


def test_pipe_gets_json_lines(capsys):
    show(Results(Retrieved, [json_lines([RECORD] * 2)]), None, ["id"])
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == [RECORD.model_dump()] * 2


def test_terminal_gets_a_table_in_which_text_stays_text(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "120")
    show(Results(Retrieved, [json_lines([RECORD] * 51)]), None, ["claim", "facts"])
    shown = capsys.readouterr()
    assert shown.out.count("[red]x[/] :smile: \ufffd]0;hi\ufffd") == 50
    assert "Dam holds. (document_id d7, score 0.912)" in shown.out
    assert "The first 50 of 51 rows" in shown.err


def test_written_results_get_only_a_note(capsys, tmp_path):
    show(Results(Retrieved, [json_lines([RECORD])]), tmp_path / "a.csv", ["id"])
    assert tuple(capsys.readouterr()) == ("", f"Wrote 1 row to {tmp_path / 'a.csv'}\n")
