import json
import os
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pyarrow as pa
import pytest

import fgray
from fgray.serving.server import metrics_addresses

CLAIMS = ["The Marlpit levee failed and flooded Dunnowick.", "Wolves have come back to the valley."]


def post(client, path, texts, **more):
    return client.post(f"/v1/{path}", json={"texts": texts, **more}).raise_for_status().json()["results"]


def test_it_says_what_it_serves(client):
    assert client.get("/healthz").json() == {
        "serving": ["retrieve", "generate", "detect", "check", "rate"],
        "needs_key": False,
    }
    assert "/v1/detect" in client.get("/openapi.json").json()["paths"]


def test_retrieve_answers_as_the_python_api_does(client, tiny_run):
    assert post(client, "retrieve", CLAIMS) == list(fgray.retrieve(CLAIMS, tiny_run.index.folder).rows())


def test_generate_answers_as_the_python_api_does(client, tiny_run):
    expected = fgray.generate(CLAIMS[:1], tiny_run.model.folder, tiny_run.index.folder, seed=5, tokens=20)
    assert post(client, "generate", CLAIMS[:1], seed=5, tokens=20) == list(expected.rows())


def test_detect_finds_the_watermark_on_what_generate_wrote(client, sample):
    (article,) = post(client, "generate", CLAIMS[:1])
    marked, human, short = post(client, "detect", [article["text"], sample[0]["article"], ""])
    assert (marked["verdict"], short["verdict"]) == ("machine", "abstain")
    assert marked["watermark"]["p_value"] < 1e-6 < human["watermark"]["p_value"]


@pytest.mark.parametrize(
    "body",
    [
        b'{"texts": []}',
        b'{"texts": [7]}',
        b'{"texts": ["\\ud800"]}',
        b'{"texts": ["a"], "watermark": false}',
        b'{"texts": ["a"], "tokens": 9999}',
        b'{"texts": ["%s"]}' % (b"a" * 100_001),
        b"{",
    ],
    ids=lambda body: body[:40].decode(),
)
def test_a_bad_request_is_refused_and_its_neighbours_succeed(client, body):
    with ThreadPoolExecutor() as pool:
        good = [pool.submit(post, client, "generate", [claim], tokens=5) for claim in CLAIMS]
        bad = client.post("/v1/generate", content=body, headers={"content-type": "application/json"})
    assert bad.status_code == 422
    assert len(bad.content) < 500
    assert [each.result()[0]["claim"] for each in good] == CLAIMS


def test_a_body_past_the_limit_is_refused(client):
    for content in (b" " * (8 * 2**20 + 1), iter([b" " * 2**20] * 9)):
        answer = client.post("/v1/detect", content=content, headers={"content-type": "application/json"})
        assert (answer.status_code, answer.json()) == (
            413,
            {"detail": "A body may have 8,388,608 bytes at most."},
        )


@pytest.mark.parametrize("header", [{"host": "news.example"}, {"origin": "https://news.example"}])
def test_another_sites_page_is_refused(client, header):
    assert client.post("/v1/retrieve", json={"texts": CLAIMS}, headers=header).status_code == 403


def test_a_port_in_use_is_named(tiny_run):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(fgray.FgrayError, match="--port"):
        fgray.serve(tiny_run.folder, port=taken.getsockname()[1])


def test_a_stream_gives_facts_then_sentences_that_make_up_each_article(client):
    body = {"texts": [CLAIMS[0], " "], "seed": 2, "tokens": 300}
    lines = list(map(json.loads, client.post("/v1/generate", json=body | {"stream": True}).iter_lines()))
    events = [line.pop("event") for line in lines]
    articles = [line for line, event in zip(lines, events, strict=True) if event == "article"]
    passages = [line for line, event in zip(lines, events, strict=True) if event == "passage"]
    assert events[:3] == ["facts", "facts", "article"]
    assert articles[::-1] == post(client, "generate", **body)
    assert "".join(passage["text"] for passage in passages) == articles[1]["text"]
    assert all(passage["synthetic"] for passage in passages)


