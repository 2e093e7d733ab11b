"""A folder in which a repository's commands run, and the environment that they get there."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from relay_cli import ecosystems
from relay_cli.ecosystems.protocol import Package

Confine = Callable[[Sequence[str], Path], list[str]]  # wraps a command, to be run in that folder, in a sandbox
INHERITED = "RELAY_INHERITED"  # in an agent's shell: what activation replaced, for the checks that must not have it


@dataclass(frozen=True)
class Apart:
    """What Relay needs of an isolated checkout, in whose own `.git` it cannot trust."""

    writable: Path  # the folder around the checkout, which is all that its commands may write to
    git_dir: Path  # outside that
    other_checkouts: Sequence[Path]


@dataclass(frozen=True)
class Checkout:
    repo: Path
    folder: Path
    main: Path  # the user's own checkout
    variables: Mapping[str, str | None] = field(default_factory=dict)  # None removes one
    confine: Confine = lambda argv, cwd: list(argv)
    is_watched_by_agent: bool = False  # an agent reads the commands' output, so less of it is shown
    is_cancelled: Callable[[], bool] = lambda: False  # once true, commands end as if out of time
    apart: Apart | None = None

    def inherited(self) -> dict[str, str]:
        """The user's environment, also when Relay is run from an agent's shell."""
        env = dict(os.environ)
        replaced = json.loads(env.pop(INHERITED, "") or "{}")
        added = replaced.pop("PATH", [])
        env["PATH"] = os.pathsep.join(f for f in env.get("PATH", os.defpath).split(os.pathsep) if f not in added)
        # Python's bytecode would count as a change to the tree in a repository that does not ignore it.
        merged = {"PYTHONDONTWRITEBYTECODE": "1", **env, **replaced, **self.variables}
        return {name: value for name, value in merged.items() if value is not None}

    def environment(self, packages: Iterable[Package], as_fallback: bool = False) -> dict[str, str]:
        """The user's environment, with what is installed here in front of it, or only last on its PATH."""
        env = self.inherited()
        programs, variables = self._activation(packages, env)
        if as_fallback:
            return env | {"PATH": os.pathsep.join([env["PATH"], *programs])}
        return env | variables | {"PATH": os.pathsep.join([*programs, env["PATH"]])}

    def for_agent(self, packages: Iterable[Package], path: str) -> dict[str, str]:
        """The variables that give an agent's shell what is installed here. `path` is the PATH that it would have."""
        env = self.inherited()
        programs, variables = self._activation(packages, env)
        if not (programs or variables):
            return {}
        outer = json.loads(os.environ.get(INHERITED) or "{}")  # this may be another project's shell
        replaced = {**outer, **{name: env.get(name) for name in variables}, "PATH": programs + outer.get("PATH", [])}
        first, _, rest = path.partition(os.pathsep)  # `relay` stays first: the repository may install another
        return {**variables, "PATH": os.pathsep.join([first, *programs, rest]), INHERITED: json.dumps(replaced)}

    def _activation(self, packages: Iterable[Package], env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        """Of several packages, the first wins."""
        programs: list[str] = []
        variables: dict[str, str] = {}
        for package in packages:
            if not (ecosystem := ecosystems.of(package)).is_provided(package, self.folder, env):
                activation = ecosystem.activate(package, self.folder)
                programs += map(str, activation.programs)
                variables = {**activation.variables, **variables}
        return programs, variables
