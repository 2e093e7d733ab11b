"""The service: HTTP, the token, the rate limit and the log of requests."""

import itertools
import json
import threading
import time
import traceback
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from tests.rig.github import rest
from tests.rig.github.faults import Faults
from tests.rig.github.records import Refusal, one
from tests.rig.github.repos import Repo


@dataclass
class Request:
    method: str
    path: str
    params: dict
    body: object
    status: int | None = None  # None where no answer was sent
    cost: int = 0
    has_token: bool = False


@dataclass
class Allowance:
    reset: int
    limit: int = 5000
    used: int = 0

    @property
    def remaining(self):
        return max(0, self.limit - self.used)


class GitHub:
    """`url` is the API root. It also answers under `/api/v3`, as an Enterprise server does."""

    def __init__(self, root, clock=time.time, host="github.com", tls=None):
        self.root, self.clock, self.host = Path(root).absolute(), clock, host
        self.login, self.token = "octocat", "stand-in-token"
        self.token_expired = False
        self.denied = set()  # of `checks`, `actions` and `statuses`; no fine-grained token has the first
        self.most_repositories = None  # a query that names more takes too long
        self._tls, self._former_names = tls, {}
        self.repos, self.requests, self.faults = {}, [], Faults()
        self.lock = threading.RLock()
        self.next_id = itertools.count(1001).__next__
        self._allowances, self._crashes = {}, []
        self._looked_at = None
        self._closing = threading.Event()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if self._tls else ''}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        # A client would take a bug here for a passing 500, and a test could succeed in spite of it.
        assert not self._crashes, "the GitHub stand-in crashed:\n" + self._crashes[0]

    def create_repo(self, full_name, default_branch="main", parent=None):
        with self.lock:
            repo = self.repos[full_name.lower()] = Repo(self, full_name, default_branch, parent)
            return repo

    def fork(self, repo, owner):
        return self.create_repo(f"{owner}/{repo.name}", repo.default_branch, parent=repo)

    def rename(self, repo, full_name):
        """Rename it or its owner. Git and GraphQL still take the old name, and REST redirects."""
        with self.lock:
            self._former_names[repo.full_name.lower()] = self.repos[full_name.lower()] = self.repos.pop(
                repo.full_name.lower()
            )
            repo.full_name, repo.url = full_name, f"https://{self.host}/{full_name}"
            repo.owner, repo.name = full_name.split("/")
            for pull in repo.pulls:
                pull.url = f"{repo.url}/pull/{pull.number}"

    def delete_repo(self, repo):
        with self.lock:
            del self.repos[repo.full_name.lower()]

    def find_repo(self, owner, name):
        """A repository that the token may not read is not found either."""
        repo = (self._former_names | self.repos).get(f"{owner}/{name}".lower())
        return repo if repo and repo.access(self.login)[0] != "none" else None

    def require(self, permission):
        if permission in self.denied:
            raise Refusal(403, "Resource not accessible by personal access token")

    def expire_token(self):
        self.token_expired = True

    def allowance(self, resource):
        """This hour's allowance for `core` or `graphql`. Set `used` to play the user's other tools."""
        if resource not in self._allowances or self._allowances[resource].reset <= self.clock():
            self._allowances[resource] = Allowance(reset=int(self.clock()) + 3600)
        return self._allowances[resource]

    def exhaust(self, resource):
        self.allowance(resource).used = self.allowance(resource).limit

    def charge(self, request, resource, cost):
        self.allowance(resource).used += cost
        request.cost = cost

    def is_first_look(self, repo):
        """A request reads each repository's branches once. A test's own look always reads them."""
        if self._looked_at is None:
            return True
        first = repo not in self._looked_at
        self._looked_at.add(repo)
        return first

    def note_crash(self, error):
        self._crashes.append("".join(traceback.format_exception(error)))

    def answer(self, request, authorization):
        """The status, headers and payload."""
        with self.lock:
            self._looked_at = set()
            try:
                return self._route(request, authorization)
            except Refusal as refusal:
                return refusal.status, refusal.headers, refusal.payload
            except Exception as error:
                self.note_crash(error)
                return 500, {}, {"message": repr(error)}
            finally:
                self._looked_at = None

    def _route(self, request, authorization):
        if request.path.startswith("/job-logs/"):  # a signed address, which needs no token
            checks = (check for repo in self.repos.values() for check in repo.checks)
            return 200, {}, one(checks, id=int(request.path.rpartition("/")[2])).log
        if self.token_expired or authorization not in (f"token {self.token}", f"Bearer {self.token}"):
            raise Refusal(401, "Bad credentials" if authorization else "Requires authentication")
        if not isinstance(request.body, dict | None):
            raise Refusal(400, "Problems parsing JSON")
        if (request.method, request.path) == ("POST", "/graphql"):
            from tests.rig.github import graph  # tests that make no query do not pay for graphql-core

            if self.most_repositories and request.body["query"].count("repository(") > self.most_repositories:
                raise Refusal(502, "We couldn't respond to your request in time.")
            return 200, {}, graph.answer(self, request)
        if request.path != "/rate_limit":
            if not self.allowance("core").remaining:
                raise Refusal(403, "API rate limit exceeded for user ID 1.")
            self.charge(request, "core", 1)
        parts = request.path.split("/")
        if parts[1] == "repos" and (moved := self._former_names.get("/".join(parts[2:4]).lower())):
            path = quote("/".join(["/repos", moved.full_name, *parts[4:]]))
            location = f"{self.url}{path}?{urlencode(request.params)}".removesuffix("?")
            raise Refusal(301 if request.method == "GET" else 307, "Moved Permanently", headers={"location": location})
        return rest.answer(self, request)

    def limit_headers(self, request):
        resource = "graphql" if request.path == "/graphql" else "core"
        allowance = self.allowance(resource)
        values = {name: getattr(allowance, name) for name in ("limit", "remaining", "used", "reset")}
        return {f"x-ratelimit-{name}": value for name, value in {**values, "resource": resource}.items()}

    def wait_until_closed(self):
        self._closing.wait()


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        hub, request = self.server.hub, self.read_request()
        query = request.body.get("query", "") if isinstance(request.body, dict) else ""
        with hub.lock:
            hub.requests.append(request)
            fault = hub.faults.for_request(f"{request.method} {request.path} {query}".strip())
        if fault is None or fault.after:
            status, headers, payload = hub.answer(request, self.headers["Authorization"])
        match fault and fault.kind:
            case "hang":
                hub.wait_until_closed()
                return
            case "drop":
                return
            case "throttle":
                status, headers = fault.status, {"retry-after": fault.retry_after}
                payload = {"message": "You have exceeded a secondary rate limit."}
            case "fail":
                status, headers = fault.status, {}
                payload = "<html>Unicorn!</html>" if status > 500 else {"message": self.responses[status][0]}
        request.status = status
        self.write_answer(status, {**hub.limit_headers(request), **headers}, payload, fault and fault.kind == "cut")

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def read_request(self):
        url = urlsplit(self.path)
        path = "/graphql" if url.path == "/api/graphql" else url.path.removeprefix("/api/v3")
        if url.path == "/api/v3/graphql":  # not where an Enterprise server has it
            path = url.path
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        try:
            body = json.loads(body or "null")
        except ValueError:
            body = body.decode(errors="replace")
        return Request(
            self.command, unquote(path), dict(parse_qsl(url.query)), body, has_token="Authorization" in self.headers
        )

    def write_answer(self, status, headers, payload, cut):
        is_text = isinstance(payload, str)
        data = b"" if payload is None else (payload if is_text else json.dumps(payload)).encode()
        kind = "text/plain" if is_text else "application/json"
        try:
            self.send_response(status)
            for name, value in {
                **headers,
                "content-type": f"{kind}; charset=utf-8",
                "content-length": len(data),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data[: len(data) // 2] if cut else data)
        except ConnectionError:
            pass  # tests kill Relay in the middle of a request

    def log_message(self, *_):
        pass
