"""The HTTP API and the page, in front of the deployments."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from fastapi.security import HTTPBearer
from ray.exceptions import RayActorError
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from fgray.core.errors import FgrayError
from fgray.core.records import Checked, Detected, Generated, Passage, Rated, Retrieved
from fgray.serving.guard import Guard
from fgray.serving.schemas import Answer, Articles, Claims, Health, Statements, Texts

_TRIES = 3  # replicas, should they die under a request
_UNAVAILABLE = (BackPressureError, DeploymentUnavailableError, RayActorError)
_EVENTS: dict[type, str] = {Retrieved: "facts", Passage: "passage", Generated: "article"}
_PAGE = {"/": "index.html", "/page.css": "page.css", "/page.js": "page.js"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


class Backend:
    def __init__(self, handles: Mapping[str, DeploymentHandle]) -> None:
        """The deployments, by the name of the route that each answers."""
        self.handles = handles

    def handle(self, route: str) -> DeploymentHandle:
        if route not in self.handles:
            raise HTTPException(404, f"This server does not {route}. It serves: {', '.join(self.handles)}.")
        return self.handles[route]

    async def call(self, route: str, **columns: Any) -> list[Any]:
        return await _retried(lambda: self.handle(route).remote(columns))

    async def writing(
        self, body: Claims, found: list[Retrieved] | None
    ) -> AsyncGenerator[Passage | Generated]:
        pieces: Any = self.handle("generate").options(stream=True).remote(body, found)
        try:
            async for piece in pieces:
                yield piece
        except BaseException:
            pieces.cancel()
            raise


async def _retried(call: Callable[[], Any]) -> Any:
    with suppress(*_UNAVAILABLE):
        for _ in range(_TRIES):
            with suppress(RayActorError):
                return await call()
    raise HTTPException(503, "The server is busy. Try again shortly.", {"Retry-After": "2"})


async def _backend(request: Request) -> Backend:
    return request.app.state.backend


Deployments = Annotated[Backend, Depends(_backend)]
_routes = APIRouter(prefix="/v1")


@_routes.post("/retrieve")
async def retrieve(body: Texts, backend: Deployments) -> Answer[Retrieved]:
    """The nearest documents and facts for each claim."""
    return Answer(results=await backend.call("retrieve", text=body.texts))


@_routes.post("/generate", response_model=Answer[Generated])
async def generate(body: Claims, backend: Deployments) -> Any:
    """A labelled, watermarked article for each claim."""
    backend.handle("generate")
    found = await backend.call("retrieve", text=body.texts) if "retrieve" in backend.handles else None

    async def answer() -> Any:
        pieces = backend.writing(body, found)
        if not body.stream:
            return Answer(results=sorted([each async for each in pieces], key=lambda each: int(each.id)))
        first = await anext(pieces)  # so that a refusal still gets its status
        return StreamingResponse(_lines([*(found or ()), first], pieces), media_type="application/x-ndjson")

    return await _retried(answer)


async def _lines(first: list[Any], rest: AsyncGenerator[Passage | Generated]) -> AsyncIterator[str]:
    def line(record: Any) -> str:
        return json.dumps({"event": _EVENTS[type(record)], **record.model_dump()}) + "\n"

    async with aclosing(rest):
        yield "".join(map(line, first))
        try:
            async for piece in rest:
                yield line(piece)
        except _UNAVAILABLE:
            yield json.dumps({"event": "error", "detail": "The writer stopped. Try again."}) + "\n"


@_routes.post("/detect")
async def detect(body: Texts, backend: Deployments) -> Answer[Detected]:
    """Whether each text is machine-written."""
    return Answer(results=await backend.call("detect", text=body.texts))


@_routes.post("/check")
async def check(body: Statements, backend: Deployments) -> Answer[Checked]:
    """Whether each text's claims are supported, by its evidence or else by the index."""
    evidence = body.evidence or [None] * len(body.texts)
    return Answer(results=await backend.call("check", text=body.texts, evidence=evidence))


@_routes.post("/rate")
async def rate(body: Articles, backend: Deployments) -> Answer[Rated]:
    """The factuality of each source."""
    columns = {name: [getattr(each, name) for each in body.articles] for name in ("source", "text", "title")}
    return Answer(results=await backend.call("rate", **columns))


async def _invalid(request: Request, error: Any) -> Response:
    """FastAPI's own answer repeats the input, which may be huge or not encodable."""
    faults = [{"loc": each["loc"], "msg": each["msg"]} for each in error.errors()[:10]]
    return Response(json.dumps({"detail": faults}), 422, media_type="application/json")


async def _mistake(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(getattr(error, "cause", error))}, 422)


def _page_file(name: str) -> Callable[[], Awaitable[Response]]:
    async def send() -> Response:
        return FileResponse(Path(__file__).with_name("page") / name, headers=_PAGE_HEADERS)

    return send


class Ingress:
    def __init__(self, handles: Mapping[str, DeploymentHandle], digest: bytes | None) -> None:
        self._backend, self._digest = Backend(handles), digest

    def __serve_build_asgi_app__(self) -> FastAPI:
        api = FastAPI(
            title="fgray", description="Is it machine-written, supported, and from a reliable source?"
        )
        api.state.backend = self._backend
        described = [Depends(HTTPBearer())] if self._digest else []  # for /docs; the guard checks the key
        api.include_router(_routes, dependencies=described)
        for path, name in _PAGE.items():
            api.get(path, include_in_schema=False)(_page_file(name))

        @api.get("/healthz")
        async def healthz() -> Health:
            """What is served. It answers once every deployment has been ready."""
            return Health(serving=list(self._backend.handles), needs_key=self._digest is not None)

        api.add_exception_handler(RequestValidationError, _invalid)
        api.add_exception_handler(FgrayError, _mistake)
        api.add_middleware(Guard, self._digest, {*_PAGE, "/healthz", "/docs", "/openapi.json"})
        return api
