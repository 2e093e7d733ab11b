"""The GitLab servers that are known without a setting, and their tokens, from where `glab` looks."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from relay_cli.forges import sites
from relay_cli.forges.sites import Site

_PUBLIC = "gitlab.com"
_HOST_VARIABLES = ("GITLAB_HOST", "GITLAB_URI", "GL_HOST")
_TOKEN_VARIABLES = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN")


def known_sites() -> Iterator[Site]:
    """`glab` gives the environment's token to any host. Here it is only for the default one."""
    settings = _settings()
    signed_in = [site for name, entry in (settings.get("hosts") or {}).items() for site in _sites(name, entry or {})]
    default = sites.at(_first_set(_HOST_VARIABLES) or settings.get("host") or _PUBLIC)
    url = next((site.url for site in signed_in if site.is_named(default.host)), default.url)
    if token := _first_set(_TOKEN_VARIABLES):
        yield sites.at(url, token, default.host)
    yield from signed_in
    yield from (default, sites.at(_PUBLIC, other_name="altssh.gitlab.com"))


def ask_glab(site: Site) -> str | None:
    """Return a token that `glab` keeps outside its file, in the system's keyring."""
    name = next((name for name in _settings().get("hosts") or () if sites.at(name).host == site.host), None)
    if name is None:
        return None
    env = {key: value for key, value in os.environ.items() if key not in (*_TOKEN_VARIABLES, "OAUTH_TOKEN")}
    env |= {"GLAB_CHECK_UPDATE": "false", "GLAB_SEND_TELEMETRY": "false"}
    return sites.token_from(["glab", "config", "get", "token", "--host", name], env)


def _settings() -> dict[str, Any]:
    if chosen := os.environ.get("GLAB_CONFIG_DIR"):
        return sites.read_settings("glab", [Path(chosen, "config.yml")])
    return sites.read_settings("glab", (folder / "glab-cli/config.yml" for folder in sites.settings_folders()))


def _sites(name: str, entry: dict[str, str]) -> list[Site]:
    """Return one of `glab`'s hosts under each name that a remote may have for it."""
    address, token = sites.at(name).url.partition("://")[2], entry.get("token")
    root = f"{entry.get('api_protocol') or 'https'}://{entry.get('api_host') or address}"
    url = f"{root}/{entry.get('subfolder', '').strip('/')}"
    return [sites.at(url, None if token == "null" else token, other) for other in (address, entry.get("ssh_host"))]


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next(filter(None, map(os.environ.get, variables)), None)
