"""The addresses."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from relay_cli.errors import RelayError
from relay_cli.runs import trees
from relay_cli.ui import acts, pages, project_page, rendering
from relay_cli.ui.access import Keys, WriteAccess
from relay_cli.ui.changes import Changes

SHOWN = 50  # of a long list, until the user asks for all
PAGE_LIMIT = 500
FORM_LIMIT = 256 << 10


def build(browser_key: str, api_key: str, writing: WriteAccess | None = None) -> ASGIApp:
    changes, counts = Changes(), dict[str, int]()  # of what waits, as of the last change

    def page(path: str, template: str, view: Callable[..., dict[str, Any]], most: int = SHOWN) -> Route:
        def endpoint(request: Request) -> Response:
            token = changes.token(request.url.path)  # before the reading, so that a change during it is not missed
            try:
                context, status = view(**request.path_params), 200
            except (RelayError, OSError) as error:
                context, status = {"problem": str(error)}, 404 if isinstance(error, pages.NotFound) else 200
            count = context.get("waiting_count", counts.get(token))
            if count is None:
                count = pages.waiting_count()
            counts.clear()
            context["waiting_count"] = counts[token] = count
            context["is_read_only"] = writing is None
            context["most"] = None if "all" in request.query_params else most
            name = "problem.html" if "problem" in context else template
            return HTMLResponse(rendering.render(name, {**context, "token": token, "path": request.url.path}), status)

        return Route(path, endpoint)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        changes.close()

    async def token(request: Request) -> Response:
        return PlainTextResponse(changes.token(request.query_params.get("page", "")))

    async def unlock(request: Request) -> Response:
        secret = writing and writing.exchange((await _fields(request)).get("code", ""))
        spent = "This address has been used. Press Enter where `relay ui` runs, for a new one."
        return PlainTextResponse(secret) if secret else PlainTextResponse(spent, 403)

    async def may_act(request: Request) -> Response:
        return PlainTextResponse("yes")  # `Keys` lets no other request come this far

    async def lost(request: Request, error: Exception) -> Response:
        context: dict[str, Any] = {"problem": "There is nothing at this address.", "token": changes.token(), "path": ""}
        context |= {"is_read_only": writing is None}
        return HTMLResponse(rendering.render("problem.html", context), 404)

    routes = [
        Route("/unlock", unlock, methods=["POST"]),
        Route("/may-act", may_act, methods=["POST"]),
        Route("/logs/{run_id}", _log),
        Route("/act/{name}", _act, methods=["POST"]),
        Route("/projects/{slug}/diff", _diff),
        Route("/projects/{slug}/pictures/{name}", _picture),
        page("/archived", "archived.html", pages.archived),
        page("/reviews/{address}", "review.html", pages.review),
        page("/", "overview.html", pages.overview),
        page("/programs/{slug}", "program.html", pages.program),
        page("/projects/{slug}", "project.html", project_page.page),
        page("/runs", "runs.html", pages.runs),
        page("/runs/{key:path}", "run.html", pages.run),
        page("/team", "team.html", pages.teams, 4 * SHOWN),
        Route("/changes", token),
        Route("/v1/runs", _runs),
        Route("/v1/workflows/{key:path}", _workflow),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    return Keys(
        Starlette(routes=routes, lifespan=lifespan, exception_handlers={404: lost}), browser_key, api_key, writing
    )


async def _fields(request: Request) -> dict[str, str]:
    body = b""
    async for part in request.stream():
        if len(body := body + part) > FORM_LIMIT:
            raise HTTPException(413, "The text is over 256 KB.")
    try:
        return {str(name): str(value) for name, value in json.loads(body).items()}
    except (ValueError, AttributeError):
        raise HTTPException(400, "The body must be a JSON object.") from None


async def _act(request: Request) -> Response:
    try:
        return PlainTextResponse(
            await run_in_threadpool(acts.perform, request.path_params["name"], await _fields(request))
        )
    except (RelayError, OSError) as error:
        return PlainTextResponse(getattr(error, "message", str(error)), 409)


def _diff(request: Request) -> Response:
    try:
        context = project_page.diff(request.path_params["slug"], request.query_params.get("path", ""))
    except RelayError as error:
        return PlainTextResponse(error.message, 404)
    return HTMLResponse(rendering.render("diff.html", context))


def _log(request: Request) -> Response:
    try:
        return PlainTextResponse(pages.run_log(request.path_params["run_id"]))
    except (RelayError, OSError) as error:
        return PlainTextResponse(str(error), 404)


def _picture(request: Request) -> Response:
    try:
        return Response(project_page.picture(**request.path_params), media_type="image/png")
    except (RelayError, OSError):
        return PlainTextResponse("There is no such picture.", 404)


def _runs(request: Request) -> Response:
    def number(name: str, default: int) -> int:
        text = request.query_params.get(name, str(default))
        if not (text.isascii() and text.isdecimal() and len(text) < 10):
            raise HTTPException(400, f"{name} must be a whole number")
        return int(text)

    limit, offset, (forest, _) = max(1, min(number("limit", 50), PAGE_LIMIT)), number("offset", 0), trees.load()
    found = forest.roots() if request.query_params.get("roots") in ("true", "1") else forest.every()
    following = offset + limit if offset + limit < len(found) else None
    listed = [forest.view(run) for run in found[offset : offset + limit]]
    return JSONResponse({"runs": listed, "total": len(found), "next_offset": following})


def _workflow(request: Request) -> Response:
    tree = trees.load()[0].tree(request.path_params["key"])
    return JSONResponse(trees.workflow(tree)) if tree else JSONResponse({"error": "no such workflow"}, 404)
