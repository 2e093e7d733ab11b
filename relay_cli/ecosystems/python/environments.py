"""Give a checkout a virtual environment of its own, and have processes use it."""

from collections.abc import Mapping
from pathlib import Path

from relay_cli.ecosystems.protocol import Activation, Package
from relay_cli.ecosystems.python.folder import VENV
from relay_cli.store import files, paths

_CONDA_FILES = ("environment.yml", "environment.yaml", "pixi.toml", "pixi.lock")


def is_provided(package: Package, checkout: Path, env: Mapping[str, str]) -> bool:
    """Conda's `base` is active in every shell of most of its users, so it counts only if the repository uses it."""
    if package.manager == "uv" or env.get("VIRTUAL_ENV"):
        return False
    if env.get("IN_NIX_SHELL") or env.get("DEVENV_ROOT"):
        return True
    uses_conda = any((checkout / folder / name).exists() for folder in ("", package.folder) for name in _CONDA_FILES)
    return bool(env.get("CONDA_PREFIX")) and (uses_conda or env.get("CONDA_DEFAULT_ENV") != "base")


def prepare_variables(package: Package, checkout: Path) -> Mapping[str, str]:
    """Each manager would otherwise install into whichever environment is active, or is named in the user's settings."""
    return {
        **dict.fromkeys(("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONHOME", "UV_SYSTEM_PYTHON"), ""),
        **dict.fromkeys(("PIP_TARGET", "PIP_PREFIX", "PIP_PYTHON"), ""),
        "PIP_USER": "false",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_PROJECT_ENVIRONMENT": VENV,
        "UV_COMPILE_BYTECODE": "1",  # as pip does. Relay's runs write none, so each would compile what it imports
        "POETRY_VIRTUALENVS_CREATE": "true",
        "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    }


def activate(package: Package, checkout: Path) -> Activation:
    folder = checkout / package.folder
    venv = next((folder / name for name in (VENV, "venv") if (folder / name / "pyvenv.cfg").exists()), None)
    if venv is None:
        return Activation()
    variables = {"VIRTUAL_ENV": str(venv), "UV_PROJECT_ENVIRONMENT": venv.name}
    if not package.names:  # nothing installs it, so its tests import it from where it is
        variables["PYTHONPATH"] = str(folder)
    needs_pip = package.manager == "uv" and not (venv / "bin" / "pip").exists()
    return Activation([venv / "bin", *([_pip_through_uv()] if needs_pip else [])], variables)


def _pip_through_uv() -> Path:
    """A folder with a `pip` that calls uv. uv's environments have none, and the next on the PATH is the user's own."""
    folder = paths.pip_through_uv()
    for name in ("pip", "pip3"):
        if not (folder / name).exists():
            files.write_text(folder / name, '#!/bin/sh\nexec uv pip "$@"\n', mode=0o755)
    return folder
