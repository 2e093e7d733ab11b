"""The addresses, and the checks that every request passes."""

import hashlib
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from relay_cli.errors import RelayError
from relay_cli.runs import trees
from relay_cli.ui import pages, rendering
from relay_cli.ui.changes import Changes

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]
PAGE_LIMIT = 500


def build(browser_key: str, api_key: str) -> ASGIApp:
    changes = Changes()

    def page(path: str, template: str, view: Callable[..., dict[str, Any]]) -> Route:
        def endpoint(request: Request) -> Response:
            token = changes.token()  # before the reading, so that a change during it is not missed
            try:
                context, status = view(**request.path_params, show_all="all" in request.query_params), 200
            except (RelayError, OSError) as error:
                context, status = {"problem": str(error)}, 404 if isinstance(error, pages.NotFound) else 200
            name = "problem.html" if "problem" in context else template
            return HTMLResponse(rendering.render(name, {**context, "token": token, "path": request.url.path}), status)

        return Route(path, endpoint)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        changes.close()

    async def token(request: Request) -> Response:
        return PlainTextResponse(changes.token())

    routes = [
        page("/", "overview.html", pages.overview),
        page("/programs/{slug}", "program.html", pages.program),
        page("/projects/{slug}", "project.html", pages.project),
        page("/runs", "runs.html", pages.runs),
        page("/runs/{key:path}", "run.html", pages.run),
        page("/team", "team.html", pages.teams),
        Route("/changes", token),
        Route("/v1/runs", _runs),
        Route("/v1/workflows/{key:path}", _workflow),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    return _Gate(Starlette(routes=routes, lifespan=lifespan), browser_key, api_key)


def _runs(request: Request) -> Response:
    def number(name: str, default: int) -> int:
        text = request.query_params.get(name, str(default))
        if not (text.isascii() and text.isdecimal() and len(text) < 10):
            raise HTTPException(400, f"{name} must be a whole number")
        return int(text)

    limit, offset, (forest, _) = max(1, min(number("limit", 50), PAGE_LIMIT)), number("offset", 0), pages.forest()
    found = forest.roots() if request.query_params.get("roots") in ("true", "1") else forest.every()
    following = offset + limit if offset + limit < len(found) else None
    listed = [forest.view(run) for run in found[offset : offset + limit]]
    return JSONResponse({"runs": listed, "total": len(found), "next_offset": following})


def _workflow(request: Request) -> Response:
    tree = pages.forest()[0].tree(request.path_params["key"])
    return JSONResponse(trees.workflow(tree)) if tree else JSONResponse({"error": "no such workflow"}, 404)


class _Gate:
    def __init__(self, app: ASGIApp, browser_key: str, api_key: str) -> None:
        self._app, self._browser_key, self._api_key = app, browser_key, api_key
        # Cookies do not tell ports apart, so two homes must not share a name.
        self._cookie = f"relay-{hashlib.sha256(browser_key.encode()).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        answer = self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_with_headers)

    def _answer(self, request: Request) -> Response | None:
        """Return the response to a request that must not reach its route, or None to let it through."""
        # A hostile page can point a name of its own at this address, but cannot change the Host that it sends.
        if request.headers.get("host", "").partition(":")[0].lower() not in ("127.0.0.1", "localhost"):
            return PlainTextResponse("This server answers only as 127.0.0.1 or localhost.", 403)
        if request.method not in ("GET", "HEAD"):
            return PlainTextResponse("These pages change nothing.", 405, {"allow": "GET, HEAD"})
        if _same(request.query_params.get("key", ""), self._browser_key):
            response = RedirectResponse("/" + request.url.path.lstrip("/\\"), 303)
            response.set_cookie(self._cookie, self._browser_key, httponly=True, samesite="lax")
            return response
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if (scheme.lower() == "bearer" and _same(given, self._api_key)) or _same(
            request.cookies.get(self._cookie, ""), self._browser_key
        ):
            return None
        return PlainTextResponse("Open the address that `relay ui` prints.", 401, {"www-authenticate": "Bearer"})


def _same(given: str, key: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), key.encode())
