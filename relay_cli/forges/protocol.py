"""What Relay needs of a forge. There is no way to approve, submit a review or merge."""

from collections.abc import Sequence
from typing import Protocol, Unpack

from relay_cli.errors import RelayError
from relay_cli.forges.model import Destination, Issue, PullChanges, PullId, PullRequest, Reference, Repository
from relay_cli.forges.snapshots import Comment, PullSnapshot, Pulse, Thread


class Forge(Protocol):
    """A kind of server, on any number of hosts.

    A request that fails raises `ForgeError`. A list is returned whole or not at all. Text has `\\n` line ends.
    """

    title: str  # "GitHub"
    ci_title: str | None  # of its own CI, if Relay can read the logs of its jobs and rerun them
    title_limit: int  # characters in a pull request's title
    body_limit: int  # characters in a description or a comment
    pull_sign: str  # before a number, it makes a link to that pull request
    writes_in_threads: bool  # whether Relay can reply in a review thread and resolve it

    # Addresses. These make no request.

    def serves(self, host: str) -> bool:
        """Whether the host is known to run this forge."""

    def parse_repository(self, host: str, path: str) -> Repository | None:
        """Return the repository at a remote's host and path (without `.git`), or None if it is not this forge's."""

    def parse_reference(self, host: str, path: str) -> Reference | None:
        """Return the issue or pull request at a URL's host and path, or None if it is not this forge's."""

    def head_ref(self, number: int) -> str:
        """Return the git ref from which a pull request's head can be fetched."""

    def files_url(self, repository: Repository, commit: str) -> str:
        """Return the web address under which a commit's files are."""

    # Tokens. Each is sent only to its own host, and never leaves the adapter.

    def missing_token(self, host: str) -> RelayError | None:
        """Return an error that says how to sign in, if the host needs a token and there is none."""

    def current_user(self, host: str) -> str:
        """Return the login that the host's token belongs to."""

    # Pull requests and issues

    def find_pull(self, target: Destination, branch: str, known: int | None = None) -> PullRequest | None:
        """Return the open pull request from a branch, or else the newest one.

        `known` is the number that it last had, for a forge that cannot search its closed ones by branch.
        """

    def get_pull(self, repository: Repository, number: int) -> PullRequest:
        """Return a pull request by its number. `remotes.parse_reference` finds the number in a URL."""

    def open_pull(self, target: Destination, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        """Open a pull request, or return the one that is already open from this branch."""

    def update_pull(self, repository: Repository, number: int, **changes: Unpack[PullChanges]) -> PullRequest:
        """Edit, retarget, close or reopen a pull request. Raises `BaseLocked` if it cannot be retargeted."""

    def attach_picture(self, pull: PullId, name: str, png: bytes) -> str | None:
        """Upload a picture, and return its address for a description. None if the forge's API takes no files."""

    def get_issue(self, repository: Repository, number: int) -> Issue:
        """Return an issue by its number."""

    def issue_comments(self, repository: Repository, number: int) -> list[Comment]:
        """Return an issue's comments, oldest first."""

    # Watching

    def pulse(self, host: str, pulls: Sequence[PullId]) -> Pulse:
        """Return the `PullSnapshot.signature` of many pull requests, in as few requests as possible."""

    def snapshot(self, pull: PullId) -> PullSnapshot:
        """Read a pull request with all of its checks, reviews and comments."""

    def post_comment(self, pull: PullId, body: str, thread: Thread | None = None) -> str:
        """Post a comment, or a reply in a thread, and return its URL. Not retried: see `retries.write_once`."""

    def resolve_thread(self, pull: PullId, thread: Thread) -> None:
        """Mark a review thread as resolved."""

    def job_log(self, repository: Repository, job: int) -> str:
        """Return the part of a `CiCheck.job`'s log that shows why it failed."""

    def check_report(self, repository: Repository, app_run: int) -> str:
        """Return what an outside app reported for a `CiCheck.app_run`."""

    def rerun_job(self, repository: Repository, job: int) -> None:
        """Start a `CiCheck.job` again. Not retried: see `retries.write_once`."""
