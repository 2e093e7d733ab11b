"""Run commands in a pool of scratch checkouts, in this process, as the user of a world."""

import os
import shlex
import sys
import tempfile
from contextlib import contextmanager
from itertools import count
from unittest import mock

from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.scratch import Blueprint, Isolation
from relay_cli.checks.planning import Planned
from relay_cli.checks.scratch_runs import Pool, Task
from relay_cli.config.repo import Check, WorktreeConfig
from relay_cli.text import silent

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider --disable-plugin-autoload"
CLOSED = Isolation()
_numbers = count()


@contextmanager
def opened(world, isolation=CLOSED, size=None, like=None, temporary=None, **settings):
    """A pool at the user's HEAD. `settings` are those of the [worktree] table."""
    temporary = temporary or world.root / "tmp"
    temporary.mkdir(exist_ok=True)
    head, config = world.git("rev-parse", "HEAD"), WorktreeConfig(**settings)
    like = like or Checkout(world.repo, world.repo, world.repo)
    source = Blueprint(like, head, config, head, world.root / "setup.log", silent, lambda commands: True)
    with (
        mock.patch.dict(os.environ, world.env, clear=True),
        mock.patch.object(tempfile, "tempdir", str(temporary)),
        Pool(source, isolation, size) as pool,
    ):
        assert pool.open() is None
        yield Runs(world, pool, head)


class Runs:
    def __init__(self, world, pool, head):
        self.world, self.pool, self.head = world, pool, head

    def run(self, *commands, tree=None, changed=(), **fields):
        checks = [Planned(Check(run=command), ".relay.toml") for command in commands]
        log = self.world.root / "logs" / f"{next(_numbers)}.log"
        return self.pool.run(Task(tree or self.head, checks, changed, log, **fields))

    def broken(self, *commands, **fields):
        return self.run(*commands, is_sound=False, **fields)

    def output(self, command, **fields):
        """What a command prints. It must pass."""
        verdict = self.run(command, **fields).verdict
        assert verdict.status == "passed", f"{verdict.outcome}\n{verdict.ran.output}"
        return verdict.ran.output.strip()
