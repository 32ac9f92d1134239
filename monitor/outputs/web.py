"""The listener: metrics, status and probes, all from the board."""

import socket
import threading

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from monitor import __version__
from monitor.config.fields import split_address
from monitor.errors import PriorwatchError, explain
from monitor.outputs.board import Board
from monitor.outputs.documents import status_document
from monitor.outputs.exposition import CONTENT_TYPE, process_metrics
from monitor.outputs.terminal import status_text


def application(board: Board) -> Starlette:
    def metrics(_: Request) -> Response:
        return Response(board.metrics() + process_metrics(), media_type=CONTENT_TYPE)

    def status(_: Request) -> Response:
        models = [status_document(snapshot) for snapshot in board.snapshots]
        return JSONResponse({"version": __version__, "ready": board.ready, "models": models})

    def home(_: Request) -> Response:
        text = status_text(board.snapshots) or "The first cycle is still running."
        links = "See also /metrics and /api/v1/status."
        return PlainTextResponse(
            f"priorwatch {__version__}\n\n{text}\n\n{links}\n", headers={"X-Content-Type-Options": "nosniff"}
        )

    async def healthy(_: Request) -> Response:
        return PlainTextResponse("healthy\n")

    async def ready(_: Request) -> Response:
        return PlainTextResponse("ready\n") if board.ready else PlainTextResponse("loading\n", 503)

    routes = {"/": home, "/metrics": metrics, "/api/v1/status": status, "/-/healthy": healthy, "/-/ready": ready}
    return Starlette(
        routes=[Route(path, endpoint) for path, endpoint in routes.items()],
        middleware=[Middleware(GZipMiddleware, compresslevel=1)],
    )


class Listener:
    """Binds at once, so that a port in use stops the start rather than a thread."""

    def __init__(self, address: str, app: Starlette) -> None:
        host, port = split_address(address)
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            cause = explain(error).partition(" (while")[0]
            raise PriorwatchError(
                f"cannot listen on {address}: {cause}; choose another address with --listen"
            ) from None
        # Accepted sockets inherit this; without it each small reply waits for a delayed ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"
        self._server = uvicorn.Server(
            uvicorn.Config(
                app, log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=2
            )
        )
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), name="web", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(5)
        self._socket.close()
