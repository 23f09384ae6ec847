"""The page on a socket."""

import contextlib
import ipaddress
import os
import socket
import sys

from .._support import _extras
from .guard import Guard

_MESSAGE_BYTES = 1 << 20  # uploads do not go through the web socket


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise ValueError(f"--port must be from 0 to 65535, not {port}")
    if not host.strip():
        raise ValueError("--host is empty: give an address, such as 127.0.0.1")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise ValueError(f"--host {host} is not an address or a name that is known here") from None
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        message = f"cannot listen on {host}, port {port}: {reason}. Try another --port or --host"
        raise OSError(message) from None


def exposure(address: str) -> str | None:
    """The warning for a server that listens there."""
    if ipaddress.ip_address(address).is_loopback:
        return None
    return (
        f"listening on {address}, with no login and no encryption: "
        "anyone who can reach it can upload tables and train on this machine"
    )


def serve(host: str, port: int) -> None:
    """Until Ctrl-C."""
    with listen(host, port) as listener:
        *_, uvicorn = (
            _extras.need(module, "app", "rsgcore app")
            for module in ("shiny", "matplotlib", "uvicorn")
        )
        from .page.visits import application

        address, port = listener.getsockname()[:2]
        names = [host]
        if warning := exposure(address):
            print(f"rsgcore: warning: {warning}", file=sys.stderr)
            names += [socket.gethostname(), socket.getfqdn()]
        config = uvicorn.Config(
            Guard(application(), names, loopback=not warning),
            log_level="warning",
            ws_max_size=_MESSAGE_BYTES,
            timeout_graceful_shutdown=2,
        )
        if ipaddress.ip_address(address).is_unspecified:
            address = socket.gethostname()
        shown = f"[{address}]" if ":" in address else address
        print(f"The page is at http://{shown}:{port}/ until you press Ctrl-C.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run(sockets=[listener])
