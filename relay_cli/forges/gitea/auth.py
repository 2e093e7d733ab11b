"""The Gitea servers that are known without a setting: those that `tea` is signed in to, and the public ones."""

import os
from collections.abc import Iterator
from pathlib import Path

from relay_cli.forges import sites
from relay_cli.forges.sites import Site

_PUBLIC = ("codeberg.org", "gitea.com")


def known_sites() -> Iterator[Site]:
    if url := os.environ.get("GITEA_INSTANCE_URL"):
        yield sites.at(url, os.environ.get("GITEA_TOKEN"))
    paths = [*(folder / "tea/config.yml" for folder in sites.settings_folders()), Path.home() / ".tea/tea.yml"]
    logins = sites.read_settings("tea", paths).get("logins") or []
    for login in sorted(logins, key=lambda login: login.get("default") != "true"):
        yield sites.at(login.get("url", ""), login.get("token"), login.get("ssh_host"))
    yield from map(sites.at, _PUBLIC)
