"""Which forge a host runs, where it is, and the token for it."""

import os
import subprocess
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
    if not (configured := _configured(host)):
        return min((site for site in known if site.is_named(host)), key=lambda site: not site.token, default=None)
    site, setting = configured
    if setting.kind not in kinds:
        return None
    tokens = (other.token for other in known if other.host == site.host and other.token)
    return replace(site, token=site.token or next(tokens, None))


def setting_of(host: str) -> user.ForgeSetting | None:
    """Return a host's entry under `forges` in the user's settings."""
    configured = _configured(host)
    return configured[1] if configured else None


def _configured(host: str) -> tuple[Site, user.ForgeSetting] | None:
    for name, setting in user.load().forges.items():
        site = at(setting.url or name, os.environ.get(setting.token_variable or ""), name)
        if site.is_named(host):
            return site, setting
    return None


def check_token(token: str, forge: str, host: str, sign_in: str) -> None:
    """Raise if a token cannot go in a header, since `requests` would quote it in its complaint."""
    if not (token.isascii() and token.isprintable()):
        raise RelayError(f"the {forge} token for {host} holds a character that no token has", sign_in)


def token_from(argv: list[str], env: dict[str, str]) -> str | None:
    """Return the token that a forge's own program prints, if it is installed and has one."""
    try:
        done = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=15)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return (done.stdout.strip() or None) if done.returncode == 0 else None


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
