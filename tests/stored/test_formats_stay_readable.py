"""Each archive holds tiny artefacts as an earlier fgray stored them, and what they answered then."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
import torch
from safetensors.torch import save_file

import fgray
from fgray.generation.stored import StoredModel


@pytest.fixture(scope="module", params=["format-1"])
def work(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    shutil.unpack_archive(Path(__file__).with_name(f"{request.param}.tar.xz"), folder, filter="data")
    return folder


@pytest.fixture
def then(work):
    return json.loads((work / "answers.json").read_text())


@pytest.mark.parametrize("method", ["tfidf", "bm25", "dense"])
def test_the_index_finds_what_it_found(work, then, method):
    (found,) = fgray.retrieve([then["claim"]], work / "index", method=method, documents=3, facts=1)
    assert [[each.id for each in found.documents], found.facts[0].text] == then[method]


def test_the_model_writes_and_knows_its_earlier_watermark(work, then):
    (article,) = fgray.generate([then["claim"]], work / "model", work / "index")
    earlier, new = fgray.detect([then["article"], article.text], work / "detector", model=work / "model")
    assert earlier.watermark.z == pytest.approx(then["z"])
    assert new.watermark.p_value < 1e-6


def test_the_model_has_the_loss_that_it_had(work, then):
    from fgray.evaluation.likelihood import claim_gain

    model = StoredModel(work / "model")
    found = claim_gain(model.load(), model.vocabulary, [then["claim"]] * 2, then["texts"])
    assert found.loss == pytest.approx(then["loss"], abs=0.01)


def test_the_detector_scores_as_it_did(work, then):
    scores = [each.score for each in fgray.detect(then["texts"], work / "detector")]
    assert scores == pytest.approx(then["scores"], abs=1e-3)


def test_the_rater_rates_as_it_did(work, then):
    ratings = fgray.rate(pa.table({"source": ["a", "b"], "text": then["texts"]}), work / "rater")
    assert [each.probabilities.high for each in ratings] == pytest.approx(then["high"], abs=0.05)


@pytest.mark.parametrize("kind", ["index", "model", "detector", "rater"])
def test_any_file_cut_short_is_named_or_not_needed(work, then, kind, tmp_path):
    rows = pa.table({"source": ["a"], "text": then["texts"][:1]})
    use = {
        "index": lambda folder: fgray.retrieve([then["claim"]], folder, method="dense"),
        "model": lambda folder: fgray.generate([then["claim"]], folder, tokens=5),
        "detector": lambda folder: fgray.detect(rows, folder),
        "rater": lambda folder: fgray.rate(rows, folder),
    }[kind]
    whole, unread = list(use(work / kind)), set()
    for number, file in enumerate(path for path in (work / kind).rglob("[!.]*") if path.is_file()):
        copy = shutil.copytree(work / kind, tmp_path / str(number))
        (copy / file.relative_to(work / kind)).write_bytes(file.read_bytes()[: file.stat().st_size // 2])
        try:
            assert list(use(copy)) == whole, file.name
            unread.add(file.name)
        except fgray.FgrayError as error:
            assert "damaged" in str(error), file.name  # noqa: PT017
    assert unread <= {
        "rejected.arrow",
        "sources.arrow",
        "early.safetensors",
        "losses.jsonl",
        "trained-on.npy",
    }


@pytest.mark.parametrize("name", ["shard-00000", "weights", "segment-00000"])
def test_files_of_another_index_are_refused(work, then, name, tmp_path):
    other = fgray.index(then["texts"], tmp_path / "other")
    (place,) = shutil.copytree(work / "index", tmp_path / "mixed").glob(f"*/{name}")
    shutil.copytree(other.file(name), place, dirs_exist_ok=True)
    with pytest.raises(fgray.FgrayError, match="files of another index"):
        fgray.retrieve([then["claim"]], tmp_path / "mixed")


def test_weights_of_another_model_are_refused(work, then, tmp_path):
    (weights,) = shutil.copytree(work / "model", tmp_path / "mixed").glob("*/weights.safetensors")
    save_file({"wte.weight": torch.zeros(3, 3)}, weights)
    with pytest.raises(fgray.FgrayError, match="damaged"):
        fgray.generate([then["claim"]], tmp_path / "mixed")
