"""One of two worker nodes dies in the middle of a job on S3, and the result is an undisturbed run's."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import fgray
from fgray.core.artefact import open_artefact
from fgray.core.mirror import local_path, stored_bytes, stored_files
from fgray.pipelines.loss_log import read_losses
from fgray.pipelines.recipe import load_recipe
from fgray.sample import ARTICLES


@pytest.fixture(scope="module")
def corpus(sample, s3):
    """Sixteen blocks of short articles."""
    pieces = [part for row in sample for part in row["article"].split(". ")]
    articles = [
        f"{pieces[at % len(pieces)]}. Report number {at} follows the one before." for at in range(2048)
    ]
    pq.write_table(pa.table({"article": articles}), "news/loss/corpus.parquet", filesystem=s3)
    return "s3://news/loss/corpus.parquet"


@pytest.fixture(scope="module")
def index(corpus, tmp_path_factory):
    return fgray.index(corpus, tmp_path_factory.mktemp("index"), ray_above=10_000)


def interrupted(cluster, job, out, pattern, least=1):
    """Lose a node once `least` files that match are in the store. Gives how many there were."""

    def found():
        assert job.poll() is None, job.log.read_text()[-4000:]
        return sum(file.match(pattern) for file in stored_files(local_path(out)))

    cluster.until(lambda: found() >= least, 600)
    cluster.lose_a_worker()
    before = found()
    return before, cluster.finish(job)


def contents(artefact):
    files = (file for file in artefact.parts[0].rglob("*") if file.is_file() and file.name != ".whole")
    return {str(file.relative_to(artefact.folder)): file.read_bytes() for file in files}


def test_indexing(cluster, corpus, index):
    out = "s3://news/loss/index"
    before, log = interrupted(cluster, cluster.fgray("index", corpus, "--out", out), out, "block-*/.whole", 2)
    assert before < 16
    assert "A worker died" in log
    assert contents(open_artefact(out, "index")) == contents(index)


def test_a_retrieval_batch(cluster, index, sample, tmp_path):
    words = " ".join(row["article"] for row in sample).split()
    claims = [" ".join(words[at : at + 6]) for at in range(8192)]
    (tmp_path / "claims.txt").write_text("\n".join(claims))
    folder = "s3://news/loss/retrieval"
    job = cluster.fgray(
        "retrieve", tmp_path / "claims.txt", "--index", index.folder, "--out", f"{folder}/facts.jsonl"
    )
    before, log = interrupted(cluster, job, folder, ".facts.jsonl.partial/*/*.jsonl")
    assert before < 8
    assert "A worker died" in log
    (file,) = stored_files(local_path(folder))
    expected = fgray.retrieve(tmp_path / "claims.txt", index.folder)
    assert list(map(json.loads, stored_bytes(file).splitlines())) == list(expected.rows())


def test_training(cluster, index, tiny_recipe, tmp_path, shared_ray):
    recipe = load_recipe(tiny_recipe, {"loop.precision": "fp32", "training.stage1": "60 steps"})
    (file := tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe.model_dump(mode="json")))
    out, often = "s3://news/loss/model", "loop.checkpoint_minutes=0.02"
    job = cluster.fgray(
        "train", ARTICLES, "--index", index.folder, "--out", out, "--recipe", file, "--set", often
    )
    interrupted(cluster, job, out, "checkpoints/checkpoint_manager_snapshot.json")
    expected = fgray.train(ARTICLES, index.folder, tmp_path / "model", recipe=recipe)
    found, undisturbed = (
        [step["loss"] for step in read_losses(model.file("losses.jsonl"))]
        for model in (open_artefact(out, "model"), expected)
    )
    assert found == pytest.approx(undisturbed, abs=1e-4)
    assert len(found) == 64
    assert any(cluster.folder.rglob("step-*/universal")), "one worker went on from the checkpoint of two"
