"""A team as plain data."""

from typing import Any

from relay_cli.sessions import presence
from relay_cli.teams.roster import Team


def view(team: Team) -> dict[str, Any]:
    members = [
        {**member.model_dump(exclude={"origin"}), **presence.view(team.address(name))}
        for name, member in team.members().items()
    ]
    return {"team": team.id, "root": str(team.root), "members": members}
