"""The forms of GitHub's repository, issue and pull request addresses."""

import re

from relay_cli.forges.github import auth
from relay_cli.forges.model import Reference, Repository

_REPOSITORY = r"(?P<owner>\w[\w.-]*)/(?P<name>(?!\.\.?(?:/|$))[\w.-]+)"
_REFERENCE = rf"{_REPOSITORY}/(?P<kind>issues|pull)/(?P<number>[1-9]\d{{0,9}})(?:/\S*)?"
_OTHER_NAMES = {"www.github.com": "github.com", "ssh.github.com": "github.com"}


def parse_repository(host: str, path: str) -> Repository | None:
    return _repository(host, re.fullmatch(_REPOSITORY, path, re.ASCII))


def parse_reference(host: str, path: str) -> Reference | None:
    match = re.fullmatch(_REFERENCE, path, re.ASCII | re.IGNORECASE)
    if not (match and (repository := _repository(host, match))):
        return None
    return Reference(repository, "pull" if match["kind"].lower() == "pull" else "issue", int(match["number"]))


def _repository(host: str, match: re.Match[str] | None) -> Repository | None:
    host = _OTHER_NAMES.get(host, host)
    return Repository(host, match["owner"], match["name"]) if match and auth.is_github(host) else None
