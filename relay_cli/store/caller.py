"""Who runs this command: a person, an agent that Relay launched, or an agent that the user started."""

import os

from relay_cli.errors import RelayError

SESSION = "RELAY_SESSION"
# Each agent program sets one of these in the shell that runs its commands.
AGENT_MARKS = (
    SESSION,
    "RELAY_AGENT",
    "AI_AGENT",
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "COPILOT_AGENT_SESSION_ID",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "GOOSE_TERMINAL",
    "OPENCODE",
    "QWEN_CODE",
)


def session() -> str | None:
    """Return the address of the session that Relay launched, if this command runs in one."""
    return os.environ.get(SESSION) or None


def is_person() -> bool:
    return not any(map(os.environ.get, AGENT_MARKS))


def require_person(what: str) -> None:
    """Refuse an agent what only a person may do. The guard does so too, but hooks can be off."""
    refusal = f"only a person can {what}, from a terminal of their own"
    if session():
        raise RelayError(refusal, 'relay ask "QUESTION"')
    if mark := next(filter(os.environ.get, AGENT_MARKS), None):
        raise RelayError(f"{refusal}. {mark} is set here, as it is in an agent's shell")
