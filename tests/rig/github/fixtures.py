"""Fixtures for tests that call the client in their own process."""

import json
import os
import shlex

import pytest

from relay_cli.forges import retries
from tests.rig.github import GitHub


class Machine:
    """A throwaway home, with a `gh` that is signed in nowhere and an `ssh` that knows no alias."""

    def __init__(self, home):
        self.home = home
        (home / "bin").mkdir(parents=True)
        self.install("gh", "exit 1")
        self.install("ssh", 'echo "hostname $2"')

    def install(self, program, script):
        (self.home / "bin" / program).write_text(f"#!/bin/sh\n{script}\n")
        (self.home / "bin" / program).chmod(0o755)

    def sign_in(self, host, token):
        """Like the real `gh`, this one prefers the environment's token, whatever the host."""
        from_environment = '[ -z "$GH_ENTERPRISE_TOKEN" ] || exec echo "$GH_ENTERPRISE_TOKEN"'
        self.install("gh", f'{from_environment}\n[ "$4" = {shlex.quote(host)} ] && echo {shlex.quote(token)}')

    def set_api_urls(self, urls):
        forges = {host: {"kind": "github", "api_url": url} for host, url in urls.items()}
        (self.home / "config.json").write_text(json.dumps({"forges": forges}))


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path / "machine")
    for name in list(os.environ):
        if name.startswith(
            ("GH_", "GITHUB_", "GITEA_", "GITLAB_", "GLAB_", "GL_", "GIT_", "XDG_")
        ) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(machine.home))
    monkeypatch.setenv("RELAY_HOME", str(machine.home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PATH", str(machine.home / "bin"), prepend=os.pathsep)
    return machine


@pytest.fixture
def hub(machine, tmp_path, monkeypatch):
    with GitHub(tmp_path / "github") as hub:
        machine.set_api_urls({"github.com": hub.url})
        monkeypatch.setenv("GH_TOKEN", hub.token)
        monkeypatch.setattr(retries, "RETRY_PAUSES", (0, 0))
        yield hub


@pytest.fixture
def widgets(hub):
    """acme/widgets, where the branch `retry` changes line 20 of `app.py`."""
    repo = hub.create_repo("acme/widgets")
    text = "".join(f"line {number}\n" for number in range(1, 41))
    repo.commit("main", {"app.py": text})
    repo.commit("retry", {"app.py": text.replace("line 20\n", "retry\n")}, "Retry")
    return repo
