"""Put an isolated checkout's commands in this system's sandbox, and say what that cannot stop."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from relay_cli import sandboxes
from relay_cli.checkouts.checkout import Checkout, Confine
from relay_cli.checkouts.scratch import Isolation
from relay_cli.sandboxes.protocol import Abilities, Rules

_FINDS_SETTINGS = re.compile(r"\w*HOME|TMPDIR|XDG_\w+")


class Confinement:
    """The sandbox that can be had inside whichever one `like` already has."""

    def __init__(self, like: Checkout, isolation: Isolation) -> None:
        self._like, self.isolation = like, isolation
        self._outer = tuple(like.confine([], like.folder))
        self._sandbox = sandboxes.available(self._outer)
        self._abilities = self._sandbox.abilities(self._outer) if self._sandbox else Abilities(False, "open")
        self.opened = [Path(os.path.abspath(os.path.expanduser(path))) for path in isolation.writable]

    @property
    def confines_writes(self) -> bool:
        return self._abilities.confines_writes

    @property
    def has_private_network(self) -> bool:
        return self._abilities.network == "private" and not self.isolation.has_network

    @property
    def gap(self) -> str | None:
        """What this system cannot stop, of all that was asked of it."""
        if not self.confines_writes:
            return "writes outside the checkout" + ("" if self.isolation.has_network else ", or use of the network")
        if self.isolation.has_network or self.has_private_network:
            return None
        return "use of the network" if self._abilities.network == "open" else "every use of the network"

    def wrapper(self, root: Path, port: int, notes: Path, variables: Mapping[str, str | None]) -> Confine:
        """Return what confines a command to `root`. `variables` are those that give it a home of its own."""
        for path in self.opened:
            with suppress(OSError):  # a sandbox opens only what exists
                path.mkdir(parents=True)
        writable = [root, *filter(os.path.exists, self.opened)]
        rules = Rules(writable, self.isolation.has_network, port, notes, self._outer)

        def confine(argv: Sequence[str], cwd: Path) -> list[str]:
            inner = self._sandbox.wrap(argv, rules) if self._sandbox else list(argv)
            if not self._outer:
                return inner
            # An agent's sandbox finds its settings, and the temporary folder that it opens, by the user's variables.
            own = {name: value for name, value in variables.items() if _FINDS_SETTINGS.fullmatch(name)}
            inherited = self._like.inherited()
            usual = {name: inherited.get(name) for name in own}
            return _with_variables(usual, self._like.confine(_with_variables(own, inner), cwd))

        return confine


def _with_variables(variables: Mapping[str, str | None], argv: Sequence[str]) -> list[str]:
    unset = [word for name, value in variables.items() if value is None for word in ("-u", name)]
    return ["/usr/bin/env", *unset, *(f"{name}={v}" for name, v in variables.items() if v is not None), *argv]
