"""Plain git: a remote that takes pushes, and has no pull requests, issues or CI that Relay can reach."""

from typing import NoReturn

from relay_cli.forges.errors import ForgeError
from relay_cli.forges.model import Destination


class PlainGit:
    title = "plain git"
    ci_title: str | None = None
    pull_sign = "#"
    writes_in_threads = False
    title_limit, body_limit = 256, 65_536  # the user may paste the description into a forge

    def serves(self, host: str) -> bool:
        return False

    def parse_repository(self, host: str, path: str) -> None:
        return None

    def parse_reference(self, host: str, path: str) -> None:
        return None

    def missing_token(self, host: str) -> None:
        return None

    def find_pull(self, target: Destination, branch: str, known: int | None = None) -> None:
        return None

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise ForgeError("the host is not a forge that Relay knows, or you are not signed in to it", "relay doctor")

    head_ref = files_url = current_user = get_pull = open_pull = update_pull = get_issue = issue_comments = _refuse
    attach_picture = _refuse
    pulse = snapshot = post_comment = resolve_thread = job_log = check_report = rerun_job = _refuse
