"""Gitea as a `Forge`."""

import time
from typing import NoReturn

from relay_cli.errors import RelayError
from relay_cli.forges import rest, sites
from relay_cli.forges.errors import ForgeError, naming
from relay_cli.forges.gitea import auth, watching
from relay_cli.forges.gitea.client import PAGE_SIZE, GiteaApi
from relay_cli.forges.model import Destination, Issue, PullId, PullRequest, Repository, newest
from relay_cli.forges.rest import Json, Picture
from relay_cli.forges.rest_forge import NAME, NUMBER, RestForge
from relay_cli.forges.sites import Site
from relay_cli.forges.snapshots import Comment, PullSnapshot, Thread

CONFLICT_PAUSES = (1.0, 2.0, 3.0)


class Gitea(RestForge):
    title = "Gitea"
    ci_title: str | None = None
    title_limit, body_limit = 250, 65_536  # Gitea cuts a title at 255, of which a draft's prefix takes 5
    pull_sign = "#"
    writes_in_threads = False  # its API does that only by submitting a review, the user's pending one included

    api_type = GiteaApi
    repository_pattern = rf"(?P<owner>{NAME})/(?P<name>{NAME})"
    page_pattern = rf"/(?:issues|(?P<pull>pulls))/{NUMBER}"
    draft_prefix, draft_pattern = "WIP: ", r"WIP:|\[WIP\]"

    def site(self, host: str) -> Site | None:
        return sites.find(host, ("gitea", "forgejo"), auth.known_sites())

    def sign_in(self, site: Site) -> str:
        return f"tea login add --url {site.url} --token TOKEN"

    def head_ref(self, number: int) -> str:
        return f"refs/pull/{number}/head"

    def files_url(self, repository: Repository, commit: str) -> str:
        return f"{self.require_site(repository.host).url}/{repository.full_name}/src/commit/{commit}"

    def current_user(self, host: str) -> str:
        return str(self.api(host).get("/user")["login"])

    def find_pull(self, target: Destination, branch: str, known: int | None = None) -> PullRequest | None:
        """Gitea cannot list by branch, so of the closed ones only `known` and the latest page are looked at."""
        home, api = target.repository, self.api(target.repository.host)
        with naming(target.source.full_name, home):
            source = api.get(f"/repos/{target.source.full_name}")["id"]  # which outlasts a rename

        def from_branch(listed: list[Json]) -> PullRequest | None:
            ours = (
                data for data in listed if data and (data["head"]["repo_id"], data["head"]["label"]) == (source, branch)
            )
            return newest([self._pull(home, data) for data in ours])

        path = f"/repos/{home.full_name}/pulls"
        with naming(home.full_name, home):
            return (
                from_branch(api.pages(path, state="open", sort="oldest"))
                or from_branch([api.get_if_allowed(f"{path}/{known}")] if known else [])
                or from_branch(api.get(path, state="closed", sort="recentupdate", limit=PAGE_SIZE))
            )

    def get_pull(self, repository: Repository, number: int) -> PullRequest:
        return self._pull(repository, self._read(PullId(repository, number)))

    def create(self, target: Destination, branch: str, base: str, title: str, body: str) -> PullRequest:
        home = target.repository
        head = branch if target.source == home else f"{target.source.owner}:{branch}"
        fields = {"head": head, "base": base, "title": title, "body": body}
        with naming(f"the branch {head} or {base} of {home.full_name}", home):
            return self._pull(home, self.api(home.host).write("POST", f"/repos/{home.full_name}/pulls", fields))

    def edit(self, repository: Repository, number: int, fields: Json) -> PullRequest:
        path = f"/repos/{repository.full_name}/pulls/{number}"
        return self._pull(repository, self.api(repository.host).write("PATCH", path, fields))

    def get_issue(self, repository: Repository, number: int) -> Issue:
        name = f"{repository.full_name}#{number}"
        with naming(f"issue {name}", repository):
            data = self.api(repository.host).get(f"/repos/{repository.full_name}/issues/{number}")
        if data.get("pull_request"):  # the two share their numbers and this route
            raise RelayError(f"{name} is a pull request, not an issue")
        return Issue(data["number"], data["title"], rest.text(data["body"]), data["html_url"], data["state"])

    def issue_comments(self, repository: Repository, number: int) -> list[Comment]:
        listed = self.api(repository.host).pages(f"/repos/{repository.full_name}/issues/{number}/comments")
        return [watching.comment(data) for data in listed]

    def signature(self, pull: PullId) -> str:
        data = self._read(pull)
        return watching.signature(data, watching.checks(self.api(pull.repository.host), pull, data["head"]["sha"]))

    def snapshot(self, pull: PullId) -> PullSnapshot:
        data = self._read(pull)
        for pause in CONFLICT_PAUSES:  # Gitea says the same of a conflict as of a merge that it is still trying
            if watching.mergeable(data) != "CONFLICTING":
                break
            time.sleep(pause)
            data = self._read(pull)
        return watching.read(self.api(pull.repository.host), pull, data, self._pull(pull.repository, data))

    def attach_picture(self, pull: PullId, name: str, png: bytes) -> str:
        path = f"/repos/{pull.repository.full_name}/issues/{pull.number}/assets"
        return str(self.api(pull.repository.host).write("POST", path, Picture(name, png))["browser_download_url"])

    def post_comment(self, pull: PullId, body: str, thread: Thread | None = None) -> str:
        path = f"/repos/{pull.repository.full_name}/issues/{pull.number}/comments"
        return str(self.api(pull.repository.host).write("POST", path, {"body": body})["html_url"])

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise ForgeError("Relay cannot do that on Gitea")

    resolve_thread = job_log = rerun_job = _refuse

    def _read(self, pull: PullId) -> Json:
        with naming(f"pull request {pull}", pull.repository):
            return dict(self.api(pull.repository.host).get(f"/repos/{pull.repository.full_name}/pulls/{pull.number}"))

    def _pull(self, repository: Repository, data: Json) -> PullRequest:
        (draft, title), source = self.split_title(data["title"]), data["head"]["repo"]
        return PullRequest(
            number=data["number"],
            url=data["html_url"],
            title=title,
            body=rest.text(data["body"]),
            state="merged" if data["merged"] else data["state"],
            draft=draft,
            base=data["base"]["label"],
            head_sha=data["head"]["sha"],
            merge_sha=data["merge_commit_sha"] if data["merged"] else None,
            head_branch=data["head"]["label"],  # `ref` changes when the branch is deleted
            source=Repository(repository.host, *source["full_name"].split("/")) if source else None,
            author=watching.login(data),
        )
