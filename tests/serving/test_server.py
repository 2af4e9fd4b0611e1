import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import fgray
from fgray.serving.server import serving

CLAIMS = ["The Marlpit levee failed and flooded Dunnowick.", "Wolves have come back to the valley."]


@pytest.fixture(scope="module")
def client(tiny_run):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        serving(tiny_run.folder, port=port) as address,
        httpx.Client(base_url=address, timeout=60, trust_env=False) as client,
    ):
        yield client


def post(client, path, texts, **more):
    return client.post(f"/v1/{path}", json={"texts": texts, **more}).raise_for_status().json()["results"]


def test_it_says_what_it_serves(client):
    assert client.get("/healthz").json() == {"serving": ["index", "model", "detector"]}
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
    assert client.post("/v1/detect", content=b" " * (16 * 2**20 + 1)).status_code == 413


@pytest.mark.parametrize("header", [{"host": "news.example"}, {"origin": "https://news.example"}])
def test_another_sites_page_is_refused(client, header):
    assert client.post("/v1/retrieve", json={"texts": CLAIMS}, headers=header).status_code == 403


def test_a_port_in_use_is_named(tiny_run):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(fgray.FgrayError, match="--port"):
        fgray.serve(tiny_run.folder, port=taken.getsockname()[1])
