"""`ray job submit` and `serve deploy`, with the files that users give them."""

import json
from contextlib import suppress

import httpx
import psutil
import pytest
import yaml

import fgray
from fgray.core.mirror import local_path, stored_bytes
from fgray.sample import ARTICLES

WORK = "s3://news/jobs/work"
CLAIM = "The Marlpit levee failed and flooded Dunnowick."


def submitted(cluster, *entry):
    options = ["--address", cluster.dashboard, "--runtime-env", "cluster/runtime-env.yaml"]
    return cluster.finish(cluster.start("ray", "job", "submit", *options, "--", "python", *entry))


@pytest.fixture(scope="module")
def work(head, s3, tiny_recipe, tmp_path_factory):
    head.with_workers(2)
    with s3.open_output_stream("news/jobs/articles.jsonl") as stream:
        stream.write(ARTICLES.read_bytes())
    recipe = tmp_path_factory.mktemp("recipe") / "tiny.yaml"
    recipe.write_text(yaml.safe_dump(tiny_recipe.model_dump(mode="json")))
    log = submitted(head, "jobs/run.py", "s3://news/jobs/articles.jsonl", "--out", WORK, "--recipe", recipe)
    assert f"{WORK}/report.html" in log
    return WORK


def test_the_whole_run_as_a_job_leaves_work_that_any_machine_can_use(work):
    (article,) = fgray.generate([CLAIM], f"{work}/model", f"{work}/index")
    (verdict,) = fgray.detect([article.text], f"{work}/detector", model=f"{work}/model")
    assert (len(article.facts), verdict.verdict) == (5, "machine")
    assert b"<html" in stored_bytes(local_path(work) / "report.html")


def test_a_batch_as_a_job_reads_a_file_that_only_the_driver_has(cluster, work, sample, tmp_path):
    texts = [row["article"] for row in sample[:3]] + ["." * 2**20] * 3  # too much to send with the tasks
    (tmp_path / "texts.json").write_text(json.dumps(texts))
    submitted(cluster, "jobs/detect.py", tmp_path / "texts.json", "--out", "s3://news/jobs/verdicts.jsonl")
    lines = stored_bytes(local_path("s3://news/jobs/verdicts.jsonl")).splitlines()
    assert [json.loads(line)["verdict"] for line in lines] == [each.verdict for each in fgray.detect(texts)]


def test_the_serve_config_deploys_and_asks_for_its_key(
    cluster, work, free_port, until, tmp_path, pytestconfig
):
    config, port = yaml.safe_load((pytestconfig.rootpath / "cluster/serve.yaml").read_text()), free_port()
    config["http_options"] = {"host": "127.0.0.1", "port": port}
    config["proxy_location"] = "HeadOnly"  # the nodes share one address
    config["applications"][0]["args"] |= {"work": work, "cpus": 0.5, "only": ["retrieve", "detect"]}
    (tmp_path / "serve.yaml").write_text(yaml.safe_dump(config))
    cluster.finish(cluster.start("serve", "deploy", "--address", cluster.dashboard, tmp_path / "serve.yaml"))

    def running():
        application = cluster.ask("/api/serve/applications/")["applications"]["fgray"]
        assert application["status"] != "DEPLOY_FAILED", application
        with suppress(httpx.TransportError):
            return application["status"] == "RUNNING" and client.get("/healthz").is_success

    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
        until(running, 400)
        key = cluster.environment["FGRAY_API_KEY"]
        assert client.post("/v1/retrieve", json={"texts": [CLAIM]}).status_code == 401
        answer = client.post(
            "/v1/retrieve", json={"texts": [CLAIM]}, headers={"authorization": f"Bearer {key}"}
        )
    assert answer.json()["results"] == list(fgray.retrieve([CLAIM], f"{work}/index").rows())
    assert key not in json.dumps(cluster.ask("/api/serve/applications/"))
    cluster.finish(cluster.start("serve", "shutdown", "--yes", "--address", cluster.dashboard))


def test_a_job_waits_for_the_cpus_that_it_asks_for(head, until):
    head.with_workers(0)
    job = head.fgray("detect", "--text", "Short.", FGRAY_CPUS="1")
    until(lambda: "Waiting" in job.log.read_text())
    head.with_workers(1)
    assert '"verdict":"abstain"' in head.finish(job)


def test_no_node_talks_beyond_loopback(cluster):
    nodes = [psutil.Process(process.pid) for process in (cluster.started[0], *cluster.workers)]
    sockets = [each for node in nodes for child in node.children() for each in child.net_connections("inet")]
    addresses = {end.ip for each in sockets for end in (each.laddr, each.raddr) if end}
    assert {"127.0.0.1"} <= addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
