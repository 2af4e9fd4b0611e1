import json
from pathlib import Path

import numpy as np
import pytest

from fgray.core.artefact import building, fingerprint, finished, open_artefact
from fgray.core.errors import FgrayError

ONE, TWO = fingerprint(1), fingerprint(2)


def build(folder, work, text):
    with building(folder, "model", work) as hold:
        (hold.part / "weights").write_text(text)
        (hold.scratch / "notes").touch()
        return hold.commit(settings={}, inputs={}, pretrained={}, results={})


def test_a_moved_folder_still_opens_and_holds_no_scratch(tmp_path):
    build(tmp_path / "a", ONE, "first")
    moved = open_artefact((tmp_path / "a").rename(tmp_path / "b"), "model")
    assert [path.read_text() for path in moved.parts[0].iterdir()] == ["first"]


def test_finished_work_is_skipped_and_other_work_needs_overwrite(tmp_path):
    built = build(tmp_path, ONE, "first")
    assert finished(tmp_path, "model", ONE, overwrite=False) == built
    assert finished(tmp_path, "model", TWO, overwrite=True) is None
    with pytest.raises(FgrayError, match="--overwrite"):
        finished(tmp_path, "model", TWO, overwrite=False)


def test_the_old_state_stays_until_the_new_one_is_whole(tmp_path):
    first = build(tmp_path, ONE, "first")
    with building(tmp_path, "model", TWO) as interrupted:
        (interrupted.scratch / "half").touch()
    assert open_artefact(tmp_path, "model").file("weights").read_text() == "first"
    with building(tmp_path, "model", TWO) as resumed:
        assert (resumed.scratch / "half").exists()
    assert build(tmp_path, TWO, "second").file("weights").read_text() == "second"
    assert not first.parts[0].exists()


def test_a_folder_of_someone_elses_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(FgrayError, match="not an fgray model"):
        build(tmp_path, ONE, "first")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_second_writer_is_refused(tmp_path):
    with building(tmp_path, "model", ONE), pytest.raises(FgrayError, match="Another process"):
        build(tmp_path, ONE, "first")


def test_what_cannot_be_opened_says_why(tmp_path):
    whole = build(tmp_path / "model", ONE, "first").manifest.model_dump()
    with building(tmp_path / "half", "model", ONE):
        pass
    for folder, kind, message in [
        ("nowhere", "model", "There is no model"),
        ("half", "model", "unfinished"),
        ("model", "index", "holds an fgray model"),
        (".", "model", "is a whole run"),
    ]:
        with pytest.raises(FgrayError, match=message):
            open_artefact(tmp_path / folder, kind)
    for text, message in [
        (json.dumps({"format": 2}), "newer fgray"),
        ('{"name": "app"}', "damaged"),
        ("{", "damaged"),
        (json.dumps(whole | {"parts": ["../half"]}), "damaged"),
        (json.dumps(whole | {"parts": []}), "damaged"),
    ]:
        (tmp_path / "model" / "manifest.json").write_text(text)
        with pytest.raises(FgrayError, match=message):
            open_artefact(tmp_path / "model", "model")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
@pytest.mark.parametrize(
    "write", [lambda file: file.write(b"x" * 2**20), np.zeros(2**20).tofile], ids=["bytes", "numpy"]
)
def test_a_full_disk_is_named_and_the_earlier_build_stays(tmp_path, write):
    with building(tmp_path, "model", "0" * 16) as build:
        earlier = build.commit(settings={}, inputs={}, pretrained={}, results={})
    with (
        pytest.raises(FgrayError, match="The disk filled up"),
        building(tmp_path, "model", "1" * 16),
        Path("/dev/full").open("wb", buffering=0) as file,
    ):
        write(file)
    assert open_artefact(tmp_path, "model") == earlier
