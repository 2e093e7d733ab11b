"""Test runners, each behind `protocol.Runner`."""

from relay_cli.runners import bun, cargo, go, node, pytest, unittest
from relay_cli.runners.protocol import Runner

ALL: tuple[Runner, ...] = (pytest, unittest, node, bun, go, cargo)
