import json
import shutil
from itertools import pairwise

import pyarrow as pa
import pyarrow.csv
import pytest
from transformers import AutoModelForSequenceClassification

import fgray
from fgray.detection.stored import StoredDetector


def mannered(text):
    return (
        text.replace(" the ", " the truly pivotal ").replace(". ", ". Moreover, ").replace(" ", " very ", 9)
    )


@pytest.fixture(scope="module")
def labelled(sample):
    """Each article's opening, and the same in a manner that is easy to learn."""
    openings = [" ".join(row["article"].split()[:70]) for row in sample]
    rows = [
        {"text": write(text), "label": label, "generator": label, "group": str(group)}
        for group, text in enumerate(openings)
        for label, write in (("human", str), ("machine", mannered))
    ]
    return pa.Table.from_pylist(rows[:280]), pa.Table.from_pylist(rows[280:])


@pytest.fixture(scope="module")
def ngram(labelled, tmp_path_factory):
    return fgray.train_detector(
        labelled[0], out=tmp_path_factory.mktemp("ngram"), kind="ngram", recipe="demo"
    )


@pytest.mark.parametrize("kind", ["blend", "ngram", "roberta"])
def test_each_kind_learns_and_works_from_a_moved_folder(shared_ray, kind, labelled, tiny_encoder, tmp_path):
    roberta = {"pretrained": str(tiny_encoder), "rate": 3e-3, "epochs": 20, "patience": 1}
    detector = fgray.train_detector(
        labelled[0], out=tmp_path / "first", kind=kind, recipe="demo", settings={"detector.roberta": roberta}
    )
    assert detector.manifest.results["test"]["auroc"]["value"] > 0.95
    if kind == "roberta":
        losses = list(json.loads(detector.file("roberta/validation.json").read_text()).values())
        *gains, last = (before - after for before, after in pairwise(losses))
        assert min(gains) >= 0.001 > last  # it stopped when its patience ended, and no sooner
        config = AutoModelForSequenceClassification.from_pretrained(detector.file("roberta")).config
        assert config.label2id == {"human": 0, "machine": 1}
    overall = fgray.evaluate_detector(labelled[1], shutil.move(detector.folder, tmp_path / "moved"))[0]
    assert (overall.machine, overall.human) == (28, 28)
    assert overall.caught.value > 0.9
    assert overall.false_positives.value < 0.3  # at the demo's rate of 10%


def test_curvature_needs_only_human_text(sample, tiny_gpt2, tmp_path):
    articles, settings = [row["article"] for row in sample], {"detector.curvature.pretrained": str(tiny_gpt2)}
    fgray.train_detector(
        human=articles[:80], out=tmp_path, kind="curvature", recipe="demo", settings=settings
    )
    assert StoredDetector(tmp_path).members[0].calibration.texts == 80
    assert 0.3 < sum(row.p_value for row in fgray.detect(articles[80:], tmp_path)) / 88 < 0.7


def test_a_spreadsheets_export_trains_the_same_detector(ngram, labelled, tmp_path):
    file, table = tmp_path / "export.csv", labelled[0].rename_columns(["Text", "LABEL", "Model", "Group"])
    pyarrow.csv.write_csv(
        table.take(list(range(len(table)))[::-1]), file, pyarrow.csv.WriteOptions(delimiter=";")
    )
    file.write_bytes(b"\xef\xbb\xbfOur labels\r\n\r\n" + file.read_bytes())
    again = fgray.train_detector(file, out=tmp_path / "again", kind="ngram", recipe="demo")
    assert list(fgray.detect(labelled[1], again.folder)) == list(fgray.detect(labelled[1], ngram.folder))


def test_calibrating_on_a_house_style_stops_accusing_it(ngram, labelled, tmp_path):
    own, more = (table["text"].to_pylist()[1::2] for table in labelled)
    before = list(fgray.detect(more, ngram.folder))
    calibrated = fgray.calibrate(own, tmp_path, ngram.folder)
    after = list(fgray.detect(more, calibrated.folder))
    assert sum(row.verdict == "machine" for row in before) == 28
    assert sum(row.verdict == "machine" for row in after) <= 2
    assert [row.score for row in after] == [row.score for row in before]


def test_calibrating_on_a_labelled_file_takes_only_its_human_rows(ngram, labelled, tmp_path):
    assert fgray.calibrate(labelled[0], tmp_path, ngram.folder).manifest.results["calibration_texts"] == 140


def test_a_detector_can_be_calibrated_in_place(ngram, sample, tmp_path):
    folder, articles = shutil.copytree(ngram.folder, tmp_path / "copy"), [row["article"] for row in sample]
    with pytest.raises(fgray.FgrayError, match="--overwrite"):
        fgray.calibrate(articles, folder, folder)
    fgray.calibrate(articles, folder, folder, overwrite=True)
    assert StoredDetector(folder).members[0].calibration.texts == len(articles)


def test_too_few_texts_for_the_rate_are_refused_before_any_work(sample, tmp_path):
    with pytest.raises(fgray.FgrayError, match=r"30 human texts .* --fpr 0\.033 or more, or calibrate on 99"):
        fgray.calibrate([row["article"] for row in sample[:30]] * 5, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({}, "nothing to train on"),
        ({"human": ["text"]}, "learns from machine text"),
        ({"human": ["text"], "kind": "factgen"}, "--model"),
        ({"human": ["text"], "kind": "bert"}, "no kind 'bert'"),
        ({"human": ["text"], "kind": "curvature"}, "Too little human text"),
    ],
)
def test_a_request_that_cannot_work_is_explained(request_, message, tmp_path):
    with pytest.raises(fgray.FgrayError, match=message):
        fgray.train_detector(out=tmp_path / "out", recipe="demo", **request_)
    assert not (tmp_path / "out").exists()


def test_the_figures_can_be_written_to_a_file(ngram, labelled, tmp_path):
    fgray.evaluate_detector(labelled[1], ngram.folder, out=tmp_path / "figures.csv")
    assert pyarrow.csv.read_csv(tmp_path / "figures.csv")["by"].to_pylist()[:2] == ["all", "generator"]
