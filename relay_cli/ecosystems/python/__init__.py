"""Python: uv, Poetry and pip; pytest and unittest."""

from relay_cli.ecosystems.python.environments import activate, is_provided, prepare_variables
from relay_cli.ecosystems.python.recognition import packages
from relay_cli.ecosystems.python.results import instrument, read

__all__ = [
    "activate",
    "instrument",
    "is_provided",
    "name",
    "packages",
    "prepare_variables",
    "read",
    "suffixes",
    "tools",
]

name = "python"
suffixes: tuple[str, ...] = (".py", ".pyx")
tools: tuple[str, ...] = ("pytest", "py.test", "unittest", "tox", "nox", "python", "python3", "coverage", "hatch")
