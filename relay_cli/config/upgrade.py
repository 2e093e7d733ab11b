"""Rewrite what a released Relay stored in `config.json` as today's settings. No I/O."""

from typing import Any


def upgrade_config(data: dict[str, Any]) -> dict[str, Any]:
    """Return the settings with each host of `github_api_urls` under `forges`, unless it is there already."""
    api_urls, forges = data.get("github_api_urls"), data.get("forges", {})
    if not (isinstance(api_urls, dict) and isinstance(forges, dict)):
        return data
    named = {host.lower() for host in forges}
    added = {host: {"kind": "github", "api_url": url} for host, url in api_urls.items() if host.lower() not in named}
    kept = {key: value for key, value in data.items() if key != "github_api_urls"}
    return kept | {"forges": forges | added}
