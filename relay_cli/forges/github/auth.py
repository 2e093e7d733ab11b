"""Which hosts are GitHub, and the token for each."""

import os

from relay_cli.errors import RelayError
from relay_cli.forges import sites

# Copilot signs in with `GH_TOKEN` too, and rejects a classic token, so Relay has a variable of its own.
_CLOUD_VARIABLES = ("RELAY_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
_SERVER_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


def is_cloud(host: str) -> bool:
    """Whether GitHub itself runs this host."""
    return host == "github.com" or host.endswith(".ghe.com")


def is_github(host: str) -> bool:
    if setting := sites.setting_of(host):
        return setting.kind == "github"
    return bool(_variables(host) or _ask_gh(host))


def token(host: str) -> str | None:
    for name in _variables(host):
        if value := os.environ.get(name, "").strip():
            return value
    return _ask_gh(host)


def missing_token(host: str) -> RelayError:
    names = _variables(host)
    setting = ("GH_TOKEN" if is_cloud(host) else names[0]) if names else f"GH_HOST={host} and {_SERVER_VARIABLES[0]}"
    return RelayError(f"no GitHub token for {host}: set {setting}, or sign in with the GitHub CLI", sign_in(host))


def sign_in(host: str) -> str:
    return f"gh auth login --hostname {host}"


def _variables(host: str) -> tuple[str, ...]:
    """Return the variables that may hold a host's token: none for a host that the user has not named."""
    setting = sites.setting_of(host)
    is_configured = setting is not None and setting.kind == "github"
    own = (setting.token_variable,) if setting and is_configured and setting.token_variable else ()
    if is_cloud(host):
        return own + _CLOUD_VARIABLES
    if is_configured or host == os.environ.get("GH_HOST", "").lower():
        return own + _SERVER_VARIABLES
    return ()


def _ask_gh(host: str) -> str | None:
    # With GH_ENTERPRISE_TOKEN set, gh prints it for any host at all.
    env = {name: value for name, value in os.environ.items() if name not in _CLOUD_VARIABLES + _SERVER_VARIABLES}
    return sites.token_from(["gh", "auth", "token", "--hostname", host], env)
