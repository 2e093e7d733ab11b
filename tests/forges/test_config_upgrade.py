"""A config.json that has `github_api_urls` keeps working."""

import json
from copy import deepcopy

import pytest

from relay_cli.config import user
from relay_cli.config.upgrade import upgrade_config
from relay_cli.errors import RelayError
from relay_cli.forges.github import auth
from relay_cli.forges.github.client import api_url
from tests.rig.github import fixtures

machine = fixtures.machine

URL = "https://git.example.com:8443/api/v3"
OLD = {"github_api_urls": {"Git.example.com": URL}}
NEW = {"Git.example.com": {"kind": "github", "api_url": URL}}
PLAIN = {"kind": "plain"}


@pytest.mark.parametrize(
    ("stored", "upgraded"),
    [
        ({"later": 1}, {"later": 1}),
        ({"github_api_urls": {}}, {"forges": {}}),
        (OLD | {"later": 1}, {"forges": NEW, "later": 1}),
        (OLD | {"forges": {"other.example.com": PLAIN}}, {"forges": {"other.example.com": PLAIN} | NEW}),
        (OLD | {"forges": {"git.EXAMPLE.com": PLAIN}}, {"forges": {"git.EXAMPLE.com": PLAIN}}),
        (OLD | {"forges": "wrong"}, OLD | {"forges": "wrong"}),
        ({"github_api_urls": "wrong"}, {"github_api_urls": "wrong"}),
    ],
)
def test_upgrade(stored, upgraded):
    given = deepcopy(stored)
    assert upgrade_config(given) == upgraded == upgrade_config(upgraded)
    assert given == stored


def test_old_key_still_names_the_host_and_the_next_change_stores_the_new_one(machine, monkeypatch):
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "server")
    user.path().write_text(json.dumps(OLD))
    assert (api_url("git.example.com"), auth.token("git.example.com")) == (URL, "server")
    with user.update() as config:
        config.branch_prefix = "me/"
    assert "github_api_urls" not in user.path().read_text()
    assert api_url("git.example.com") == URL


def test_github_host_can_have_its_own_token_variable(machine, monkeypatch):
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "server")
    monkeypatch.setenv("WORK_TOKEN", "work")
    user.path().write_text(
        json.dumps({"forges": {"a.example.com": {"kind": "github", "token_variable": "WORK_TOKEN"}}})
    )
    assert (auth.token("a.example.com"), auth.token("b.example.com")) == ("work", None)
    assert api_url("a.example.com") == "https://a.example.com/api/v3"


@pytest.mark.parametrize("setting", [{"kind": "github", "url": URL}, {"kind": "gitea", "api_url": URL}])
def test_address_that_would_have_no_effect_is_refused(machine, setting):
    user.path().write_text(json.dumps({"forges": {"git.example.com": setting}}))
    with pytest.raises(RelayError, match="api_url"):
        user.load()
