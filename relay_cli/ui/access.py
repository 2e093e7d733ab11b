"""Who may read the pages, and who may act through them.

An agent can read `ui.key`, and a cookie reaches every local port, so those only read. Acting takes a secret that lives
in this process and in the person's browser tab. The tab gets it for a code, which the terminal shows and which works
once, so that what stays in the browser's history or the process list is of no use.
"""

import hashlib
import secrets

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),  # with none at all, a browser sends no origin either
    (b"cache-control", b"no-store"),
]


class WriteAccess:
    def __init__(self) -> None:
        self._secret = secrets.token_urlsafe(32)
        self._codes: set[str] = set()

    def new_code(self) -> str:
        self._codes.add(code := secrets.token_urlsafe(18))
        return code

    def exchange(self, code: str) -> str | None:
        """Return the secret for a code that has not been used."""
        if known := next((each for each in list(self._codes) if _same(code, each)), None):
            self._codes.discard(known)
            return self._secret
        return None

    def allows(self, request: Request) -> bool:
        return _same(request.headers.get("x-relay-secret", ""), self._secret)


class Keys:
    """The checks that every request passes."""

    def __init__(self, app: ASGIApp, browser_key: str, api_key: str, writing: WriteAccess | None) -> None:
        self._app, self._browser_key, self._api_key, self._writing = app, browser_key, api_key, writing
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
        host = request.headers.get("host", "")
        if host.partition(":")[0].lower() not in ("127.0.0.1", "localhost"):
            return PlainTextResponse("This server answers only as 127.0.0.1 or localhost.", 403)
        if request.method == "POST" and self._writing:
            if request.headers.get("origin") != f"http://{host}":
                return PlainTextResponse("Only these pages themselves can act.", 403)
            if request.url.path == "/unlock" or self._writing.allows(request):
                return None
            return PlainTextResponse("This tab cannot act. Press Enter where `relay ui` runs, for a new address.", 403)
        if request.method not in ("GET", "HEAD"):
            return PlainTextResponse("These pages change nothing.", 405, {"allow": "GET, HEAD"})
        if _same(request.query_params.get("key", ""), self._browser_key):
            response = RedirectResponse("/" + request.url.path.lstrip("/\\"), 303)
            response.set_cookie(self._cookie, self._browser_key, httponly=True, samesite="lax")
            return response
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        has_key = scheme.lower() == "bearer" and _same(given, self._api_key)
        if has_key or _same(request.cookies.get(self._cookie, ""), self._browser_key):
            return None
        return PlainTextResponse("Open the address that `relay ui` prints.", 401, {"www-authenticate": "Bearer"})


def _same(given: str, key: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), key.encode())
