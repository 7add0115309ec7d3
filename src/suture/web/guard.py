"""What every request passes through: the checks before it is read, and the form of a refusal."""

import asyncio
import json
import logging
from dataclasses import asdict, dataclass
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from suture.web.access import Access

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; "
    "img-src data:; connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Refusal:
    """What is wrong, and the column, header or other part of the request that is at fault."""

    error: str
    field: str


class TooLargeError(Exception):
    pass


def answer(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """A dataclass as JSON. It is all ASCII, so that a request's broken text can be quoted back."""
    return Response(json.dumps(asdict(content)), status, headers, "application/json")


async def read_body(request: Request, most_bytes: int) -> bytes:
    """The body, held in memory. Reading stops at the limit, whatever length the request declares."""
    refusal = TooLargeError(f"The request is larger than {most_bytes:,} bytes, which is the limit.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise refusal
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > most_bytes:
            raise refusal
    return bytes(body)


@dataclass(frozen=True)
class Guard:
    """Middleware that checks access, and keeps patients' values out of caches and logs."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            return await (self._refusal(scope) or self.app)(scope, receive, send_with_headers)
        except ClientDisconnect:
            return None
        except asyncio.CancelledError:
            failure = answer(Refusal("The server was stopped before it could answer.", "body"), 503)
        except TooLargeError as error:
            failure = answer(Refusal(str(error), "body"), 413)
        except Exception as error:  # Its message could quote a value, so only its type is logged.
            logging.getLogger(__name__).error("A request failed with %s.", type(error).__name__)
            failure = answer(
                Refusal("suture failed on this request, through a fault of its own.", "body"), 500
            )
        return await failure(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not self.access.allows_host(headers.get("host", "")):
            return answer(Refusal("Open this server as localhost or 127.0.0.1.", "Host"), 400)
        if not self.access.allows_credentials(headers.get("authorization", "")):
            refusal = Refusal("Give the token, as the password or as 'Bearer TOKEN'.", "Authorization")
            return answer(refusal, 401, {"WWW-Authenticate": 'Basic realm="suture"'})
        if scope["method"] == "POST" and headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return answer(Refusal("Other sites' pages cannot use this server.", "Sec-Fetch-Site"), 403)
        return None
