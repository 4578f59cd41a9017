"""Refuse a request before its body is read: from another site, too large, or one too many."""

import asyncio
import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

FORM_BYTES = 2**14
"""Room for the fields and headers that come with a file of the limit's size."""
MOST_UPLOADS = 24
"""Arriving, waiting or at work. Each may fill the temporary folder and hold one of 40 threads."""
STALLED_S = 60.0
"""A client that sends nothing for this long gives its place up."""
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


class Guard:
    """Refuses a Host that is not this server's, and an Origin that is not its own page's.

    Any site can point a name of its own at this machine, so only known names pass.
    """

    def __init__(self, app: ASGIApp, host: str, limit_mb: int) -> None:
        self._app, self._public, self._limit_mb = app, not is_loopback(host), limit_mb
        own = socket.gethostname().lower()
        self._names = {host.lower(), own, f"{own}.local"} if self._public else set()
        self._uploads = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        async def receive_in_time() -> Message:
            try:
                return await asyncio.wait_for(receive(), STALLED_S)
            except TimeoutError:
                raise HTTPException(408, f"nothing has arrived for {STALLED_S:g} s") from None

        if scope["type"] != "lifespan" and (fault := self._fault(Headers(scope=scope))):
            http = scope["type"] == "http"
            refusal = JSONResponse({"error": fault[1]}, fault[0]) if http else WebSocketClose(1008)
            await refusal(scope, receive, send_guarded)
        elif scope.get("method") != "POST":
            await self._app(scope, receive, send_guarded)
        elif self._uploads >= MOST_UPLOADS:
            busy = {"error": f"the server already has {MOST_UPLOADS} requests; try again soon"}
            await JSONResponse(busy, 429, {"Retry-After": "1"})(scope, receive, send_guarded)
        else:
            self._uploads += 1
            try:
                await self._app(scope, receive_in_time, send_guarded)
            finally:
                self._uploads -= 1

    def _fault(self, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        if not (is_loopback(name) or name in self._names or (self._public and _address(name))):
            return 403, "the Host header does not name this server"
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return 403, "the request comes from another site's page"
        if int(headers.get("content-length", 0)) > self._limit_mb * 10**6 + FORM_BYTES:
            return 413, f"the upload is over the limit of {self._limit_mb} MB"
        return None
