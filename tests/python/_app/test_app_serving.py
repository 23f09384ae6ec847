"""Who the page answers, and how it starts."""

import asyncio
import socket
import sys

import pytest

from rsgcore import cli
from rsgcore._app import limits, serving
from rsgcore._app.guard import Guard


def answer(kind="http", loopback=True, **headers):
    """The first message sent, with no socket."""
    sent = []

    async def application(scope, receive, send):
        await send({"type": f"{kind}.response.start", "status": 200})

    async def send(message):
        sent.append(message)

    pairs = [
        (name.replace("_", "-").encode(), str(text).encode()) for name, text in headers.items()
    ]
    guard = Guard(application, ["Desk"], loopback=loopback)
    asyncio.run(guard({"type": kind, "headers": pairs}, None, send))
    return sent[0]


@pytest.mark.parametrize("host", ["localhost:80", "127.0.0.1:9000", "[::1]:1", "desk", "DESK:8"])
def test_the_pages_own_names_are_served(host):
    assert answer(host=host, origin=f"http://{host}")["status"] == 200


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "127.0.0.1.other.example", "", "[::1"]
)
@pytest.mark.parametrize("loopback", [True, False])
def test_a_foreign_host_is_refused(host, loopback):
    assert answer(host=host, loopback=loopback)["status"] == 403


def test_another_address_is_served_only_by_a_server_that_left_loopback():
    assert answer(host="192.0.2.1:8000")["status"] == 403
    assert answer(host="192.0.2.1:8000", loopback=False)["status"] == 200


@pytest.mark.parametrize("origin", ["http://other.example", "http://localhost:81", "null"])
def test_a_foreign_origin_is_refused(origin):
    assert answer(host="localhost:80", origin=origin)["status"] == 403
    assert answer("websocket", host="localhost:80", origin=origin)["type"] == "websocket.close"


def test_an_upload_is_refused_by_its_length_before_any_is_read():
    assert answer(host="localhost", content_length=limits.UPLOAD_BYTES)["status"] == 200
    assert answer(host="localhost", content_length=limits.UPLOAD_BYTES + 1)["status"] == 413
    assert answer(host="localhost", transfer_encoding="chunked")["status"] == 411


def test_leaving_loopback_gives_a_warning():
    assert [serving.exposure(address) for address in ("127.0.0.1", "::1")] == [None, None]
    assert all("no login" in serving.exposure(address) for address in ("0.0.0.0", "192.0.2.1"))


def error_of(capsys, *flags):
    assert cli.main(["app", *map(str, flags)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_a_port_in_use_is_one_line(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1, port {port}: Address already in use" in error_of(capsys, "--port", port)


def test_bad_flags_are_named(capsys):
    assert "--port must be" in error_of(capsys, "--port", 70000)
    assert "--host is empty" in error_of(capsys, "--host", "")


def test_without_the_extra_the_error_names_it(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "shiny", None)
    assert "pip install 'rsgcore[app]'" in error_of(capsys, "--port", 0)
