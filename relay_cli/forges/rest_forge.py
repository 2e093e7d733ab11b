"""What Gitea and GitLab do alike: addresses, tokens, drafts by title, and writes that happen once."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Unpack

from relay_cli.errors import RelayError
from relay_cli.forges import retries, sites
from relay_cli.forges.errors import ForgeError
from relay_cli.forges.model import Destination, PullChanges, PullId, PullRequest, Reference, Repository
from relay_cli.forges.rest import Api, Json
from relay_cli.forges.sites import Site
from relay_cli.forges.snapshots import PullSnapshot, Pulse, no_limit

NAME = r"(?!\.\.?(?:/|$))[\w.][\w.-]*"
NUMBER = r"(?P<number>[1-9]\d{0,9})(?:/\S*)?"


class RestForge(ABC):
    title: str
    api_type: type[Api]
    repository_pattern: str  # with the groups `owner` and `name`
    page_pattern: str  # what follows it in a URL, with `number`, and `pull` unless it is an issue
    draft_prefix: str  # a title that starts so makes a draft
    draft_pattern: str  # every such prefix

    @abstractmethod
    def site(self, host: str) -> Site | None:
        """Return the server that a host name stands for, if it runs this forge."""

    @abstractmethod
    def sign_in(self, site: Site) -> str:
        """Return the command that signs in to a site."""

    @abstractmethod
    def find_pull(self, target: Destination, branch: str, known: int | None = None) -> PullRequest | None: ...

    @abstractmethod
    def get_pull(self, repository: Repository, number: int) -> PullRequest: ...

    @abstractmethod
    def create(self, target: Destination, branch: str, base: str, title: str, body: str) -> PullRequest:
        """Ask once for a new pull request."""

    @abstractmethod
    def edit(self, repository: Repository, number: int, fields: Json) -> PullRequest:
        """Ask once to change some of `title`, `body`, `base` and `state`."""

    @abstractmethod
    def signature(self, pull: PullId) -> str:
        """Return the `PullSnapshot.signature` of a pull request."""

    def serves(self, host: str) -> bool:
        return self.site(host) is not None

    def parse_repository(self, host: str, path: str) -> Repository | None:
        found = self._parse(host, path, "")
        return found[0] if found else None

    def parse_reference(self, host: str, path: str) -> Reference | None:
        if not (found := self._parse(host, path, self.page_pattern)):
            return None
        repository, match = found
        return Reference(repository, "pull" if match["pull"] else "issue", int(match["number"]))

    def _parse(self, host: str, path: str, rest: str) -> tuple[Repository, re.Match[str]] | None:
        site = self.site(host)
        match = site and re.fullmatch(self.repository_pattern + rest, site.within(path), re.ASCII)
        return (Repository(site.host, match["owner"], match["name"]), match) if site and match else None

    def require_site(self, host: str) -> Site:
        if site := self.site(host):
            return site
        raise RelayError(f"{host} is not known to run {self.title}: name it under `forges` in config.json")

    def token_for(self, site: Site) -> str | None:
        return site.token

    def missing_token(self, host: str) -> RelayError | None:
        try:
            self.api(host)
        except RelayError as error:
            return error
        return None

    def api(self, host: str) -> Api:
        site = self.require_site(host)
        if not (token := self.token_for(site)):
            message = f"no {self.title} token for {host}: sign in, or give it a `token_variable` in config.json"
            raise RelayError(message, self.sign_in(site))
        sites.check_token(token, self.title, host, self.sign_in(site))
        return self.api_type(Site(site.url, token), self.sign_in(site))

    def split_title(self, title: str) -> tuple[bool, str]:
        """Return whether a title marks a draft, and the title without that mark."""
        bare = re.sub(rf"^(?:{self.draft_pattern})\s*", "", title, flags=re.IGNORECASE)
        return bare != title, bare

    def open_pull(self, target: Destination, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        def look() -> PullRequest | None:
            return found if (found := self.find_pull(target, branch)) and found.state == "open" else None

        def send() -> PullRequest:
            try:
                return self.create(target, branch, base, self._titled(title, draft), body)
            except ForgeError as error:
                if error.status == 409 and (existing := look()):
                    return existing
                raise

        return look() or retries.write_once(send, look)  # the server would take a second one with another base

    def update_pull(self, repository: Repository, number: int, **changes: Unpack[PullChanges]) -> PullRequest:
        title = changes.get("title")
        marked = {"title": self._titled(title, self.get_pull(repository, number).draft)} if title else {}
        try:
            return self.edit(repository, number, {**changes, **marked})
        except ForgeError as error:
            if error.outcome_unknown:
                present = self.get_pull(repository, number)
                if all(getattr(present, name) == value for name, value in changes.items()):
                    return present
            raise

    def _titled(self, title: str, draft: bool) -> str:
        return self.draft_prefix + self.split_title(title)[1] if draft else title

    def pulse(self, host: str, pulls: Sequence[PullId]) -> Pulse:
        signatures, errors = {}, {}
        for pull in dict.fromkeys(pulls):
            try:
                signatures[pull] = self.signature(pull)
            except ForgeError as error:
                if error.transient or error.status == 401:  # the others would fail alike
                    raise
                errors[pull] = error.message
        return Pulse(signatures, errors, no_limit())

    def check_report(self, repository: Repository, app_run: int) -> str:
        raise ForgeError(f"{self.title} has no reports from other apps")


def bare_snapshot(pull: PullRequest, signature: str, viewer: str) -> PullSnapshot:
    """Return a snapshot that holds only what the pull request's own record says."""
    return PullSnapshot(
        url=pull.url,
        title=pull.title,
        body=pull.body,
        author=pull.author,
        state=pull.state,
        head=pull.head_sha,
        base=pull.base,
        draft=pull.draft,
        signature=signature,
        viewer=viewer,
        allowance=no_limit(),
    )
