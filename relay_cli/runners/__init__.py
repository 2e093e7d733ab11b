"""Test runners, each behind `protocol.Runner`."""

from relay_cli.runners import bun, cargo, ctest, dotnet, go, gradle, maven, node, phpunit, pytest, ruby, unittest
from relay_cli.runners.protocol import Runner

ALL: tuple[Runner, ...] = (pytest, unittest, node, bun, go, cargo, maven, gradle, ctest, ruby, phpunit, dotnet)
