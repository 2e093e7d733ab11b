"""Finding the repository, the API and the token. Nothing here makes a request."""

import pytest

from relay_cli.errors import RelayError
from relay_cli.forges import remotes
from relay_cli.forges.github import auth
from relay_cli.forges.github.client import GitHubApi, api_url
from relay_cli.forges.model import Repository
from tests.rig.github import fixtures
from tests.rig.github.bare import git

machine = fixtures.machine
WIDGETS = Repository("github.com", "acme", "widgets")


@pytest.fixture
def clone(machine, tmp_path):
    git(tmp_path, "init", "clone")
    return tmp_path / "clone"


def repository_at(clone, url):
    git(clone, "config", "remote.origin.url", url)
    return remotes.repository_of(clone, "origin")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://github.com/acme/widgets.git", WIDGETS),
        ("https://me:secret@GitHub.com:443/acme/widgets/", WIDGETS),
        ("git@github.com:acme/widgets.git", WIDGETS),
        ("github.com:/acme/widgets", WIDGETS),
        ("ssh://git@ssh.github.com:443/acme/widgets.git", WIDGETS),
        ("acme@acme.ghe.com:acme/my.site.git", Repository("acme.ghe.com", "acme", "my.site")),
        ("/srv/acme/widgets.git", None),
        ("acme/widgets", None),
        ("file:///acme/widgets.git", None),
        ("git@bitbucket.org:acme/widgets.git", None),
        ("https://github.com.example.org/acme/widgets", None),
        ("https://github.com/acme", None),
        ("https://github.com/acme/..", None),
    ],
)
def test_remote_url(clone, url, expected):
    assert repository_at(clone, url) == expected


def test_url_counts_before_and_after_its_rewriting(clone):
    git(clone, "config", "url./srv/mirror/.insteadOf", "https://github.com/")
    git(clone, "config", "url.git@github.com:.insteadOf", "hub:")
    assert repository_at(clone, "https://github.com/acme/widgets.git") == WIDGETS
    assert repository_at(clone, "hub:acme/widgets") == WIDGETS


def test_ssh_alias_is_resolved(clone, machine):
    machine.install("ssh", '[ "$*" = "-G work" ] && printf "user git\\nhostname github.com\\n"')
    assert repository_at(clone, "git@work:acme/widgets.git") == WIDGETS
    assert repository_at(clone, "https://work/acme/widgets.git") is None


@pytest.mark.parametrize("named_by", ["config", "GH_HOST", "gh"])
def test_enterprise_host_counts_once_the_user_names_it(clone, machine, monkeypatch, named_by):
    url = "https://git.example.com/acme/widgets"
    assert repository_at(clone, url) is None
    if named_by == "config":
        machine.set_api_urls({"git.example.com": "https://git.example.com/api/v3"})
    elif named_by == "GH_HOST":
        monkeypatch.setenv("GH_HOST", "git.example.com")
    else:
        machine.sign_in("git.example.com", "from-gh")
    assert repository_at(clone, url) == Repository("git.example.com", "acme", "widgets")


@pytest.mark.parametrize(
    ("settings", "head"),
    [
        ({"origin.url": "acme"}, "acme:retry"),
        ({"origin.url": "me", "upstream.url": "acme"}, "me:retry"),
        ({"origin.url": "acme", "origin.pushurl": "me"}, "me:retry"),
    ],
)
def test_pull_request_opens_upstream(clone, settings, head):
    for key, owner in settings.items():
        git(clone, "config", f"remote.{key}", f"git@github.com:{owner}/widgets.git")
    destination = remotes.destination(clone)
    assert (destination.repository, f"{destination.source.owner}:retry") == (WIDGETS, head)


def test_missing_remote_has_no_destination(clone):
    assert remotes.destination(clone) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" https://github.com/acme/widgets/issues/7\n", (WIDGETS, "issue", 7)),
        ("https://www.github.com/acme/widgets/pull/12/files?w=1#diff-1", (WIDGETS, "pull", 12)),
        ("https://github.com/acme/widgets/pull/12abc", None),
        ("https://github.com/acme/widgets/issues/7 is wrong", None),
        ("https://bitbucket.org/acme/widgets/issues/7", None),
        ("Add retry logic", None),
    ],
)
def test_reference(machine, text, expected):
    assert remotes.parse_reference(text) == expected


def test_each_host_gets_only_its_own_token(machine, monkeypatch):
    machine.sign_in("signed-in.example.com", "from-gh")
    monkeypatch.setenv("GITHUB_TOKEN", "cloud")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "server")
    monkeypatch.setenv("GH_HOST", "git.example.com")
    hosts = ["github.com", "git.example.com", "signed-in.example.com", "pasted.example.org"]
    assert [auth.token(host) for host in hosts] == ["cloud", "server", "from-gh", None]


def test_missing_token_says_how_to_get_one(machine):
    with pytest.raises(RelayError, match="set GH_TOKEN") as caught:
        GitHubApi("github.com")
    assert caught.value.fix == "gh auth login --hostname github.com"


def test_malformed_token_is_refused_without_being_shown(machine, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "secret\nmore")
    with pytest.raises(RelayError, match="holds a character") as caught:
        GitHubApi("github.com")
    assert "secret" not in str(caught.value)


def test_api_roots(machine):
    machine.set_api_urls({"Other.example.com": "https://other.example.com:8443/api/v3/", "bad.example.com": "bad"})
    assert api_url("github.com") == "https://api.github.com"
    assert api_url("acme.ghe.com") == "https://api.acme.ghe.com"
    assert api_url("git.example.com") == "https://git.example.com/api/v3"
    assert api_url("other.example.com") == "https://other.example.com:8443/api/v3"
    with pytest.raises(RelayError, match="the api_url of bad"):
        api_url("bad.example.com")


def test_relays_own_token_comes_first_and_goes_only_to_github(machine, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "for-copilot")
    monkeypatch.setenv("RELAY_GITHUB_TOKEN", "for-relay")
    monkeypatch.setenv("GH_HOST", "git.example.com")
    assert (auth.token("github.com"), auth.token("git.example.com")) == ("for-relay", None)
