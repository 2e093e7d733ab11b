"""Which hosts run Gitea or GitLab, where their APIs are, and the token for each."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from relay_cli.config import user
from relay_cli.errors import RelayError


@dataclass(frozen=True)
class Site:
    """One server. Its token is sent to `url` and nowhere else."""

    url: str  # of its front page
    token: str | None = field(default=None, repr=False)
    other_name: str = ""  # such as its host for ssh

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    def is_named(self, host: str) -> bool:
        return host in (self.host, self.other_name.lower().partition(":")[0])

    def within(self, path: str) -> str:
        """Return a URL's path without the folder in which the server is installed."""
        return path.removeprefix(f"{urlsplit(self.url).path}/".lstrip("/"))


def at(address: str, token: str | None = None, other_name: str | None = None) -> Site:
    """Return the site at a URL or a bare host name."""
    url = address if "://" in address else f"https://{address}"
    return Site(url.rstrip("/"), (token or "").strip() or None, other_name or "")


def find(host: str, kinds: Collection[str], known: Iterable[Site]) -> Site | None:
    """Return a host's site: from the user's settings, or else the best of those `known`, which is one with a token."""
    for name, setting in user.load().forges.items():
        site = at(setting.url or name, os.environ.get(setting.token_variable or ""), name)
        if site.is_named(host):
            if setting.kind not in kinds:
                return None
            tokens = (other.token for other in known if other.host == site.host and other.token)
            return replace(site, token=site.token or next(tokens, None))
    return min((site for site in known if site.is_named(host)), key=lambda site: not site.token, default=None)


def kind_of(host: str) -> str | None:
    """Return the kind of forge that the user's settings give a host."""
    named = user.load().forges.items()
    return next((setting.kind for name, setting in named if at(setting.url or name, None, name).is_named(host)), None)


def read_settings(program: str, paths: Iterable[Path]) -> dict[str, Any]:
    """Return the first of a program's YAML files that exists, with every value as text."""
    if not (path := next(filter(os.path.isfile, paths), None)):
        return {}
    import yaml

    try:
        settings = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    except (OSError, yaml.YAMLError):  # whose text may quote a token
        settings = None
    if not isinstance(settings, dict):
        raise RelayError(f"cannot read {path}, where {program} keeps its sign-ins: repair or remove it")
    return settings


def settings_folders() -> list[Path]:
    """Return the folders in which programs keep their settings, on Linux and on macOS."""
    chosen = [Path(folder)] if (folder := os.environ.get("XDG_CONFIG_HOME")) else []
    return [*chosen, Path.home() / ".config", Path.home() / "Library/Application Support"]
