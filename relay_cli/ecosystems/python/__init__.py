"""Python: uv, Poetry and pip."""

from relay_cli.ecosystems.python.environments import activate, is_provided, prepare_variables
from relay_cli.ecosystems.python.recognition import packages

__all__ = ["activate", "is_provided", "name", "packages", "prepare_variables", "suffixes", "tools"]

name = "python"
suffixes: tuple[str, ...] = (".py", ".pyx")
tools: tuple[str, ...] = ("pytest", "py.test", "unittest", "tox", "nox", "python", "python3", "coverage", "hatch")
