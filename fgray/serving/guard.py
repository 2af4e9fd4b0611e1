"""Who may call the server, and with how much."""

import hashlib
import hmac
import ipaddress
import os
import re
from collections.abc import Collection
from dataclasses import dataclass

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fgray.core.errors import FgrayError
from fgray.serving.schemas import MOST_BYTES

_KEY = "FGRAY_API_KEY"
_LOCAL_HOST = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.I)
_TOO_LARGE = f"A body may have {MOST_BYTES:,} bytes at most."


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return address == "localhost"


def key_digest(*, needed: bool) -> bytes | None:
    """Of the key in the environment. Only this reaches the replicas, and so Ray's store and dashboard."""
    key = os.environ.get(_KEY, "").strip()
    if not key and not needed:
        return None
    if not re.fullmatch(r"[!-~]{16,}", key):
        raise FgrayError(
            f"Set {_KEY} to a secret of 16 or more ASCII characters, such as `openssl rand -hex 24` prints. "
            "Only a server on loopback can do without one."
        )
    return hashlib.sha256(key.encode()).digest()


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    digest: bytes | None
    public: Collection[str]  # the paths that need no key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > MOST_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, limited, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if self.digest is None:
            if not _is_local(scope, headers):
                return JSONResponse(
                    {"detail": "This server answers only requests to and from localhost."}, 403
                )
        elif scope["path"] not in self.public and not _has_key(headers, self.digest):
            detail = "Send the API key in the header `Authorization: Bearer KEY`."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return JSONResponse({"detail": _TOO_LARGE}, 413)
        return None


def _is_local(scope: Scope, headers: Headers) -> bool:
    """A browser lets the pages of other sites call loopback, so the caller's address is not enough."""
    host, (caller, _) = headers.get("host", ""), scope["client"] or ("", 0)
    same_site = headers.get("origin") in (None, f"http://{host}")
    return same_site and is_loopback(caller) and _LOCAL_HOST.fullmatch(host) is not None


def _has_key(headers: Headers, digest: bytes) -> bool:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    given = hashlib.sha256(key.strip().encode()).digest()
    return scheme.lower() == "bearer" and hmac.compare_digest(given, digest)
