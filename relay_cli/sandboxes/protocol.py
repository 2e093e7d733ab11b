"""What Relay asks of a sandbox, and what a sandbox says that it can do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol


class Rules(NamedTuple):
    writable: Sequence[Path]  # existing files or folders; everything else is read-only
    has_network: bool  # True leaves the network and other servers open
    port: int  # the run's RELAY_PORT
    notes: Path  # a file outside `writable`, in which the launcher may note what it saw
    outer: tuple[str, ...] = ()  # the command of another sandbox, which the caller puts around this one


class Abilities(NamedTuple):
    confines_writes: bool
    # private: a network of its own, so parallel runs cannot collide on a port.
    # filtered: other servers are refused, but ports are shared.
    network: Literal["private", "filtered", "open"]


class Sandbox(Protocol):
    name: str

    def abilities(self, outer: tuple[str, ...] = ()) -> Abilities:
        """Find out what works here, inside the sandbox `outer`, by trying it, once in a process."""

    def wrap(self, argv: Sequence[str], rules: Rules) -> list[str]:
        """Return a command that runs `argv` under the rules, or else not at all. Run it in the checkout."""
