"""Find the forge and repository that a git remote or a pasted URL points to."""

import re
import subprocess
from pathlib import Path

from relay_cli import forges
from relay_cli.forges import sites
from relay_cli.forges.model import Destination, Reference, Repository
from relay_cli.git import remotes
from relay_cli.git.run import query

_HOST = r"(?P<host>\w[\w.-]*)"
_PATH = r"(?P<path>\w[\w.-]*/[\w./-]+?)(?:\.git)?/?"
_URL = rf"(?:https?|git|(?P<ssh>ssh|git\+ssh|ssh\+git))://(?:[^/]*@)?{_HOST}(?::\d*)?/{_PATH}"
_SCP = rf"(?P<ssh>)(?:[^/:]*@)?{_HOST}:/?{_PATH}"
_PAGE = rf"https?://{_HOST}(?::\d+)?/(?P<path>[^?#\s]+)(?:[?#]\S*)?"


def repository_of(repo_dir: Path, remote: str) -> Repository | None:
    """Return the repository that a remote fetches from, or None if that is not on a known forge."""
    configured = query(repo_dir, "config", "--get-all", f"remote.{remote}.url")
    if (match := _match(configured)) and _is_plain(match):  # whatever `insteadOf` makes of it
        return None
    return _parse_remote(configured) or _parse_remote(query(repo_dir, "remote", "get-url", "--", remote))


def of_base(repo_dir: Path) -> Repository | None:
    """Return the repository that holds a clone's trunk, or None if that is not on a known forge."""
    remote = remotes.choose(repo_dir).base
    return repository_of(repo_dir, remote) if remote else None


def destination(repo_dir: Path, chosen: remotes.Remotes | None = None) -> Destination | None:
    """Return where this clone's branches are pushed and its pull requests open, or None for plain git."""
    chosen = chosen or remotes.choose(repo_dir)
    push_remote = chosen.push
    if push_remote is None or (fetched := repository_of(repo_dir, push_remote)) is None:
        return None
    source = _parse_remote(query(repo_dir, "config", "--get-all", f"remote.{push_remote}.pushurl")) or fetched
    upstream = repository_of(repo_dir, chosen.base) if chosen.base and chosen.base != push_remote else None
    return Destination(upstream if upstream and upstream.host == source.host else fetched, source)


def parse_reference(text: str) -> Reference | None:
    """Return the issue or pull request that a URL points to, if it is on a known forge."""
    if not (match := re.fullmatch(_PAGE, text.strip(), re.ASCII | re.IGNORECASE)):
        return None
    found = (forge.parse_reference(match["host"].lower(), match["path"]) for forge in forges.every())
    return next(filter(None, found), None)


def _match(urls: str | None) -> re.Match[str] | None:
    url = (urls or "").partition("\n")[0]  # of several, git fetches from the first
    return re.fullmatch(_URL, url, re.ASCII) or re.fullmatch(_SCP, url, re.ASCII)


def _is_plain(address: re.Match[str]) -> bool:
    setting = sites.setting_of(address["host"].lower())
    return setting is not None and setting.kind == "plain"


def _parse_remote(urls: str | None) -> Repository | None:
    if not (match := _match(urls)) or _is_plain(match):
        return None
    found = forges.parse_repository(match["host"].lower(), match["path"])
    if not found and match["ssh"] is not None and (real := _behind_alias(match["host"])):
        return forges.parse_repository(real.lower(), match["path"])
    return found


def _behind_alias(alias: str) -> str | None:
    """Return the real host behind an ssh alias. `ssh -G` only prints its settings."""
    try:
        settings = subprocess.run(["ssh", "-G", alias], stdin=subprocess.DEVNULL, capture_output=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(r"^hostname (\S+)", settings.decode(errors="replace"), re.MULTILINE)
    return match[1] if match and match[1] != alias.lower() else None
