import csv
import json
import logging
import random
import signal
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fgray.core.artefact import building
from fgray.core.errors import FgrayError
from fgray.pipelines import index_parts
from fgray.pipelines.indexing import index
from fgray.retrieval.index import Index
from fgray.retrieval.retriever import Retriever

WORDS = "mayor river bridge flood school vote market storm ferry strike court harvest museum fire".split()  # noqa: SIM905
rng = random.Random(0)
TEXTS = [" ".join(f"The {' '.join(rng.choices(WORDS, k=4))}." for _ in range(2)) for _ in range(40)]
ARTICLES = pa.table({"id": [f"{number:03}" for number in range(40)], "text": TEXTS})
CLAIMS = pa.table(
    {"id": list("abc"), "claim": ["mayor closes the bridge", "ferry strike", "fire at school museum"]}
)


@pytest.fixture(autouse=True)
def small_units(monkeypatch, caplog):
    monkeypatch.setattr(index_parts, "_BLOCK", 4)
    monkeypatch.setattr(index_parts, "_SEGMENT", 16)
    caplog.set_level(logging.INFO, "fgray")


@pytest.fixture
def embedded(monkeypatch):
    """The articles that have been embedded."""
    seen, write = [], index_parts.write_segment
    monkeypatch.setattr(
        index_parts, "write_segment", lambda to, texts, by: (seen.extend(texts), write(to, texts, by))
    )
    return seen


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    return answers(index(ARTICLES, tmp_path_factory.mktemp("fresh")).folder)


@pytest.fixture
def files(tmp_path):
    (tmp_path / "corpus").mkdir()
    for start in range(0, 40, 10):
        pq.write_table(ARTICLES[start : start + 10], tmp_path / "corpus" / f"{start}.parquet")
    return tmp_path / "corpus"


def answers(folder):
    return [Retriever(folder, method=method)(CLAIMS) for method in ("tfidf", "bm25", "dense")]


def test_shards_on_ray_workers_give_the_results_of_one_shard_in_one_process(
    shared_ray, files, tmp_path, fresh
):
    results = index(files, tmp_path / "index", ray_above=0).manifest.results
    assert (results["articles"], results["sentences"], len(results["shards"]), len(results["segments"])) == (
        40,
        80,
        4,
        3,
    )
    assert answers(tmp_path / "index") == fresh


def test_append_equals_a_fresh_build_and_embeds_each_article_once(tmp_path, fresh, embedded):
    for start, end in (0, 7), (7, 16), (16, 21), (21, 40):
        built = index(ARTICLES[start:end], tmp_path, append=True)
    assert embedded == TEXTS
    assert answers(tmp_path) == fresh
    assert len(list(tmp_path.glob("*/segment-*"))) == len(built.manifest.results["segments"]) == 3
    assert not list(tmp_path.glob("*/block-*"))


@pytest.mark.parametrize("corpus", [None, ARTICLES], ids=["alone", "with the same corpus"])
def test_append_adds_vectors_to_an_index_without_them(tmp_path, fresh, corpus):
    index(ARTICLES, tmp_path, dense=False)
    assert index(corpus, tmp_path, append=True).manifest.results["articles"] == 40
    assert answers(tmp_path) == fresh


def test_appended_rows_without_ids_are_numbered_on(tmp_path):
    index([TEXTS[0], "", TEXTS[1]], tmp_path, dense=False)
    built = index([TEXTS[2], ""], tmp_path, dense=False, append=True)
    assert Index(tmp_path).articles["id"].to_pylist() == ["0", "2", "3"]
    assert built.manifest.results["rejected"] == {"empty": 2}


def test_open_retriever_outlives_an_append(tmp_path):
    index(ARTICLES[:10], tmp_path)
    before, retriever = answers(tmp_path)[0], Retriever(tmp_path)
    index(ARTICLES[10:], tmp_path, append=True)
    assert retriever(CLAIMS) == before


