import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from fgray.core.errors import FgrayError
from fgray.serving.guard import Guard, key_digest
from fgray.serving.plan import Plan

KEY = "a-key-of-some-length"


def status(digest=None, path="/v1/detect", caller="127.0.0.1", **headers):
    """404 means that the request got through."""
    client = TestClient(Guard(FastAPI(), digest, {"/"}), "http://localhost:8000", client=(caller, 1))
    return client.get(path, headers=headers).status_code


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "127.0.0.1:1", "[::1]:8000"])
def test_without_a_key_local_pages_get_through(host):
    assert status(host=host) == status(host=host, origin=f"http://{host}") == 404


@pytest.mark.parametrize(
    "request_",
    [
        {"host": "localhost.news.example"},
        {"host": "127.0.0.1.news.example"},
        {"origin": "http://localhost:9"},
        {"origin": "null"},
        {"caller": "192.0.2.1"},
    ],
    ids=str,
)
def test_without_a_key_all_others_are_refused(request_):
    assert status(**request_) == 403


def test_with_a_key_only_the_public_paths_do_without_it(monkeypatch):
    monkeypatch.setenv("FGRAY_API_KEY", KEY + "\n")
    digest, afar = key_digest(needed=False), {"caller": "192.0.2.1", "host": "news.example"}
    assert status(digest, authorization=f"bearer {KEY}", **afar) == status(digest, "/", **afar) == 404
    assert status(digest) == status(digest, authorization=f"Bearer {KEY}x") == 401


def test_a_short_key_is_refused(monkeypatch):
    monkeypatch.setenv("FGRAY_API_KEY", "secret")
    with pytest.raises(FgrayError, match="16 or more"):
        key_digest(needed=False)


def test_a_serve_config_needs_a_key(monkeypatch, shared_ray):
    from fgray.serving.application import build

    monkeypatch.delenv("FGRAY_API_KEY", raising=False)
    with pytest.raises(FgrayError, match="FGRAY_API_KEY"):
        build(Plan())


def test_with_no_work_the_built_in_detector_is_served(tmp_path):
    assert Plan().arguments() == {"detect": (None, None)}
    with pytest.raises(FgrayError, match="nothing to check with"):
        Plan(only=["check"]).arguments()
    with pytest.raises(FgrayError, match="holds no index"):
        Plan(work=str(tmp_path)).arguments()
