"""Find, open and edit pull requests."""

from dataclasses import dataclass
from typing import Any, Literal

from relay_cli.forges.github import client
from relay_cli.forges.github.client import Client, GitHubError
from relay_cli.forges.github.remotes import Destination, Repository

BODY_LIMIT = 65_536
TITLE_LIMIT = 256


class InNativeStack(GitHubError):
    """GitHub keeps the base of a pull request in one of its own stacks."""


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    title: str
    body: str
    state: Literal["open", "closed", "merged"]
    draft: bool
    base: str
    head_sha: str
    merge_sha: str | None


def as_named_now(target: Destination) -> Destination:
    """GitHub follows a renamed owner or repository in a path, but not in `owner:branch`."""
    names = {repository: _present_name(repository) for repository in {target.repository, target.source}}
    return Destination(names[target.repository], names[target.source])


def find_from(target: Destination, branch: str) -> PullRequest | None:
    """As `find`, for a branch of the source, under its old name or its new one."""
    found = find(target.repository, target.head(branch), target.source)
    if found is None and (renamed := as_named_now(target)) != target:
        return find(renamed.repository, renamed.head(branch), renamed.source)
    return found


def find(repository: Repository, head: str, source: Repository | None = None) -> PullRequest | None:
    """The open pull request from `owner:branch`, else the newest one. `source` tells one owner's forks apart."""
    if ":" not in head:  # GitHub would ignore the filter and list everyone's
        head = f"{repository.owner}:{head}"
    found = [
        _parse(data)
        for data in _call(repository, "GET", params={"head": head, "state": "all", "per_page": 100})
        if source is None or (data["head"]["repo"] or {}).get("name", "").lower() == source.name.lower()
    ]
    return max(found, key=lambda pull: (pull.state == "open", pull.number), default=None)


def get(repository: Repository, number: int) -> PullRequest:
    return _parse(_call(repository, "GET", number))


def create(
    repository: Repository,
    head: str,
    base: str,
    title: str,
    body: str,
    draft: bool = False,
    source: Repository | None = None,
) -> PullRequest:
    """Open a pull request, or return the one that is already open from this head."""
    fields = {"head": head, "base": base, "title": title, "body": body, "draft": draft}
    if source and source != repository and source.owner == repository.owner:  # `owner:branch` would mean the original
        fields["head_repo"] = source.full_name

    def look() -> PullRequest | None:
        return found if (found := find(repository, head, source)) and found.state == "open" else None

    def send() -> PullRequest:
        try:
            return _parse(_call(repository, "POST", body=fields))
        except GitHubError as error:
            if error.status == 422 and "draft pull requests are not supported" in error.message.lower():
                message = f"{repository.full_name} does not support draft pull requests: open it without --draft"
                raise GitHubError(message, status=422) from None
            if error.status == 422 and "already exists" in error.message:
                if existing := look():
                    return existing
                error.transient = True  # the list can lag behind
            raise

    return client.once(send, look)


def update(
    repository: Repository,
    number: int,
    *,
    title: str | None = None,
    body: str | None = None,
    base: str | None = None,
    state: Literal["open", "closed"] | None = None,
) -> PullRequest:
    """Change the fields that are given, and no others."""
    given = {"title": title, "body": body, "base": base, "state": state}
    fields = {name: value for name, value in given.items() if value is not None}
    try:
        return _parse(_call(repository, "PATCH", number, body=fields))
    except GitHubError as error:
        if error.status == 422 and "part of a stack" in error.message:
            message = (
                f"#{number} is in one of GitHub's own stacks, so Relay cannot change its base to {base}. "
                "GitHub does that itself soon after a merge; otherwise unstack it on GitHub. Then sync again"
            )
            raise InNativeStack(message, status=422) from None
        if error.unsettled:
            present = get(repository, number)
            if all(getattr(present, name) == value for name, value in fields.items()):
                return present
        raise


def _present_name(repository: Repository) -> Repository:
    try:
        data = Client(repository.host).rest("GET", f"/repos/{repository.full_name}")
    except GitHubError as error:
        if error.status not in (403, 404):
            raise
        return repository  # a token may be good for the original and not for the fork
    return Repository(repository.host, data["owner"]["login"], data["name"])


def _call(repository: Repository, method: str, number: int | None = None, **request: Any) -> Any:
    path = f"/repos/{repository.full_name}/pulls" + ("" if number is None else f"/{number}")
    try:
        return Client(repository.host).rest(method, path, **request)
    except GitHubError as error:
        if error.status != 404:
            raise
        what = repository.full_name if number is None else f"pull request {repository.full_name}#{number}"
        raise GitHubError(f"{what} is not on {repository.host}, or the token has no access", status=404) from None


def _parse(data: dict[str, Any]) -> PullRequest:
    merged = data["merged_at"] is not None  # a list has no `merged`
    return PullRequest(
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=(data["body"] or "").replace("\r\n", "\n"),  # an edit in the browser saves CRLF
        state="merged" if merged else data["state"],
        draft=data.get("draft", False),
        base=data["base"]["ref"],
        head_sha=data["head"]["sha"],
        merge_sha=data["merge_commit_sha"] if merged else None,  # before that, it names a trial merge
    )