def test_failed_append_leaves_the_old_index_whole(tmp_path, monkeypatch, fresh):
    old = index(ARTICLES[:20], tmp_path)
    before = answers(tmp_path)
    with pytest.raises(FgrayError, match="Duplicate ids: '018', '019'"):
        index(ARTICLES[18:], tmp_path, append=True)
    with monkeypatch.context() as patch:
        patch.setattr(index_parts, "join_segments", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            index(ARTICLES[20:], tmp_path, append=True)
    assert (Index(tmp_path).artefact, answers(tmp_path)) == (old, before)
    index(ARTICLES[20:], tmp_path, append=True)
    assert answers(tmp_path) == fresh


def test_killed_build_goes_on_from_its_finished_parts(files, tmp_path, fresh, embedded, caplog):
    script = f"""
import os, signal
from fgray.pipelines import index_parts, indexing
index_parts._BLOCK, index_parts._SEGMENT, write = 4, 16, index_parts.write_segment
def dying(folder, *rest):
    write(folder, *rest)
    if folder.name.endswith("block-20"):
        os.kill(os.getpid(), signal.SIGKILL)
index_parts.write_segment = dying
indexing.index({str(files)!r}, {str(tmp_path / "index")!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    with pytest.raises(FgrayError, match="is unfinished"):
        Retriever(tmp_path / "index")
    index(files, tmp_path / "index")
    assert embedded == TEXTS[20:]
    assert "Indexing: going on after 4 of 4" in caplog.text
    assert answers(tmp_path / "index") == fresh
    assert not list(tmp_path.glob("index/part-*/.*"))


def test_second_writer_is_refused(tmp_path):
    with building(tmp_path, "index", "0" * 16), pytest.raises(FgrayError, match="Another process is writing"):
        index(ARTICLES, tmp_path, dense=False)


def test_same_work_again_does_nothing_and_other_work_needs_overwrite(tmp_path, caplog):
    first = index(ARTICLES[:30], tmp_path, dense=False)
    for append in (False, True):
        assert index(ARTICLES[:30], tmp_path, dense=False, append=append) == first
    assert caplog.text.count("already holds this index, of 30 articles") == 2
    with pytest.raises(FgrayError, match="pass --overwrite"):
        index(ARTICLES, tmp_path, dense=False)
    with pytest.raises(FgrayError, match="Pass --append to add them"):
        index(ARTICLES[:30], tmp_path)
    assert index(ARTICLES, tmp_path, dense=False, overwrite=True).manifest.results["articles"] == 40
    assert not first.parts[0].exists()


def test_only_the_training_split_is_indexed(tmp_path, caplog):
    index(ARTICLES[:3].append_column("split", [["train", "test", "train"]]), tmp_path, dense=False)
    assert Index(tmp_path).articles["id"].to_pylist() == ["000", "002"]
    assert "only the training split" in caplog.text


def test_empty_articles_are_counted_and_listed_even_if_they_fill_a_shard(tmp_path):
    (tmp_path / "corpus").mkdir()
    for name, texts in ("a", ["", "(CNN) -- "]), ("b", TEXTS[:2]):
        (tmp_path / "corpus" / f"{name}.jsonl").write_text(
            "".join(json.dumps({"text": t}) + "\n" for t in texts)
        )
    built = index(tmp_path / "corpus", tmp_path / "index")
    assert built.manifest.results["rejected"] == {"empty": 1, "only a dateline or markup": 1}
    assert [row["row"] for row in csv.DictReader(built.file("rejected.csv").read_text().splitlines())] == [
        "1",
        "2",
    ]
    assert Retriever(built.folder)(pa.table({"id": ["q"], "claim": TEXTS[1:2]}))[0].documents[0].id == "3"


@pytest.mark.parametrize(
    ("corpus", "settings", "message"),
    [
        (["", " "], {}, "no article with any text"),
        (None, {"append": True}, "no corpus to index, and no index in"),
        (TEXTS, {"append": True, "overwrite": True}, "not both"),
    ],
)
def test_mistake_gets_its_cause_and_mend(tmp_path, corpus, settings, message):
    with pytest.raises(FgrayError, match=message):
        index(corpus, tmp_path, **settings)


@pytest.mark.parametrize("settings", [{"dense": False}, {"encoder": "another/model"}])
def test_append_cannot_mix_kinds_of_vectors(tmp_path, settings):
    index(ARTICLES[:2], tmp_path)
    with pytest.raises(FgrayError, match="new articles need them too"):
        index(ARTICLES[2:], tmp_path, append=True, **settings)
