import gc
import json
import os
import signal
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fgray.core.errors import FgrayError
from fgray.core.records import Record
from fgray.corpus.reader import open_corpus
from fgray.pipelines.batches import run_batches
from fgray.pipelines.pool import plan_pool

TEXTS = [f"t{n}" for n in range(23)]
EXPECTED = [f"t{n} after t{n - n % 4}" for n in range(23)]


def labeller(before=lambda texts: None):
    """A worker whose results show where each batch began. Closures reach Ray's workers by value."""

    def call(batch):
        texts = batch["text"].to_pylist()
        before(texts)
        return [Record(id=f"{text} after {texts[0]}") for text in texts]

    return lambda: call


def run(worker, input=TEXTS, **options):
    with open_corpus(input, "texts") as corpus:
        options = {"work": "w", "batch_size": 4, "ray_above": 100} | options
        return [result.id for result in run_batches(worker, corpus, Record, what="Testing", **options)]


def failing_at(text):
    def check(texts):
        if text in texts:
            raise FgrayError(f"Cannot do {text}.")

    return labeller(check)


def test_ray_gives_the_in_process_results_in_input_order_and_quietly(shared_ray, tmp_path, capfd):
    def slow_start(texts):
        (tmp_path / f"{os.getpid()}.pid").write_text(os.environ["OMP_NUM_THREADS"])
        time.sleep(texts[0] == "t0")

    pq.write_table(pa.table({"text": TEXTS}), tmp_path / "in.parquet")
    out = tmp_path / "out.parquet"
    assert run(labeller(slow_start), tmp_path / "in.parquet", ray_above=0, gpu=True, out=out) == EXPECTED
    assert pq.read_table(out)["id"].to_pylist() == run(labeller()) == EXPECTED
    threads = {int(path.stem): int(path.read_text()) for path in tmp_path.glob("*.pid")}
    assert os.getpid() not in threads
    assert 1 <= sum(threads.values()) <= os.cpu_count()
    assert tuple(capfd.readouterr()) == ("", "")


def test_mistake_in_building_a_worker_reaches_the_user_as_itself(shared_ray):
    def worker():
        raise FgrayError("There is no model.")

    with pytest.raises(FgrayError) as raised:
        run(worker, ray_above=0)
    assert (raised.type, str(raised.value)) == (FgrayError, "There is no model.")


def test_batch_of_a_dead_actor_is_done_again(shared_ray, tmp_path):
    def die_once(texts):
        if "t9" in texts and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)

    import ray

    gc.disable()  # the CPUs must come back without the collector's help
    try:
        assert run(labeller(die_once), ray_above=0) == EXPECTED
        every_cpu = ray.remote(num_cpus=ray.cluster_resources()["CPU"])(lambda: "ran")
        assert ray.get(every_cpu.remote(), timeout=60) == "ran"
    finally:
        gc.enable()
    assert (tmp_path / "died").exists()


def test_unit_that_always_kills_its_actor_ends_the_batch(shared_ray, monkeypatch):
    monkeypatch.setattr("fgray.pipelines.pool._RETRIES", 0)
    with pytest.raises(FgrayError, match="kept dying"):
        run(labeller(lambda texts: os._exit(1)), ["t0"], ray_above=0)


def test_killed_batch_goes_on_from_its_finished_units(tmp_path):
    script = f"""
import os, sys
from fgray.core.records import Record
from fgray.corpus.reader import open_corpus
from fgray.pipelines.batches import run_batches

def call(batch):
    assert not {{"ray", "torch", "spacy"}} & set(sys.modules)
    texts = batch["text"].to_pylist()
    if "t9" in texts:
        os.kill(os.getpid(), 9)
    return [Record(id=f"{{text}} after {{texts[0]}}") for text in texts]

with open_corpus({TEXTS}, "texts") as corpus:
    run_batches(lambda: call, corpus, Record, what="", work="w", out="out.jsonl", batch_size=4, ray_above=100)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    out, seen = tmp_path / "out.jsonl", []
    assert not out.exists()
    assert run(labeller(seen.extend), out=out) == EXPECTED
    assert seen == TEXTS[8:]
    assert [json.loads(line)["id"] for line in out.read_text().splitlines()] == EXPECTED
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("change", [{"work": "other"}, {"input": [*TEXTS[:-1], "new"]}, {"batch_size": 2}])
def test_changed_work_is_never_taken_for_finished(tmp_path, change):
    with pytest.raises(FgrayError, match="Cannot do t9"):
        run(failing_at("t9"), out=tmp_path / "out.csv")
    seen = []
    run(labeller(seen.extend), out=tmp_path / "out.csv", **change)
    assert len(seen) == 23


def test_second_writer_is_refused(tmp_path):
    def compete(texts):
        with pytest.raises(FgrayError, match="Another process is writing"):
            run(labeller(), out=tmp_path / "out.csv")

    assert run(labeller(compete), out=tmp_path / "out.csv") == EXPECTED


def test_input_is_never_overwritten(tmp_path):
    (tmp_path / "a.csv").write_text("text\nt0\n")
    with pytest.raises(FgrayError, match="is also the input"):
        run(failing_at("t0"), tmp_path, out=tmp_path / "a.csv")


def test_worker_that_loses_rows_is_an_error():
    with pytest.raises(RuntimeError, match="0 results for 4 rows"):
        run(lambda: lambda batch: [])


def test_hash_split_gives_one_result_for_each_of_its_rows():
    with open_corpus(TEXTS, "texts") as corpus:
        train = corpus.with_hash_splits().split("train")
        results = run_batches(labeller(), train, Record, what="", work="w", batch_size=1, ray_above=100)
        assert [result.id.split()[0] for result in results] == train.read()["text"].to_pylist()


@pytest.mark.parametrize(
    ("nodes", "units", "gpu", "pool"),
    [
        ([{"CPU": 1}], 100, False, (1, 1, 0)),
        ([{"CPU": 2}], 100, True, (2, 1, 0)),
        ([{}, {"CPU": 8}, {"CPU": 16}], 1, False, (1, 8, 0)),
        ([{"CPU": 8}, {"CPU": 16, "GPU": 2}], 100, False, (24, 1, 0)),
        ([{"CPU": 8}, {"CPU": 16, "GPU": 2}], 100, True, (2, 8, 1)),
    ],
)
def test_pool_asks_only_for_what_a_node_has(nodes, units, gpu, pool):
    assert plan_pool(nodes, units, gpu) == pool


def test_cluster_without_cpus_fails_at_once():
    with pytest.raises(FgrayError, match="no CPUs"):
        plan_pool([{}], 1, False)
