import pytest

from fgray.core.errors import FgrayError
from fgray.pipelines.recipe import load_recipe


def test_paper_holds_the_published_settings():
    paper = load_recipe("paper")
    assert (paper.model.pretrained, paper.model.start) == ("openai-community/gpt2-medium", "random")
    assert paper.model.encoder.model_dump() == {"blocks": 4, "width": 768, "heads": 12}
    assert paper.model.reconstructor.model_dump() == {"blocks": 3, "width": 256, "heads": 4}
    assert paper.training.steps(articles=320) == {"warm_up": 10, "stage1": 40, "stage2": 20}
    assert paper.detector.factgen.tail == 0


def test_a_file_changes_its_base_and_settings_change_the_file(tmp_path):
    (tmp_path / "mine.yaml").write_text("base: gpu\ntraining: {batch: 8, rates: {decoder: 2e-5}}\nseed: 3\n")
    recipe = load_recipe(tmp_path / "mine.yaml", {"seed": 4})
    assert (recipe.seed, recipe.training.batch, recipe.training.rates.decoder) == (4, 8, 2e-5)
    assert recipe.training.rates.encoder == 5e-5
    assert (recipe.model.pretrained, recipe.model.start) == ("openai-community/gpt2-medium", "warm")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"training.bacth": 8}, "no setting training.bacth. Did you mean training.batch?"),
        ({"trainig.batch": 8}, "no setting trainig. Did you mean training?"),
        ({"training.batch": 0}, "training.batch is wrong"),
        ({"training.stage1": "4 eras"}, "'200 steps' or '4 epochs'"),
        ({"model.encoder.heads": 7}, "multiple of the number of heads"),
        ({"detector.factgen": {"state": 0, "tail": 0}}, "at least one weight"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(FgrayError) as error:
        load_recipe("cpu", settings)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a: [", "not valid YAML"), ("- 1", "not a recipe"), ("base: tpu", "must be one of")],
)
def test_a_wrong_file_is_explained(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(FgrayError, match=message):
        load_recipe(tmp_path / "mine.yaml")


def test_without_a_name_the_hardware_chooses(shared_ray):
    import ray

    assert load_recipe() == load_recipe("gpu" if ray.cluster_resources().get("GPU") else "cpu")
