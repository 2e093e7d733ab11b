"""Which GitHub repository a git remote or a pasted URL means."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from relay_cli.forges.github import auth
from relay_cli.git import remotes
from relay_cli.git.run import query

_HOST = r"(?P<host>\w[\w.-]*)"
_PATH = r"(?P<owner>\w[\w.-]*)/(?P<name>(?!\.\.?(?:/|$))[\w.-]+?)"
_URL = rf"(?:https?|git|(?P<ssh>ssh|git\+ssh|ssh\+git))://(?:[^/]*@)?{_HOST}(?::\d*)?/{_PATH}(?:\.git)?/?"
_SCP = rf"(?P<ssh>)(?:[^/:]*@)?{_HOST}:/?{_PATH}(?:\.git)?/?"
_REFERENCE = rf"https?://{_HOST}(?::\d+)?/{_PATH}/(?P<kind>issues|pull)/(?P<number>[1-9]\d{{0,9}})(?:[/?#]\S*)?"
_OTHER_NAMES = {"www.github.com": "github.com", "ssh.github.com": "github.com"}


@dataclass(frozen=True)
class Repository:
    host: str
    owner: str
    name: str

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"


@dataclass(frozen=True)
class PullId:
    repository: Repository
    number: int

    def __str__(self) -> str:
        return f"{self.repository.full_name}#{self.number}"


@dataclass(frozen=True)
class Destination:
    repository: Repository  # where the pull request opens
    source: Repository  # where the branch is pushed

    def head(self, branch: str) -> str:
        return f"{self.source.owner}:{branch}"


class Reference(NamedTuple):
    repository: Repository
    kind: Literal["issue", "pull"]
    number: int


def repository_of(repo_dir: Path, remote: str) -> Repository | None:
    """The repository that a remote fetches from, or None where that is not on GitHub."""
    configured = query(repo_dir, "config", "--get-all", f"remote.{remote}.url")
    return _parse_remote(configured) or _parse_remote(query(repo_dir, "remote", "get-url", "--", remote))


def destination(repo_dir: Path) -> Destination | None:
    """Where a branch of this clone is pushed, and where its pull request opens."""
    chosen = remotes.choose(repo_dir)
    push_remote = chosen.push
    if push_remote is None or (fetched := repository_of(repo_dir, push_remote)) is None:
        return None
    source = _parse_remote(query(repo_dir, "config", "--get-all", f"remote.{push_remote}.pushurl")) or fetched
    upstream = repository_of(repo_dir, chosen.base) if chosen.base else None
    return Destination(upstream if upstream and upstream.host == source.host else fetched, source)


def parse_reference(text: str) -> Reference | None:
    """What the URL of an issue or a pull request on a GitHub host points to."""
    match = re.fullmatch(_REFERENCE, text.strip(), re.ASCII | re.IGNORECASE)
    if not match or not (host := _github_host(match["host"])):
        return None
    repository = Repository(host, match["owner"], match["name"])
    return Reference(repository, "pull" if match["kind"].lower() == "pull" else "issue", int(match["number"]))


def _parse_remote(urls: str | None) -> Repository | None:
    url = (urls or "").partition("\n")[0]  # of several, git fetches from the first
    match = re.fullmatch(_URL, url, re.ASCII) or re.fullmatch(_SCP, url, re.ASCII)
    if not match:
        return None
    host = _github_host(match["host"])
    if not host and match["ssh"] is not None and (real := _behind_alias(match["host"])):
        host = _github_host(real)
    return Repository(host, match["owner"], match["name"]) if host else None


def _github_host(name: str) -> str | None:
    host = _OTHER_NAMES.get(name.lower(), name.lower())
    return host if auth.is_github(host) else None


def _behind_alias(alias: str) -> str | None:
    """The host that ssh would connect to. `-G` only prints its settings."""
    try:
        settings = subprocess.run(["ssh", "-G", alias], stdin=subprocess.DEVNULL, capture_output=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(r"^hostname (\S+)", settings.decode(errors="replace"), re.MULTILINE)
    return match[1] if match and match[1] != alias.lower() else None
