"""GitLab as a `Forge`."""

from relay_cli.forges import rest, retries, sites
from relay_cli.forges.errors import naming
from relay_cli.forges.gitlab import auth, pipelines, texts, watching
from relay_cli.forges.gitlab.client import GitLabApi, project_path, pull_path
from relay_cli.forges.model import Destination, Issue, PullId, PullRequest, Repository, newest
from relay_cli.forges.rest import Json, Picture
from relay_cli.forges.rest_forge import NAME, NUMBER, RestForge
from relay_cli.forges.sites import Site
from relay_cli.forges.snapshots import Comment, PullSnapshot, Thread


class GitLab(RestForge):
    title = "GitLab"
    ci_title: str | None = "GitLab CI"
    title_limit, body_limit = 248, 1_000_000  # a title has at most 255, of which a draft's prefix takes 7
    pull_sign = "!"
    writes_in_threads = True

    api_type = GitLabApi
    repository_pattern = rf"(?P<owner>{NAME}(?:/{NAME})*)/(?P<name>{NAME})"
    page_pattern = rf"/-/(?:issues|work_items|(?P<pull>merge_requests))/{NUMBER}"
    draft_prefix, draft_pattern = "Draft: ", r"Draft:|\[Draft\]|\(Draft\)"

    def site(self, host: str) -> Site | None:
        return sites.find(host, ("gitlab",), auth.known_sites())

    def token_for(self, site: Site) -> str | None:
        return site.token or auth.ask_glab(site)

    def sign_in(self, site: Site) -> str:
        return f"glab auth login --hostname {site.host}"

    def head_ref(self, number: int) -> str:
        return f"refs/merge-requests/{number}/head"

    def files_url(self, repository: Repository, commit: str) -> str:
        return f"{self.require_site(repository.host).url}/{repository.full_name}/-/blob/{commit}"

    def current_user(self, host: str) -> str:
        return str(self.api(host).get("/user")["username"])

    def find_pull(self, target: Destination, branch: str, known: int | None = None) -> PullRequest | None:
        home, source = target.repository, self._id(target.source)
        with naming(home.full_name, home):
            listed = self.api(home.host).pages(
                f"{project_path(home)}/merge_requests", source_branch=branch, state="all"
            )
        return newest([self._pull(home, data) for data in listed if data["source_project_id"] == source])

    def get_pull(self, repository: Repository, number: int) -> PullRequest:
        return self._pull(repository, self._read(PullId(repository, number)))

    def create(self, target: Destination, branch: str, base: str, title: str, body: str) -> PullRequest:
        home, path = target.repository, f"/projects/{self._id(target.source)}/merge_requests"
        fields = {"source_branch": branch, "target_branch": base, "target_project_id": self._id(home)}
        fields |= {"title": title, "description": texts.escape(body)}
        return self._pull(home, self.api(home.host).write("POST", path, fields))

    def edit(self, repository: Repository, number: int, fields: Json) -> PullRequest:
        changes = {
            "title": fields.get("title"),
            "description": texts.escape(fields["body"]) if "body" in fields else None,
            "target_branch": fields.get("base"),
            "state_event": {"open": "reopen", "closed": "close"}.get(fields.get("state", "")),
        }
        given = {name: value for name, value in changes.items() if value is not None}
        return self._pull(
            repository, self.api(repository.host).write("PUT", pull_path(PullId(repository, number)), given)
        )

    def get_issue(self, repository: Repository, number: int) -> Issue:
        with naming(f"issue {repository.full_name}#{number}", repository):
            data = self.api(repository.host).get(f"{project_path(repository)}/issues/{number}")
        body = rest.text(data["description"])
        return Issue(
            data["iid"], data["title"], body, data["web_url"], "closed" if data["state"] == "closed" else "open"
        )

    def issue_comments(self, repository: Repository, number: int) -> list[Comment]:
        api = self.api(repository.host)
        notes = api.pages(f"{project_path(repository)}/issues/{number}/notes", sort="asc")
        page = f"{api.site.url}/{repository.full_name}/-/issues/{number}"
        return [watching.comment(note, page) for note in notes if not (note["system"] or watching.is_internal(note))]

    def signature(self, pull: PullId) -> str:
        return watching.signature(self._read(pull))

    def snapshot(self, pull: PullId) -> PullSnapshot:
        data = self._read(pull)
        return watching.read(self.api(pull.repository.host), pull, data, self._pull(pull.repository, data))

    def attach_picture(self, pull: PullId, name: str, png: bytes) -> str:
        path = f"{project_path(pull.repository)}/uploads"
        return str(self.api(pull.repository.host).write("POST", path, Picture(name, png))["url"])

    def post_comment(self, pull: PullId, body: str, thread: Thread | None = None) -> str:
        page, place = self._read(pull)["web_url"], f"/discussions/{thread.id}" if thread else ""
        note = self.api(pull.repository.host).write(
            "POST", f"{pull_path(pull)}{place}/notes", {"body": texts.escape(body)}
        )
        return watching.comment(note, page).url

    def resolve_thread(self, pull: PullId, thread: Thread) -> None:
        self.api(pull.repository.host).write("PUT", f"{pull_path(pull)}/discussions/{thread.id}", {"resolved": True})

    def job_log(self, repository: Repository, job: int) -> str:
        api, path = self.api(repository.host), f"{project_path(repository)}/jobs/{job}/trace"
        log = retries.read(lambda: api.request("GET", path, {})).content.decode(errors="replace")
        return pipelines.end_of_log(log)

    def rerun_job(self, repository: Repository, job: int) -> None:
        self.api(repository.host).write("POST", f"{project_path(repository)}/jobs/{job}/retry")

    def _id(self, repository: Repository) -> int:
        with naming(repository.full_name, repository):
            return int(self.api(repository.host).get(project_path(repository))["id"])

    def _read(self, pull: PullId) -> Json:
        with naming(f"merge request {pull}", pull.repository):
            return dict(self.api(pull.repository.host).get(pull_path(pull)))

    def _source(self, repository: Repository, data: Json) -> Repository | None:
        if (source := data["source_project_id"]) == data["target_project_id"]:
            return repository
        if not (fork := source and self.api(repository.host).get_if_allowed(f"/projects/{source}")):
            return None
        return Repository(repository.host, *fork["path_with_namespace"].rsplit("/", 1))

    def _pull(self, repository: Repository, data: Json) -> PullRequest:
        (draft, title), is_merged = self.split_title(data["title"]), data["state"] == "merged"
        return PullRequest(
            number=data["iid"],
            url=data["web_url"],
            title=title,
            body=texts.unescape(data["description"]),
            state="merged" if is_merged else "closed" if data["state"] == "closed" else "open",  # `locked` is merging
            draft=draft,
            base=data["target_branch"],
            head_sha=data["sha"] or "",
            # A fast-forward makes no merge commit.
            merge_sha=(data["merge_commit_sha"] or data["squash_commit_sha"] or data["sha"]) if is_merged else None,
            head_branch=data["source_branch"],
            source=self._source(repository, data),
            author=watching.login(data["author"]),
        )