def test_check_answers_as_the_python_api_does(client, tiny_run):
    rows = {
        "text": ["The mill burned down in 2019.", CLAIMS[0]],
        "evidence": ["The mill burned down in 2019.", None],
    }
    found = post(client, "check", rows["text"], evidence=rows["evidence"])
    assert found == list(fgray.check(pa.table(rows), tiny_run.index.folder).rows())
    assert found[0]["verdict"] == "supported"
    assert client.post("/v1/check", json={"texts": CLAIMS, "evidence": ["One."]}).status_code == 422


def test_rate_answers_as_the_python_api_does_and_names_a_mistake(client, tiny_run, outlets):
    articles = [{"source": row["source"], "text": row["text"]} for row in outlets[:5]]
    expected = fgray.rate(pa.Table.from_pylist(articles), tiny_run.folder / "rater")
    assert client.post("/v1/rate", json={"articles": articles}).json()["results"] == list(expected.rows())
    nameless = client.post("/v1/rate", json={"articles": [{"source": " ", "text": "One."}]})
    assert (nameless.status_code, nameless.json()["detail"][:21]) == (422, "1 rows name no source")


def metric(name):
    (address,) = metrics_addresses()
    token = {"authorization": f"Bearer {os.environ['RAY_AUTH_TOKEN']}"}
    page = httpx.get(address, headers=token, trust_env=False, timeout=60).raise_for_status().text
    return sum(map(float, re.findall(rf"^ray_{name}.* (\S+)$", page, re.M)))


def test_writing_stops_when_its_client_leaves(client, until):
    def after_a_short_article(batches):
        post(client, "generate", CLAIMS[:1], tokens=1)
        until(lambda: metric('fgray_batch_rows_count.*"Generation"') >= batches)

    body = {
        "texts": [f"The levee failed {day} days ago." for day in range(64)],
        "tokens": 512,
        "stream": True,
    }
    before, batches = metric("fgray_tokens_written_total"), metric('fgray_batch_rows_count.*"Generation"')
    with client.stream("POST", "/v1/generate", json=body):
        pass
    after_a_short_article(batches + 2)
    left = metric("fgray_tokens_written_total")
    client.post("/v1/generate", json=body)
    after_a_short_article(batches + 4)
    assert left - before < (metric("fgray_tokens_written_total") - left) / 2


def test_overload_is_told_to_come_back(client):
    body = {"texts": ["The mill burned down."] * 3, "evidence": ["The old mill burned down."] * 3}
    with ThreadPoolExecutor(90) as pool:
        answers = list(pool.map(lambda _: client.post("/v1/check", json=body), range(90)))
    assert {answer.status_code for answer in answers} == {200, 503}
    refused = next(answer for answer in answers if answer.status_code == 503)
    assert (refused.headers["retry-after"], "busy" in refused.json()["detail"]) == ("2", True)


def test_metrics_count_verdicts_and_the_logs_hold_no_text(client, until):
    import ray

    for route in ("retrieve", "generate", "detect", "check"):
        post(client, route, ["Quibblethorpe has 12 ferries."])
        client.post(f"/v1/{route}", json={"texts": ["Quibblethorpe", 7]})
    until(lambda: metric('fgray_verdicts_total.*verdict="abstain"'))
    until(lambda: metric('fgray_batch_rows_count.*"Detection"'))
    until(lambda: metric('serve_deployment_processing_latency_ms_count.*"Detection"'))
    logs = Path(ray._private.worker.global_worker.node.get_logs_dir_path())
    assert not [
        file for file in logs.rglob("*.*") if file.is_file() and b"Quibblethorpe" in file.read_bytes()
    ]


def test_another_address_needs_a_key(monkeypatch):
    monkeypatch.delenv("FGRAY_API_KEY", raising=False)
    with pytest.raises(fgray.FgrayError, match="FGRAY_API_KEY"):
        fgray.serve(host="0.0.0.0")
