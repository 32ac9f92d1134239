"""The listener: metrics, the status page and probes, all from the board."""

import asyncio
import logging
import socket
import ssl
import threading
from collections.abc import Awaitable, Callable
from importlib.resources import files
from ipaddress import ip_address

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from monitor import __version__
from monitor.config.fields import split_address
from monitor.errors import PriorwatchError, explain
from monitor.outputs import pages
from monitor.outputs.access import Access
from monitor.outputs.board import Board
from monitor.outputs.exposition import CONTENT_TYPE, gzipped_page, page, process_metrics, render, texts
from monitor.outputs.samples import sample
from monitor.outputs.status import status_document

log = logging.getLogger(__name__)

#: These tell nothing about any model. Every other path, present or future, asks for the credentials.
_OPEN = ("/-/healthy", "/-/ready", "/runbook")
_PAGE_HEADERS = {
    "Content-Security-Policy": f"{pages.POLICY}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def _guarded(app: ASGIApp, access: Callable[[], Access]) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        rules = access()
        if scope["path"] in _OPEN or rules.admits(Headers(scope=scope).get("authorization", "")):
            await app(scope, receive, send)
        else:
            challenge = {"WWW-Authenticate": f'{rules.scheme} realm="priorwatch"'}
            await PlainTextResponse("wrong or missing credentials\n", 401, challenge)(scope, receive, send)

    return guard


def application(
    board: Board,
    access: Callable[[], Access] = Access,
    reload: Callable[[], str | None] = lambda: None,
    runbook_url: Callable[[], str | None] = lambda: None,
) -> Starlette:
    """`access` and `runbook_url` are asked on each request, as a reload changes them. `reload` returns its fault."""

    def metrics(request: Request) -> Response:
        # The shipped rules and dashboards take their links from this, so that one setting moves them all.
        link = texts([render(sample("runbook_info", 1, url))]) if (url := runbook_url()) else ()
        pieces = [*board.metric_texts(), *link, process_metrics()]
        if "gzip" not in request.headers.get("accept-encoding", ""):
            return Response(page(pieces), media_type=CONTENT_TYPE)
        headers = {"Content-Encoding": "gzip", "Vary": "Accept-Encoding"}
        return Response(gzipped_page(pieces), headers=headers, media_type=CONTENT_TYPE)

    def status(_: Request) -> Response:
        models = [status_document(snapshot) for snapshot in board.snapshots]
        return JSONResponse({"version": __version__, "ready": board.ready, "models": models})

    def overview(_: Request) -> Response:
        return HTMLResponse(pages.overview_page(board.snapshots, board.ready), headers=_PAGE_HEADERS)

    def model(request: Request) -> Response:
        name, segment = request.query_params.get("name"), request.query_params.get("segment", "all")
        for snapshot in board.snapshots:
            if snapshot.model == name and segment in snapshot.verdicts:
                return HTMLResponse(pages.model_page(snapshot, segment, runbook_url()), headers=_PAGE_HEADERS)
        return PlainTextResponse("no such model or segment; the status page lists those there are\n", 404)

    visitors = asyncio.Lock()

    def in_turn(handler: Callable[[Request], Response]) -> Callable[[Request], Awaitable[Response]]:
        """Visitors queue for one thread, so that no crowd of them takes the threads that scrapes need."""

        async def wait(request: Request) -> Response:
            async with visitors:
                return await run_in_threadpool(handler, request)

        return wait

    def runbook(_: Request) -> Response:
        return HTMLResponse(files("monitor.outputs").joinpath("runbook.html").read_bytes())

    def reload_config(_: Request) -> Response:
        if not access().may_reload:
            return PlainTextResponse("reload over HTTP is off; set web.enable_reload, or send SIGHUP\n", 403)
        fault = reload()
        return PlainTextResponse(f"{fault}\n", 500) if fault else PlainTextResponse("reloaded\n")

    async def healthy(_: Request) -> Response:
        return PlainTextResponse("healthy\n")

    async def ready(_: Request) -> Response:
        return PlainTextResponse("ready\n") if board.ready else PlainTextResponse("loading\n", 503)

    return Starlette(
        routes=[
            Route("/", in_turn(overview)),
            Route("/model", in_turn(model)),
            Route("/metrics", metrics),
            Route("/api/v1/status", in_turn(status)),
            Route("/runbook", runbook),
            Route("/-/healthy", healthy),
            Route("/-/ready", ready),
            Route("/-/reload", reload_config, methods=["POST"]),
        ],
        middleware=[Middleware(_guarded, access), Middleware(GZipMiddleware, compresslevel=1)],
    )


def _renewing(access: Callable[[], Access]) -> ssl.SSLContext:
    """A context that hands each new connection to the latest certificate."""

    def choose(connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        if latest := access().tls:
            connection.context = latest

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    # OpenSSL calls this for clients that name no server, too.
    context.sni_callback = choose
    return context


class Listener:
    """Binds at once, so that a port in use stops the start rather than a thread."""

    def __init__(self, address: str, app: Starlette, access: Callable[[], Access] = Access) -> None:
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
        bound, port = self._socket.getsockname()[:2]
        scheme = "https" if access().tls else "http"
        self.url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
        #: Where others may find it: "every interface" is no address to follow.
        self.link = f"{scheme}://{socket.gethostname()}:{port}" if ip_address(bound).is_unspecified else self.url
        if not ip_address(bound).is_loopback and not (access().tls and access().scheme):
            log.warning("%s is open beyond this machine without both TLS and a login; set them under web", self.url)
        self._server = uvicorn.Server(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                lifespan="off",
                ws="none",
                timeout_graceful_shutdown=2,
                ssl_context_factory=(lambda *_: _renewing(access)) if access().tls else None,
            )
        )
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), name="web", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(5)
        self._socket.close()
