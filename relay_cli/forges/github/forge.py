"""GitHub as a `Forge`."""

from relay_cli.errors import RelayError
from relay_cli.forges.github import addresses, auth, ci, issues, jobs, pulls, watching
from relay_cli.forges.github.client import GitHubApi
from relay_cli.forges.model import PullId, Repository


class GitHub:
    title = "GitHub"
    ci_title: str | None = "GitHub Actions"
    pull_sign = "#"
    writes_in_threads = True
    title_limit, body_limit = pulls.TITLE_LIMIT, pulls.BODY_LIMIT

    serves = staticmethod(auth.is_github)
    parse_repository = staticmethod(addresses.parse_repository)
    parse_reference = staticmethod(addresses.parse_reference)

    find_pull = staticmethod(pulls.find_from)
    get_pull = staticmethod(pulls.get)
    open_pull = staticmethod(pulls.create_from)
    update_pull = staticmethod(pulls.update)
    get_issue = staticmethod(issues.get)
    issue_comments = staticmethod(issues.comments)

    pulse = staticmethod(watching.pulse)
    snapshot = staticmethod(watching.read)
    post_comment = staticmethod(issues.post_comment)
    resolve_thread = staticmethod(issues.resolve_thread)
    job_log = staticmethod(jobs.log_end)
    check_report = staticmethod(ci.report)
    rerun_job = staticmethod(jobs.rerun)

    def attach_picture(self, pull: PullId, name: str, png: bytes) -> None:
        return None

    def head_ref(self, number: int) -> str:
        return f"refs/pull/{number}/head"

    def files_url(self, repository: Repository, commit: str) -> str:
        return f"https://{repository.host}/{repository.full_name}/blob/{commit}"

    def missing_token(self, host: str) -> RelayError | None:
        return None if auth.token(host) else auth.missing_token(host)

    def current_user(self, host: str) -> str:
        return str(GitHubApi(host).rest("GET", "/user")["login"])
