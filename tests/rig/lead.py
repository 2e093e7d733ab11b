"""A program that the test leads by hand."""

import json
import os
from contextlib import contextmanager
from unittest import mock

from relay_cli.hook import activity
from relay_cli.sessions import registry
from relay_cli.store.locks import locked


class Lead:
    """`lead("item add", "Title")` runs `relay program item add SLUG Title`."""

    def __init__(self, world, slug="shop"):
        self.world, self.slug = world, slug
        self.dir = world.relay_home / "programs" / "active" / slug
        world.relay("program", "new", f"Build the {slug}", "--name", slug, "--no-launch")

    def __call__(self, command, *args, **options):
        return self.world.relay("program", *command.split(), self.slug, *args, **options)

    def json(self, command, *args, **options):
        return json.loads(self(command, *args, "--json", **options).stdout)

    def add(self, *args):
        return self.json("item add", "Build a part", "--workflow", "quick", *args)["id"]

    def begin(self, *items):
        """Add an item for each string of options, and approve the plan."""
        for options in items:
            self.add(*options.split())
        self("submit")
        self("approve")
        return self

    def dispatch(self, item):
        self("dispatch", item, "--no-launch")
        return self.world.project(f"{self.slug}-{item}")

    def item(self, item_id):
        return next(item for item in self.json("status")["items"] if item["id"] == item_id)

    def ids(self, lane):
        return [item["id"] for item in self.json("queue")[lane]]

    def mail(self, item=None):
        address = f"{self.slug}-{item}" if item else self.slug
        return [message["body"] for message in self.world.json("inbox", "-n", address)]

    def files(self, folders=("programs", "pools", "projects", "mail")):
        """What is on disk, such that even writing the same again shows."""
        found = (path for folder in folders for path in (self.world.relay_home / folder).rglob("*"))
        kept = (path for path in found if path.is_file() and not path.name.endswith("lock"))
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in kept}

    def refused(self, command, *args, **options):
        """The error of a command that must fail and change nothing."""
        before = self.files()
        error = self(command, *args, code=1, **options).stderr
        assert self.files() == before, f"{command} changed something"
        return error


@contextmanager
def session(world, address, state):
    """Stand in for a live agent. Yields a function that reports a new state, as its hooks would."""

    def report(state, **details):
        with mock.patch.dict(os.environ, world.env, clear=True):
            registry.events_file(address).unlink(missing_ok=True)
            activity.record(address, "Seen", state, **details)

    with mock.patch.dict(os.environ, world.env, clear=True):
        lock = registry.lock_file(address)
    with locked(lock):
        report(state)
        yield report
