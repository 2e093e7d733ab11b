"""Which hosts are GitHub, and the token for each."""

import os
import subprocess

from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.forges import sites

# Copilot signs in with `GH_TOKEN` too, and rejects a classic token, so Relay has a variable of its own.
_CLOUD_VARIABLES = ("RELAY_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
_SERVER_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


def is_cloud(host: str) -> bool:
    """Whether GitHub itself runs this host."""
    return host == "github.com" or host.endswith(".ghe.com")


def is_github(host: str) -> bool:
    return not sites.kind_of(host) and (is_cloud(host) or _is_named(host) or _ask_gh(host) is not None)


def configured_url(host: str) -> str | None:
    return next((url for name, url in user.load().github_api_urls.items() if name.lower() == host), None)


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
    if is_cloud(host):
        return _CLOUD_VARIABLES
    return _SERVER_VARIABLES if _is_named(host) else ()


def _is_named(host: str) -> bool:
    return host == os.environ.get("GH_HOST", "").lower() or configured_url(host) is not None


def _ask_gh(host: str) -> str | None:
    # With GH_ENTERPRISE_TOKEN set, gh prints it for any host at all.
    env = {name: value for name, value in os.environ.items() if name not in _CLOUD_VARIABLES + _SERVER_VARIABLES}
    argv = ["gh", "auth", "token", "--hostname", host]
    try:
        result = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=15)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return (result.stdout.strip() or None) if result.returncode == 0 else None
