"""Keeping web pages out of the servers.

Any page in a user's browser can send requests to 127.0.0.1, and whoever can reach Prefect's API can run
programs and move the hand.
"""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK = ("127.0.0.1", "::1", "localhost")


class LoopbackOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and not _is_local(Headers(scope=scope)):
            refusal = PlainTextResponse("Only pages of this server may use it.", 403)
            app = refusal if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send)


def _is_local(headers: Headers) -> bool:
    host = headers.get("host", "")
    return (
        urlsplit(f"//{host}").hostname in LOOPBACK
        and headers.get("origin", f"http://{host}") == f"http://{host}"
    )
