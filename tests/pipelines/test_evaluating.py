import json

import pyarrow as pa
import pyarrow.csv
import pytest
from safetensors.torch import load_file

import fgray
from fgray.core.artefact import Artefact
from fgray.pipelines.ablating import as_long_as
from fgray.pipelines.loss_log import read_losses
from fgray.sample import ARTICLES

SPLITS = {"train": "train", "validation": "test"}


@pytest.fixture(scope="module")
def stance(shared_ray, tiny_encoder, sample, tmp_path_factory):
    """The headline's last word gives the stance away."""
    rows = [
        {
            "Headline": f"It was {word}",
            "Body": row["article"][:200],
            "Stance": label,
            "split": SPLITS[row["split"]],
        }
        for row in sample
        for word, label in (("right", "Agree"), ("not", "disagree"), ("said", "discuss"))
    ]
    settings = {
        "stance": {"pretrained": str(tiny_encoder), "tokens": 24, "rate": 5e-3, "epochs": 4, "patience": 4}
    }
    return fgray.train_stance(
        pa.Table.from_pylist(rows), tmp_path_factory.mktemp("stance"), recipe="demo", settings=settings
    )


def test_the_stance_model_learns_and_is_tested_on_the_test_split(stance, sample):
    tested = stance.manifest.results["test"]
    assert tested["pairs"] == 3 * sum(row["split"] == "validation" for row in sample)
    assert min(tested["accuracy"], tested["macro_f1"]) > 0.95


def test_pairs_without_the_label_agree_are_refused(tmp_path):
    rows = pa.table({"headline": ["a", "b"], "body": ["c", "d"], "label": ["yes", "no"]})
    with pytest.raises(fgray.FgrayError, match="They have: no, yes"):
        fgray.train_stance(rows, tmp_path / "out", recipe="demo")


def test_an_evaluation_sets_human_and_unmarked_articles_beside_the_generated(
    tiny_run, tiny_recipe, stance, tmp_path
):
    settings = {"evaluation": {"unmarked": True, "stance": str(stance.folder), "split": "validation"}}
    model, index, out = tiny_run.model.folder, tiny_run.index.folder, tmp_path / "metrics.csv"
    found = fgray.evaluate(ARTICLES, model, index, recipe=tiny_recipe, settings=settings, out=out)
    marks = found["watermark found"]
    assert (marks.generated.value, marks.unmarked.value, marks.human.value) == (1, 0, 0)
    assert "fine-tuned for stance" in found["consistency"].measured_with
    in_training = tiny_run.model.manifest.results["validation"]["trained"]
    assert found["loss without facts"].human.value == pytest.approx(in_training["loss"])
    assert found["claim gain"].human.value == pytest.approx(in_training["gain"])
    assert found["loss"].human != found["loss without facts"].human
    assert pyarrow.csv.read_csv(out)["metric"].to_pylist() == [metric.metric for metric in found.metrics]


def test_ablations_leave_out_what_they_name_and_are_tabulated(tiny_run, tiny_recipe, tmp_path):
    def ablate():
        return fgray.ablate(
            ARTICLES, tiny_run.index.folder, tmp_path, variants=["one-stage", "gpt2"], recipe=tiny_recipe
        )

    first, gpt2 = ablate()
    assert (first.steps, gpt2.steps, first.loss_above_first.high) == (7, 7, 0)
    assert gpt2.loss_above_first.value == pytest.approx(gpt2.loss.value - first.loss.value)
    usual = read_losses(tiny_run.model.file("losses.jsonl"))
    early, never = (
        read_losses(next(tmp_path.glob(f"{name}/model/*/losses.jsonl"))) for name in ("one-stage", "gpt2")
    )
    assert [a["tokens"] > b["tokens"] for a, b in zip(early, usual, strict=True)] == [0, 0, 1, 1, 1, 0, 0]
    assert [a["tokens"] < b["tokens"] for a, b in zip(never, usual, strict=True)] == [0, 0, 0, 0, 0, 1, 1]
    assert "claim" not in never[0]
    assert not any("encoder" in name for name in load_file(next(tmp_path.glob("gpt2/model/*/weights.*"))))
    assert (
        fgray.generate(["The levee failed."], tmp_path / "gpt2/model", tiny_run.index.folder)[0].facts == []
    )
    assert pyarrow.csv.read_csv(tmp_path / "ablations.csv")["variant"].to_pylist() == ["one-stage", "gpt2"]
    assert list(ablate()) == [first, gpt2]


def test_at_equal_time_a_variant_that_is_twice_as_quick_takes_twice_the_steps(
    tiny_run, tiny_recipe, tmp_path
):
    usual = [
        step | {"seconds": step["tokens"] / 100} for step in read_losses(tiny_run.model.file("losses.jsonl"))
    ]

    def logged(name, slowness):
        steps = [step | {"seconds": step["seconds"] * slowness} for step in usual]
        results = tiny_run.model.manifest.results | {"seconds": sum(step["seconds"] for step in steps)}
        model = Artefact(tmp_path / name, tiny_run.model.manifest.model_copy(update={"results": results}))
        model.parts[-1].mkdir(parents=True)
        (model.parts[-1] / "losses.jsonl").write_text("".join(json.dumps(step) + "\n" for step in steps))
        return model

    scaled = as_long_as(logged("first", 1), tiny_recipe, logged("trial", 0.5))
    assert scaled.training.steps(100) == {"warm_up": 4, "stage1": 6, "stage2": 4}


def test_an_unknown_variant_is_refused(tmp_path):
    with pytest.raises(fgray.FgrayError, match="no-cr, no-facts"):
        fgray.ablate(ARTICLES, tmp_path, tmp_path, variants=["no-encoder"])
