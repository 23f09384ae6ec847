"""What every request passes through, as ASGI middleware."""

import ipaddress
import urllib.parse
from collections.abc import Awaitable, Callable, Collection, MutableMapping
from typing import Any

from . import limits

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

# Shiny evaluates the conditions of panels, and its components come with inline code.
_POLICY = (
    b"default-src 'self' 'unsafe-inline' 'unsafe-eval'; img-src 'self' data:; "
    b"frame-ancestors 'none'"
)
_HEADERS = [(b"content-security-policy", _POLICY), (b"x-content-type-options", b"nosniff")]


class Guard:
    """Another site can point a name of its own at this machine, so only `names` are served.

    It cannot do that with an address. Any port will do, for the sake of tunnels.
    """

    def __init__(self, application: Application, names: Collection[str], *, loopback: bool) -> None:
        self._application, self._loopback = application, loopback
        self._names = {"localhost", *(name.lower() for name in names)}

    def _is_own(self, host: str) -> bool:
        try:
            name = urllib.parse.urlsplit(f"//{host}").hostname or ""
            if name in self._names:
                return True
            return ipaddress.ip_address(name).is_loopback or not self._loopback
        except ValueError:
            return False

    def _refusal(self, headers: dict[str, str]) -> tuple[int, str] | None:
        if not self._is_own(host := headers.get("host", "")):
            return 403, "The page is not served under this host name."
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return 403, "The page takes no requests from other sites."
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not length.isdecimal():
            return 411, "An upload must state its length."
        if int(length) > limits.UPLOAD_BYTES:
            return 413, limits.UPLOAD_REFUSAL
        return None

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        headers = {
            name.decode("latin-1"): value.decode("latin-1")
            for name, value in scope.get("headers", ())
        }
        if scope["type"] == "lifespan" or not (refusal := self._refusal(headers)):
            await self._application(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            status, text = refusal
            plain = [(b"content-type", b"text/plain; charset=utf-8")]
            await send({"type": "http.response.start", "status": status, "headers": plain})
            await send({"type": "http.response.body", "body": text.encode()})
