"""Named agents and programs that work in one repository and write to each other."""

from relay_cli.teams.client import Message, RelayClient

__all__ = ["Message", "RelayClient"]
