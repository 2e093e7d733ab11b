"""The rest of `protocol.Ecosystem`, for a tool that finds its dependencies with no help from the environment."""

from collections.abc import Mapping
from pathlib import Path

from relay_cli.ecosystems.protocol import Activation, Package


def is_provided(package: Package, checkout: Path, env: Mapping[str, str]) -> bool:
    return False


def prepare_variables(package: Package, checkout: Path) -> Mapping[str, str]:
    return {}


def activate(package: Package, checkout: Path) -> Activation:
    return Activation()
