"""The watcher's own logic, run in this process on a clock that the test moves."""

import os
import time
from contextlib import contextmanager
from unittest import mock

from relay_cli.projects import catalog, hosting, watches
from relay_cli.watcher.polling import Poller


class Timeline:
    def __init__(self, world):
        self.world, self.now = world, time.time()
        self.began, self.poller = self.now, Poller(lambda: self.now)
        world.github.clock = lambda: self.now

    def run(self, minutes=1):
        """Let time pass as the watcher's loop does, and return the requests that GitHub got."""
        end, before = self.now + minutes * 60, len(self.world.github.requests)
        while (due := self.poller.step()) is not None and due <= end:
            assert due > self.now, "the watcher would spin"
            self.now = due
        self.now = end
        return self.world.github.requests[before:]

    def watch(self, project):
        """Start a watch, without starting the process."""
        watches.start(hosting.watch_for(catalog.find(project.slug)))


@contextmanager
def timeline(world):
    with (
        mock.patch.dict(os.environ, world.env, clear=True),
        mock.patch("relay_cli.forges.retries.RETRY_PAUSES", (0, 0)),
    ):
        yield Timeline(world)
