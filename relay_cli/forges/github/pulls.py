"""Find, open and edit pull requests."""

from typing import Any, Unpack

from relay_cli.forges import rest, retries
from relay_cli.forges.errors import BaseLocked, ForgeError, naming
from relay_cli.forges.github.client import GitHubApi
from relay_cli.forges.model import Destination, PullChanges, PullRequest, Repository, newest

BODY_LIMIT = 65_536
TITLE_LIMIT = 256


def as_named_now(target: Destination) -> Destination:
    """Return the target under its present names. GitHub follows a rename in a path, but not in `owner:branch`."""
    names = {repository: _present_name(repository) for repository in {target.repository, target.source}}
    return Destination(names[target.repository], names[target.source])


def find_from(target: Destination, branch: str, known: int | None = None) -> PullRequest | None:
    """Find the pull request from a branch of the source, under the repository's old name or its new one."""
    found = find(target, branch)
    if found is None and (renamed := as_named_now(target)) != target:
        return find(renamed, branch)
    return found


def find(target: Destination, branch: str) -> PullRequest | None:
    """Return the open pull request from a branch of the source, else the newest. An owner may have several forks."""
    wanted = {"head": _head(target, branch), "state": "all", "per_page": 100}
    found = [
        _parse(target.repository.host, data)
        for data in _call(target.repository, "GET", params=wanted)
        if (data["head"]["repo"] or {}).get("name", "").lower() == target.source.name.lower()
    ]
    return newest(found)


def get(repository: Repository, number: int) -> PullRequest:
    return _parse(repository.host, _call(repository, "GET", number))


def create_from(target: Destination, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
    """Open a pull request from a branch of the source, even if either repository has been renamed."""
    return create(as_named_now(target), branch, base, title, body, draft)


def create(target: Destination, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
    """Open a pull request, or return the one that is already open from this branch."""
    repository, source = target.repository, target.source
    fields = {"head": _head(target, branch), "base": base, "title": title, "body": body, "draft": draft}
    if source != repository and source.owner == repository.owner:  # `owner:branch` would mean the original
        fields["head_repo"] = source.full_name

    def look() -> PullRequest | None:
        return found if (found := find(target, branch)) and found.state == "open" else None

    def send() -> PullRequest:
        try:
            return _parse(repository.host, _call(repository, "POST", body=fields))
        except ForgeError as error:
            if error.status == 422 and "draft pull requests are not supported" in error.message.lower():
                message = f"{repository.full_name} does not support draft pull requests: open it without --draft"
                raise ForgeError(message, status=422) from None
            if error.status == 422 and "already exists" in error.message:
                if existing := look():
                    return existing
                error.transient = True  # the list can lag behind
            raise

    return retries.write_once(send, look)


def update(repository: Repository, number: int, **changes: Unpack[PullChanges]) -> PullRequest:
    """Change the fields that are given, and no others."""
    try:
        return _parse(repository.host, _call(repository, "PATCH", number, body=changes))
    except ForgeError as error:
        if error.status == 422 and "part of a stack" in error.message:
            base = changes.get("base")
            message = (
                f"#{number} is in one of GitHub's own stacks, so Relay cannot change its base to {base}. "
                "GitHub does that itself soon after a merge; otherwise unstack it on GitHub. Then sync again"
            )
            raise BaseLocked(message, status=422) from None
        if error.outcome_unknown:
            present = get(repository, number)
            if all(getattr(present, name) == value for name, value in changes.items()):
                return present
        raise


def _head(target: Destination, branch: str) -> str:
    return f"{target.source.owner}:{branch}"


def _present_name(repository: Repository) -> Repository:
    try:
        data = GitHubApi(repository.host).rest("GET", f"/repos/{repository.full_name}")
    except ForgeError as error:
        if error.status not in (403, 404):
            raise
        return repository  # a token may be good for the original and not for the fork
    return Repository(repository.host, data["owner"]["login"], data["name"])


def _call(repository: Repository, method: str, number: int | None = None, **request: Any) -> Any:
    path = f"/repos/{repository.full_name}/pulls" + ("" if number is None else f"/{number}")
    what = repository.full_name if number is None else f"pull request {repository.full_name}#{number}"
    with naming(what, repository):
        return GitHubApi(repository.host).rest(method, path, **request)


def _parse(host: str, data: dict[str, Any]) -> PullRequest:
    merged = data["merged_at"] is not None  # a list has no `merged`
    source = data["head"]["repo"]
    return PullRequest(
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=rest.text(data["body"]),
        state="merged" if merged else data["state"],
        draft=data.get("draft", False),
        base=data["base"]["ref"],
        head_sha=data["head"]["sha"],
        merge_sha=data["merge_commit_sha"] if merged else None,  # before that, it names a trial merge
        head_branch=data["head"]["ref"],
        source=Repository(host, *source["full_name"].split("/")) if source else None,
        author=(data["user"] or {}).get("login"),
    )
