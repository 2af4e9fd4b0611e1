"""The HTTP API, in front of the deployments."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from ray import serve
from ray.serve.handle import DeploymentHandle

from fgray.core.records import Detected, Generated, Retrieved
from fgray.corpus.options import Role
from fgray.corpus.reader import open_corpus
from fgray.generation.prompt import Prompt
from fgray.serving.schemas import MOST_BYTES, Answer, Claims, Health, Texts

_LOOPBACK = ("127.0.0.1", "localhost")

api = FastAPI(title="fgray", description="Sourced facts, labelled synthetic articles, and detection.")


@api.middleware("http")
async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Keep out pages of other sites, which a browser lets call loopback, and bodies too large to parse."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if host.partition(":")[0].lower() not in _LOOPBACK or origin not in (None, f"http://{host}"):
        return JSONResponse({"detail": "This server answers only requests to and from localhost."}, 403)
    if "transfer-encoding" in request.headers:
        return JSONResponse({"detail": "Send the body with a Content-Length."}, 411)
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        return JSONResponse({"detail": f"A body may have {MOST_BYTES:,} bytes at most."}, 413)
    return await answer(request)


@api.exception_handler(RequestValidationError)
async def _invalid(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the input, which may be huge or not encodable."""
    return JSONResponse(
        {"detail": [{"loc": each["loc"], "msg": each["msg"]} for each in error.errors()[:10]]}, 422
    )


def _rows(texts: list[str], role: Role) -> list[dict[str, Any]]:
    with open_corpus(texts, role) as corpus:
        return corpus.read().to_pylist()


@serve.deployment(max_ongoing_requests=256)
@serve.ingress(api)
class Ingress:
    def __init__(self, handles: dict[str, DeploymentHandle]) -> None:
        """The deployments, by the name of the folder that each serves."""
        self._handles = handles

    def _handle(self, kind: str) -> DeploymentHandle:
        if kind not in self._handles:
            raise HTTPException(404, f"The folder being served has no {kind}.")
        return self._handles[kind]

    async def _each(self, kind: str, items: Iterable[Any]) -> list[Any]:
        return await asyncio.gather(*map(self._handle(kind).remote, items))

    @api.get("/healthz")
    async def healthz(self) -> Health:
        """Answers once every deployment can."""
        await asyncio.gather(*(handle.ready.remote() for handle in self._handles.values()))
        return Health(serving=list(self._handles))

    @api.post("/v1/retrieve")
    async def retrieve(self, body: Texts) -> Answer[Retrieved]:
        """The nearest documents and facts for each claim."""
        return Answer(results=await self._each("index", _rows(body.texts, "claims")))

    @api.post("/v1/generate")
    async def generate(self, body: Claims) -> Answer[Generated]:
        """A labelled, watermarked article for each claim."""
        self._handle("model")
        rows = _rows(body.texts, "claims")
        facts = [row.facts for row in await self._each("index", rows)] if "index" in self._handles else None
        prompts = [
            Prompt(row["id"], row["claim"] or "", facts[at] if facts else [], body.seed, body.tokens)
            for at, row in enumerate(rows)
        ]
        return Answer(results=await self._each("model", prompts))

    @api.post("/v1/detect")
    async def detect(self, body: Texts) -> Answer[Detected]:
        """Whether each text is machine-written."""
        return Answer(results=await self._each("detector", _rows(body.texts, "texts")))
