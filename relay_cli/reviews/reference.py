"""Which pull request the user means."""

import os
import re
from pathlib import Path

from relay_cli import forges
from relay_cli.errors import RelayError
from relay_cli.forges import remotes as forge_remotes
from relay_cli.forges.github import auth
from relay_cli.forges.model import PullId, Repository
from relay_cli.git import remotes, repository
from relay_cli.git.repository import Repo

_NAME = r"(?!\.\.?(?:[/#]|$))[\w.-]+"


def parse(text: str, folder: Path) -> PullId:
    text = text.strip()
    if found := forge_remotes.parse_reference(text):
        if found.kind == "issue":
            raise RelayError(f"{text} is an issue, not a pull request", f"relay --issue {text}")
        return PullId(_on_github(found.repository), found.number)
    if "://" in text:
        raise RelayError(
            f"{text} is not a pull request's URL on a known GitHub host. For an Enterprise host, sign in first",
            "gh auth login --hostname HOST",
        )
    short = re.fullmatch(rf"(?:(?P<name>{_NAME}/{_NAME})#|#?)(?P<number>[1-9][0-9]{{0,8}})", text, re.ASCII)
    if not short:
        raise RelayError(f"{text!r} is not a pull request: give owner/repo#N, its URL, or '#N' inside a clone")
    return PullId(repository_named(short["name"], folder), int(short["number"]))


def repository_named(name: str | None, folder: Path) -> Repository:
    """Return the repository `owner/repo`, on this clone's host if it is that one.

    With no name, return the clone's own.
    """
    known = _remotes(folder)
    if name is None:
        if not known:
            raise RelayError("this folder is not a clone of a GitHub repository: give owner/repo as well")
        return _on_github(next(iter(known.values())))
    if not re.fullmatch(f"{_NAME}/{_NAME}", name, re.ASCII):
        raise RelayError(f"{name!r} is not of the form owner/repo")
    same = (found for found in known.values() if found.full_name.lower() == name.lower())
    if ours := next(same, None):
        return _on_github(ours)
    return Repository(os.environ.get("GH_HOST") or "github.com", *name.split("/"))


def _on_github(found: Repository) -> Repository:
    if not auth.is_github(found.host):
        raise RelayError(f"relay review works only with GitHub, and {found.host} runs {forges.of(found).title}")
    return found


def clone_of(wanted: Repository, folder: Path) -> tuple[Repo, str] | None:
    """Return the clone that holds this folder, with its remote for that repository, if it has one."""
    for remote, found in _remotes(folder).items():
        if (found.host, found.full_name.lower()) == (wanted.host, wanted.full_name.lower()):
            return repository.locate(folder), remote
    return None


def _remotes(folder: Path) -> dict[str, Repository]:
    """Return the remotes on a forge: GitHub's first, and among those the one that pull requests go to."""
    if (repo := repository.find(folder)) is None:
        return {}
    root, base = repo.root, remotes.choose(repo.root).base
    names = sorted(remotes.names_in(root), key=lambda name: name != base)
    hosted = [(name, found) for name in names if (found := forge_remotes.repository_of(root, name))]
    return dict(sorted(hosted, key=lambda entry: not auth.is_github(entry[1].host)))
