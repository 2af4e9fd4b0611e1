"""Downloads from a stand-in for the hub, on loopback."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT = "a" * 40
SCRIPT = """
import time
time.sleep = lambda seconds: None  # between the client's retries
from fgray.core.errors import FgrayError
from fgray.core.pretrained import pretrained_folder
for name in ("a/missing", "a/bare", "a/cut", "a/cut", "a/whole"):
    try:
        print(sorted(file.name for file in pretrained_folder(name).iterdir()))
    except FgrayError as error:
        print(error)
"""


class Hub(BaseHTTPRequestHandler):
    """`bare` has no weights, and the connection breaks on those of `cut`."""

    def do_HEAD(self):
        names = ["config.json"] + ["model.safetensors"] * ("/bare" not in self.path)
        if "/tree/" in self.path:
            answer = [{"type": "file", "path": name, "size": 2, "oid": f"{len(name):040}"} for name in names]
        else:
            answer = {"id": "a/b", "sha": COMMIT} if "/api/" in self.path else {}
        body = json.dumps(answer).encode()
        self.send_response(404 if "/missing" in self.path else 200)
        self.send_header("Content-Length", len(body))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f"{len(self.path.rpartition('/')[2]):040}")
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        if not ("/cut" in self.path and self.path.endswith(".safetensors")):
            self.wfile.write(body)


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    others = {k: v for k, v in os.environ.items() if not k.startswith("HF_") and "proxy" not in k.lower()}
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        own = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": tmp_path_factory.mktemp("hub"),
        }
        yield subprocess.check_output(
            [sys.executable, "-c", SCRIPT], env=others | own, text=True
        ).splitlines()
        hub.shutdown()


def test_a_model_that_cannot_be_had_is_named_with_the_cause(answers):
    assert answers[0].startswith("Cannot get the model 'a/missing'")
    assert "came without *.safetensors" in answers[1]


def test_a_broken_download_never_passes_for_a_model(answers):
    assert [answer[:28] for answer in answers[2:4]] == ["Cannot get the model 'a/cut'"] * 2
    assert answers[4] == "['config.json', 'model.safetensors']"
