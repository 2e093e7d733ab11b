"""Tell a Python check that lacks a dependency from one that found a fault."""

import re
from collections.abc import Sequence
from pathlib import Path

from relay_cli.ecosystems.protocol import Package
from relay_cli.ecosystems.python.folder import VENV
from relay_cli.runners.protocol import CheckRun, Obstacle

_OBSTACLE_SIGNS = (
    "No module named",
    "unrecognized arguments",
    "PluginValidationError",
    "Failed to spawn",
    "not found: ",
)
_MISSING_MODULE = re.compile(r"""^(?:E +|\S*python[\d.]*: |ModuleNotFoundError: ).*?No module named '?([\w.]+)""", re.M)


def find(run: CheckRun, packages: Sequence[Package], output: str, failures: int) -> Obstacle | None:
    """A missing dependency, provided that it explains every failure. The repository's own module is not one."""
    if not any(sign in output for sign in _OBSTACLE_SIGNS):  # far quicker on a long log than the patterns
        return None
    missing = [name for name in _MISSING_MODULE.findall(output) if not _is_own(run, packages, name)]
    if missing and len(missing) >= failures:
        remedy = "Add it to the package's dependencies, or correct the import"
        return Obstacle(f"the module {missing[0]} is not installed", remedy)
    if unknown := re.search(r"^\S*py\.?test\S*: error: unrecognized arguments: (\S+)", output, re.MULTILINE):
        return Obstacle(f"pytest does not know {unknown[1]}", "Add the plugin that has it to the test dependencies")
    plugin = re.search(r"^\S*PluginValidationError: Plugin '([\w.-]+)' for hook", output, re.MULTILINE)
    if plugin and not failures and not _is_own(run, packages, plugin[1]):
        remedy = "Pin versions of the two that work together, or turn the plugin off"
        return Obstacle(f"the plugin {plugin[1]} does not work with this version of pytest", remedy)
    if program := re.search(r"^(?:error: Failed to spawn: `|Command not found: )([^`\s]+)", output, re.MULTILINE):
        return Obstacle(f"{program[1]} is not installed", "Add it to the package's dependencies")
    return None


def _is_own(run: CheckRun, packages: Sequence[Package], module: str) -> bool:
    top, *_ = parts = module.split(".")
    gone = (Path(path) for path in run.changed if not (run.checkout / path).exists())
    if any(parts[-1] in (path.stem, *path.parts) for path in gone):
        return True  # the change deleted or renamed it
    is_installed = any(package.prepare and (run.checkout / package.folder / VENV).exists() for package in packages)
    if not is_installed and (module == top or module.endswith("version")):
        return False  # nothing has installed the package itself, or written its version file
    roots = (run.checkout / package.folder / name for package in packages for name in ("", "src"))
    return any((root / top).is_dir() or (root / f"{top}.py").exists() for root in roots)
