"""The commands with which uv, Poetry or pip installs a package and what its checks need."""

import re
import shlex
from collections.abc import Collection, Sequence

from relay_cli.ecosystems.documents import texts
from relay_cli.ecosystems.python.folder import VENV, Folder
from relay_cli.ecosystems.python.needs import EVERY, Needs, name_of

PIP = {
    "uv": "uv pip install",
    "poetry": "poetry run python -m pip install",
    "pip": f"{VENV}/bin/python -m pip install --quiet",
}


def commands(folder: Folder, manager: str, needs: Needs, needs_pytest: bool, is_workspace: bool) -> list[str]:
    if manager == "pip":
        return _with_pip(folder, needs, needs_pytest)
    if manager == "uv":
        first, has_pytest = _uv_sync(folder, needs, is_workspace), 'name = "pytest"' in folder.read("uv.lock")
    else:
        first = _poetry_install(folder, needs)
        has_pytest = "pytest" in folder.read("poetry.lock") + folder.read("pyproject.toml")
    more = _with_pytest(needs.requirements, needs_pytest and not has_pytest)
    return [first, *_pip_commands(manager, needs.files, more)]


def _chosen(folder: Folder, offered: Collection[str], asked: Sequence[str], are_needs_known: bool) -> list[str]:
    named = [name for name in offered if EVERY in asked or name_of(name) in map(name_of, asked)]
    return list(dict.fromkeys([*folder.wanted(offered, are_needs_known), *named]))


def _uv_sync(folder: Folder, needs: Needs, is_workspace: bool) -> str:
    extras = _chosen(folder, folder.table("project", "optional-dependencies"), needs.extras, needs.are_known)
    groups = _chosen(folder, folder.table("dependency-groups"), needs.groups, needs.are_known)
    words = ["uv", "sync"]
    if folder.has("uv.lock"):
        words.append("--frozen")
    if is_workspace:
        words.append("--all-packages")
    return shlex.join([*words, *(f"--extra={n}" for n in extras), *(f"--group={n}" for n in groups if n != "dev")])


def _poetry_install(folder: Folder, needs: Needs) -> str:
    groups = folder.table("tool", "poetry", "group")
    optional = [name for name in groups if folder.table("tool", "poetry", "group", name).get("optional")]
    extras = folder.table("project", "optional-dependencies") | folder.table("tool", "poetry", "extras")
    words = ["poetry", "install", "--no-interaction"]
    words += [f"--with={name}" for name in _chosen(folder, optional, needs.groups, needs.are_known)]
    return shlex.join(
        [*words, *(f"--extras={name}" for name in _chosen(folder, extras, needs.extras, needs.are_known))]
    )


def _with_pip(folder: Folder, needs: Needs, needs_pytest: bool) -> list[str]:
    purposes = ["", "base", *folder.wanted([*folder.requirement_files.values()], needs.are_known)]
    usual = [name for name, purpose in sorted(folder.requirement_files.items()) if purpose in purposes]
    requirement_files = list(dict.fromkeys([*usual, *needs.files]))
    offered = folder.table("project", "optional-dependencies")
    older = re.findall(r"""(?:^\s*|["'])(\w+)["']?\s*[:=]""", folder.read("setup.py") + folder.read("setup.cfg"), re.M)
    extras = [*folder.wanted([*offered, *older], needs.are_known), *(name for name in needs.extras if name != EVERY)]
    extras = list(dict.fromkeys([*extras, *(offered if EVERY in needs.extras else ())]))
    if folder.is_installable:
        wanted = ["-e", f".[{','.join(extras)}]" if extras else "."]
    else:
        wanted = texts(folder.table("project").get("dependencies"))
        wanted += [requirement for extra in extras for requirement in texts(offered.get(extra))]
    grouped = [
        each for name in _chosen(folder, folder.groups, needs.groups, needs.are_known) for each in folder.group(name)
    ]
    wanted += dict.fromkeys([*grouped, *needs.requirements])
    if not (wanted or requirement_files or folder.table("project")):
        return []
    return [f"python3 -m venv {VENV}", *_pip_commands("pip", requirement_files, _with_pytest(wanted, needs_pytest))]


def _with_pytest(wanted: list[str], needs_pytest: bool) -> list[str]:
    return [*wanted, "pytest"] if needs_pytest and "pytest" not in map(name_of, wanted) else wanted


def _pip_commands(manager: str, files: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """A file with hashes must be installed alone, and the package comes last so that no published copy replaces it."""
    installs = [*(["-r", name] for name in dict.fromkeys(files)), *filter(None, [wanted])]
    return [f"{PIP[manager]} {shlex.join(words)}" for words in installs]
