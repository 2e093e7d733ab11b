"""Send requests to Gitea, and read its paged lists."""

import threading
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from relay_cli import __version__
from relay_cli.forges.rest import TIMEOUT, Api, Body, Json, Picture

if TYPE_CHECKING:
    from requests import PreparedRequest, Response, Session

PAGE_SIZE = 50  # a server may allow fewer


class GiteaApi(Api):
    def exchange(self, method: str, path: str, params: Json, body: Body) -> "Response":
        root, session = f"{self.site.url}/api/v1", _session(self.site.url, self.site.token, threading.get_ident())
        content = {"files": {"attachment": body}} if isinstance(body, Picture) else {"json": body}
        options: Json = {**content, "timeout": TIMEOUT, "allow_redirects": False}
        answer = session.request(method, root + path, params=params, **options)
        moved = urljoin(root, answer.headers.get("location", ""))
        if answer.is_redirect and moved.startswith(f"{root}/"):  # the repository or its owner was renamed
            return session.request(method, moved, **options)
        return answer

    def pages(self, path: str, **params: Any) -> list[Json]:
        found: dict[int, Json] = {}
        for page in count(1):
            listed, headers = self.read(path, {**params, "limit": PAGE_SIZE, "page": page})
            before = len(found)
            found |= {entry["id"]: entry for entry in listed or () if entry}
            # Some lists ignore `page`, and the total of others counts entries that the user may not see.
            if len(found) == before or str(len(found)) == headers.get("x-total-count"):
                break
        return list(found.values())


@lru_cache(maxsize=16)
def _session(url: str, token: str, thread: int) -> "Session":
    """Return a thread's open connection to a site."""
    import requests

    def sign(request: "PreparedRequest") -> "PreparedRequest":
        request.headers["Authorization"] = f"token {token}"
        return request

    session = requests.Session()
    session.auth = sign  # a plain header would lose to an entry in ~/.netrc
    session.headers["User-Agent"] = f"relay/{__version__}"
    return session
