"""Python: uv, Poetry and pip."""

from relay_cli.ecosystems.protocol import Ecosystem
from relay_cli.ecosystems.python.environments import activate, is_provided, prepare_variables
from relay_cli.ecosystems.python.recognition import packages

_TOOLS = ("pytest", "py.test", "unittest", "tox", "nox", "python", "python3", "coverage", "hatch")
ECOSYSTEM = Ecosystem("python", (".py", ".pyx"), _TOOLS, packages, is_provided, prepare_variables, activate)
