"""Which forge a remote is on, and which token goes to it."""

import json

import pytest

from relay_cli import forges
from relay_cli.errors import RelayError
from relay_cli.forges import remotes
from relay_cli.forges.model import Repository
from tests.rig.front import Front
from tests.rig.github import fixtures
from tests.rig.world import write

machine = fixtures.machine
TEA = """\ufefflogins:\r
  - {url: "https://tea.example.test/git/", token: second, ssh_host: "ssh.example.test:2222"}\r
  - {url: "https://tea.example.test/git/", token: 0123, default: true}\r
"""
GLAB = """
host: lab.example.test
hosts:
  gitlab.com: {token: !!null , api_host: gitlab.com}
  lab.example.test: {token: from-file, api_host: "lab.example.test:8443"}
  two.example.test: {token: !!null two, subfolder: /lab/, ssh_host: git.example.test}
"""
SETTINGS = {
    "Own.example.test": {"kind": "forgejo", "url": "https://own.example.test:3000", "token_variable": "OWN_TOKEN"},
    "gitea.com": {"kind": "plain"},
    "acme.ghe.com": {"kind": "plain"},
}


@pytest.fixture
def signed_in(machine, monkeypatch):
    write(machine.home, {".config/tea/config.yml": TEA, "config.json": json.dumps({"forges": SETTINGS})})
    write(machine.home, {".config/glab-cli/config.yml": GLAB})
    for name in ("OWN_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN", "GH_TOKEN"):
        monkeypatch.setenv(name, name.lower())


@pytest.mark.parametrize(
    ("remote", "api", "token"),
    [
        ("https://tea.example.test/git/acme/widgets.git", "https://tea.example.test/git", "0123"),
        ("ssh://git@ssh.example.test:2222/acme/widgets", "https://tea.example.test/git", "0123"),
        ("git@own.example.test:acme/widgets.git", "https://own.example.test:3000", "own_token"),
        ("git@codeberg.org:acme/widgets.git", "https://codeberg.org", None),
        ("git@lab.example.test:acme/tools/widgets.git", "https://lab.example.test:8443", "gitlab_token"),
        ("git@git.example.test:acme/widgets.git", "https://two.example.test/lab", "two"),
        ("https://gitlab.com/acme/tools/widgets.git", "https://gitlab.com", None),
        ("git@gitea.com:acme/widgets.git", None, None),
        ("https://acme.ghe.com/acme/widgets.git", None, None),
        ("https://tea.example.test.example.org/acme/widgets", None, None),
    ],
)
def test_a_remote_gets_its_own_server_and_token(signed_in, remote, api, token):
    found = remotes._parse_remote(remote)
    site = found and forges.of(found).site(found.host)
    assert ((site.url, site.token, found.name) if site else None) == (api and (api, token, "widgets"))


def test_glab_is_asked_for_a_token_that_is_not_in_its_file(signed_in, machine):
    machine.install("glab", 'echo "${GITLAB_TOKEN:-kept for $5}"')
    forge = forges.at("gitlab.com")
    assert forge.token_for(forge.site("gitlab.com")) == "kept for gitlab.com"


def test_a_broken_sign_in_file_is_named_and_not_quoted(machine):
    write(machine.home, {".config/tea/config.yml": "logins: [token: secret"})
    with pytest.raises(RelayError, match=r"cannot read .*tea/config.yml") as caught:
        forges.at("codeberg.org")
    assert "secret" not in str(caught.value) and forges.at("github.com").title == "GitHub"


@pytest.mark.parametrize("kind", ["gitea", "gitlab"])
def test_a_redirect_does_not_take_the_token_elsewhere(machine, monkeypatch, kind):
    sent = []

    def elsewhere(method, path, headers, body):
        sent.append(str(headers))
        return 401, {}, b"{}"

    with Front(elsewhere) as other, Front(lambda *_: (302, {"Location": other.url}, b"")) as own:
        setting = {"kind": kind, "url": own.url, "token_variable": "OWN_TOKEN"}
        write(machine.home, {"config.json": json.dumps({"forges": {"127.0.0.1": setting}})})
        monkeypatch.setenv("OWN_TOKEN", "secret")
        with pytest.raises(RelayError, match="redirects elsewhere"):
            forges.at("127.0.0.1").get_issue(Repository("127.0.0.1", "acme", "widgets"), 1)
    assert own.requests and "secret" not in "".join(sent)
