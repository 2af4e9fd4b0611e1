import json
import shutil
import stat

import lxml.html
import numpy as np
import pyarrow as pa
import pytest
import torch
from safetensors.torch import load_file
from tensorboardX.proto.event_pb2 import Event

import fgray
from fgray.corpus.reader import open_corpus
from fgray.corpus.selection import some_pairs
from fgray.detection.gathering import unseen_articles
from fgray.evaluation.report import report_page
from fgray.generation.generator import UnmarkedSamples
from fgray.generation.stored import StoredModel
from fgray.pipelines.loss_log import read_losses
from fgray.sample import ARTICLES

CLAIMS = ["The Marlpit levee failed and flooded Dunnowick.", "Wolves have come back to the valley."]


def test_the_sample_is_large_enough_and_has_no_repeats(sample):
    assert len({row["article"] for row in sample}) == len(sample) >= 120


def test_a_run_gives_a_sourced_labelled_watermarked_example(tiny_run, sample):
    training = {row["id"]: " ".join(row["article"].split()) for row in sample if row["split"] == "train"}
    assert tiny_run.index.manifest.results["articles"] == len(training)
    assert len(tiny_run.example.facts) == 5
    assert all(fact.text in training[fact.document_id] for fact in tiny_run.example.facts)
    assert tiny_run.example.synthetic
    assert tiny_run.verdict.verdict == "machine"
    assert tiny_run.verdict.watermark.p_value < 1e-6


def test_training_lowers_the_held_out_loss(tiny_run):
    validation = tiny_run.model.manifest.results["validation"]
    assert validation["trained"]["loss"] < validation["step_0"]["loss"] - 0.01
    assert validation["new_maps_zeroed"] != validation["trained"]


def test_the_early_checkpoint_is_not_the_final_one(tiny_run):
    early, final = (load_file(tiny_run.model.file(f"{name}.safetensors")) for name in ("early", "weights"))
    assert not torch.equal(early["decoder.blocks.0.qkv.weight"], final["decoder.blocks.0.qkv.weight"])


def test_the_detector_is_tested_on_articles_that_neither_model_saw(tiny_run, tiny_recipe):
    trained_on = StoredModel(tiny_run.model.folder).trained_on()
    with open_corpus(ARTICLES, "articles") as corpus:
        assert set(trained_on) <= set(some_pairs(corpus.split("train"), 999, 0)["digest"].to_numpy())
        for articles in (corpus, corpus.split("train")):
            shares = unseen_articles(
                articles, tiny_recipe.detector, tiny_recipe.detector.factgen, 0, trained_on
            )
            digests = np.concatenate([trained_on, *(share["digest"].to_numpy() for share in shares)])
            assert len(set(digests)) == len(digests) == 28 + 19 + 10 + 19


def test_run_again_it_skips_every_stage(tiny_run, tiny_recipe):
    assert fgray.run(ARTICLES, tiny_run.folder, recipe=tiny_recipe) == tiny_run


def test_other_settings_never_pass_for_finished_work(tiny_run, tiny_recipe):
    with pytest.raises(fgray.FgrayError, match="other input or settings"):
        fgray.run(ARTICLES, tiny_run.folder, recipe=tiny_recipe, settings={"training.batch": 2})


def test_too_small_a_corpus_is_refused_before_any_training(tiny_recipe, sample, tmp_path):
    (tmp_path / "few.jsonl").write_text("\n".join(json.dumps(row) for row in sample[:30]))
    with pytest.raises(fgray.FgrayError, match="at least 27 articles"):
        fgray.run(tmp_path / "few.jsonl", tmp_path / "work", recipe=tiny_recipe)
    assert not (tmp_path / "work").exists()


def test_a_seed_fixes_the_articles_and_a_moved_model_still_writes_them(tiny_run, tmp_path):
    first = list(fgray.generate(CLAIMS, tiny_run.model.folder, seed=1))
    assert (
        list(fgray.generate(CLAIMS, shutil.copytree(tiny_run.model.folder, tmp_path / "m"), seed=1)) == first
    )
    assert fgray.generate(CLAIMS, tiny_run.model.folder, seed=2)[0].text != first[0].text
    assert [(row.id, row.claim, row.seed, row.facts) for row in first] == [
        ("0", CLAIMS[0], 1, []),
        ("1", CLAIMS[1], 1, []),
    ]


def test_an_empty_claim_keeps_its_row_and_gets_no_article(tiny_run):
    results = fgray.generate(["", CLAIMS[0]], tiny_run.model.folder, tiny_run.index.folder)
    assert [(bool(row.text), len(row.facts)) for row in results] == [(False, 0), (True, 5)]


def test_samples_for_the_detector_carry_no_watermark(tiny_run):
    stored = StoredModel(tiny_run.model.folder)
    (sample,) = UnmarkedSamples(tiny_run.model.folder)(pa.table({"id": ["0"], "claim": CLAIMS[:1]}))
    assert stored.watermark.test(stored.vocabulary.encode(sample.text)).p_value > 1e-5


def test_only_its_owner_can_read_the_watermarks_key(tiny_run):
    assert stat.S_IMODE(tiny_run.model.file("watermark.key").stat().st_mode) == 0o600


def test_streamed_passages_are_the_articles_text(tiny_run):
    model, index = tiny_run.model.folder, tiny_run.index.folder
    *passages, article = fgray.stream(CLAIMS[:1], model, index, seed=3, tokens=400)
    assert article == fgray.generate(CLAIMS[:1], model, index, seed=3, tokens=400)[0]
    assert "".join(passage.text for passage in passages) == article.text
    assert all(passage.synthetic for passage in passages)


def test_tensorboard_gets_each_steps_loss(tiny_run):
    (file,) = tiny_run.model.file("tensorboard").iterdir()
    content, losses = file.read_bytes(), {}
    while content:  # a record is its length, a checksum, an event and a checksum
        end = 12 + int.from_bytes(content[:8], "little")
        event, content = Event.FromString(content[12:end]), content[end + 4 :]
        losses.update((event.step, each.simple_value) for each in event.summary.value if each.tag == "loss")
    steps = read_losses(tiny_run.model.file("losses.jsonl"))
    assert losses == pytest.approx({step["step"]: step["loss"] for step in steps})


def test_the_report_needs_no_other_file_and_keeps_text_as_text(tiny_run):
    assert tiny_run.evaluation.model in (tiny_run.folder / "report.html").read_text()
    hostile = tiny_run.example.model_copy(
        update={"claim": "<script>x</script>", "text": "<img src=//x.example>"}
    )
    evaluation = tiny_run.evaluation.model_copy(update={"samples": [hostile]})
    steps = read_losses(tiny_run.model.file("losses.jsonl"))
    page = lxml.html.fromstring(report_page(tiny_run.model, steps, evaluation, tiny_run.detector))
    assert page.xpath("//script") == []
    assert [link[:11] for _, _, link, _ in page.iterlinks()] == ["data:image/"] * 3
    shown = page.text_content()
    assert all(text in shown for text in (hostile.claim, hostile.text, hostile.facts[0].text, "Synthetic"))
    assert f"{evaluation['loss'].human.value:.3f}" in shown
