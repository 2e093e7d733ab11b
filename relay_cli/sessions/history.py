"""Every interactive conversation that Relay has launched, so that its transcript can be found later."""

from pathlib import Path

from relay_cli import agents
from relay_cli.agents.protocol import AgentAdapter, Launch, is_interactive
from relay_cli.errors import RelayError
from relay_cli.sessions import registry
from relay_cli.store import logs, paths

Conversation = tuple[str, str, str, float]  # the address, the agent, the id, and when it was last launched


def keep(address: str) -> None:
    """Add the conversations of an address's latest launch, before the next launch replaces its record."""
    for conversation in _latest(address):
        logs.append(
            paths.conversations(),
            dict(zip(("address", "agent", "id", "started"), conversation, strict=True)),
            durable=False,
        )


def every() -> list[Conversation]:
    """Return each conversation once, those of running sessions included."""
    kept = [
        (entry["address"], entry["agent"], entry["id"], entry["started"]) for entry in logs.read(paths.conversations())
    ]
    latest = [each for record in paths.session_dir("").glob("*/session.json") for each in _latest(record.parent.name)]
    return list({each[2]: each for each in (*kept, *latest)}.values())


def _latest(address: str) -> list[Conversation]:
    try:
        session = registry.read(address)
    except RelayError:
        return []  # `relay doctor` names a damaged record
    if session is None or session.headless or session.agent not in agents.NAMES:
        return []
    found = of_launch(address, session, agents.get(session.agent))
    return [(address, session.agent, each, session.started) for each in dict.fromkeys(found)]


def of_launch(address: str, session: registry.Session, agent: AgentAdapter) -> list[str]:
    """Return the conversations of an address's latest launch, oldest first. Only a hook tells of one from `/clear`."""
    started = [event for event in logs.read(registry.events_file(address)) if event["event"] == "SessionStart"]
    ids = [session.conversation, *(event.get("conversation") for event in started)]
    if not any(ids) and not session.headless and is_interactive(agent):
        scratch = paths.session_dir(address) / "scratch"
        launch = Launch(Path(session.cwd), "", agent.modes[0], scratch, context=session.context)
        ids = [agent.find_conversation(launch, session.started)]
    return [each for each in ids if each]
