"""The explorer's server. It answers only this machine, and only requests that have its token."""

import contextlib
import secrets
import socket
import threading
import warnings
import webbrowser
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from jobs.explorer.files import download, fit_upload
from jobs.explorer.panels import Panels
from jobs.explorer.view import View
from schemas.errors import InputError
from screen.api.database import Database

_HOST = "127.0.0.1"
_STATIC = Path(__file__).parent / "static"
# The browser then loads nothing from elsewhere, and runs no script that a name might smuggle in.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def serve(database: Database, name: str, port: int, open_browser: bool) -> None:
    token = secrets.token_urlsafe(24)
    app = make_app(database, name, token)
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise InputError(f"port {port} cannot be used ({error.strerror}): choose another") from None
    address = f"http://{_HOST}:{listener.getsockname()[1]}/?token={token}"
    print(address, flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    # The code that draws molecules is slow to load, and can do so while the browser starts.
    threading.Thread(target=_load_drawing, daemon=True).start()
    # What a query warns of, the page says itself.
    warnings.simplefilter("ignore", UserWarning)
    config = uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=2)
    with listener, contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def make_app(database: Database, name: str, token: str) -> Starlette:
    panels = Panels(database, name)

    def of_view(answer: Callable[[View], Any]) -> Callable[[Request], Response]:
        return lambda request: JSONResponse(answer(View.of(request.query_params)))

    async def guard(request: Request, call: Callable[[Request], Awaitable[Response]]) -> Response:
        given = request.query_params.get("token", "").encode()
        # The page's own scripts and styles hold nothing of the user's.
        if request.url.path.startswith("/static/") or secrets.compare_digest(given, token.encode()):
            response = await call(request)
        else:
            response = PlainTextResponse("Open the address that `pahscreen explore` printed.", 403)
        response.headers.update(_HEADERS)
        return response

    plotly = str(files("plotly") / "package_data/plotly.min.js")
    routes = [
        Route("/", lambda _: FileResponse(_STATIC / "index.html")),
        Route("/static/plotly.js", lambda _: FileResponse(plotly)),
        Mount("/static", StaticFiles(directory=_STATIC)),
        Route("/api/start", lambda _: JSONResponse(panels.start())),
        Route("/api/list", of_view(panels.molecules)),
        Route("/api/density", of_view(panels.density)),
        Route("/api/spectra", of_view(panels.spectra)),
        Route("/api/download", lambda request: download(panels, request)),
        Route("/api/fit", fit_upload, methods=["POST"]),
    ]
    middleware = [
        Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"], www_redirect=False),
        Middleware(BaseHTTPMiddleware, dispatch=guard),
    ]
    handlers: Any = dict.fromkeys((InputError, OSError), _explain)
    return Starlette(routes=routes, middleware=middleware, exception_handlers=handlers)


def _load_drawing() -> None:
    from screen.plots.drawing import drawing_of

    drawing_of("c1ccccc1")


def _explain(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400)
