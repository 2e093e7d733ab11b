"""A Python package's linters, and how to install each at the version that the repository asks for."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from relay_cli.ecosystems import ci
from relay_cli.ecosystems.ci import choosing, pre_commit
from relay_cli.ecosystems.ci.model import CiStep
from relay_cli.ecosystems.documents import texts
from relay_cli.ecosystems.protocol import Linter
from relay_cli.ecosystems.python import installs, needs
from relay_cli.ecosystems.python.folder import VENV, Folder

# Tools that CI installs without the package get an environment of their own, so that their pins disturb no test.
_OWN = f"{VENV}/linters"
_PACKAGES = {"stubtest": "mypy", "lint-imports": "import-linter"}
_TOOLS = (
    *("ruff", "flake8", "black", "isort", "pylint", "mypy", "pyright", "basedpyright", "pyflakes", "pycodestyle"),
    *("pydocstyle", "bandit", "codespell", "yamllint", "ty", "pyrefly", "vulture", "interrogate", "deptry", *_PACKAGES),
)
_NOT_SOURCE = re.compile(r"tests?|docs?|examples?|scripts|benchmarks?")


class Linting(NamedTuple):
    linters: list[Linter]
    prepare: list[str]


def of(
    folder: Folder, manager: str, prepared: Sequence[str], for_tests: Sequence[CiStep], is_workspace: bool
) -> Linting:
    """`prepared` are the commands that install what the steps `for_tests` need."""
    chosen = choosing.linters(folder.steps, (*_TOOLS, *pre_commit.PROGRAMS))
    has_any = any(step.kind == "lint" and step.values[0] in _TOOLS for step in folder.steps)
    chosen += [] if has_any else _configured(folder)
    linters, apart, inside, test_jobs = [], [], [], {step.job for step in for_tests}
    for step in chosen:
        job = needs.of_jobs(folder, [step])
        is_in_make = choosing.is_run_by_entry_point(folder.files, step, folder.path)
        is_apart = job.is_only_tools and bool(job.requirements) and not is_in_make and step.job not in test_jobs
        if is_apart or not prepared:
            apart += job.requirements + _lacking(folder, step, job.requirements)
        else:
            inside.append(step)
        if not is_in_make:
            programs = f"{_OWN}/bin" if is_apart or not prepared else ""
            linters.append(choosing.as_linter(step, folder.path, programs, _skipping_environment(folder, step)))
    prepare = _in_project(folder, manager, prepared, for_tests, inside, is_workspace) if inside else []
    return Linting(linters, prepare + _in_own_environment(manager, apart))


def _in_project(
    folder: Folder,
    manager: str,
    prepared: Sequence[str],
    for_tests: Sequence[CiStep],
    steps: Sequence[CiStep],
    is_workspace: bool,
) -> list[str]:
    both = needs.of_jobs(folder, [*steps, *for_tests])
    wanted = installs.commands(folder, manager, both, "pytest" in " ".join(prepared), is_workspace)
    found = [f"{each} --inexact" if each.startswith("uv sync") else each for each in wanted if each not in prepared]
    missing = {step.values[0]: step for step in steps if step.values[0] not in map(needs.name_of, both.requirements)}
    for step in missing.values():
        requirement = shlex.join(_lacking(folder, step, ()))
        found.append(f"test -x {VENV}/bin/{step.values[0]} || {installs.PIP[manager]} {requirement}")
    return found


def _in_own_environment(manager: str, requirements: Sequence[str]) -> list[str]:
    """One tool that this machine's Python cannot have must not keep out the others."""
    if not (wanted := shlex.join({needs.name_of(each): each for each in requirements}.values())):
        return []
    if manager == "uv":
        make, pip = f"uv venv --quiet --allow-existing {_OWN}", f"uv pip install --quiet --python {_OWN}"
    else:
        make, pip = f"python3 -m venv {_OWN}", f"{_OWN}/bin/python -m pip install --quiet"
    return [make, f'{pip} {wanted} || for tool in {wanted}; do {pip} "$tool"; done']


def _lacking(folder: Folder, step: CiStep, installed: Sequence[str]) -> list[str]:
    """The step's tool as the package's own files pin it, if `installed` leaves it out."""
    tool = _PACKAGES.get(step.values[0], step.values[0])
    if step.values[0] not in _TOOLS or tool in map(needs.name_of, installed):
        return []
    declared = [each for name in folder.groups for each in folder.group(name)]
    declared += [each for extra in folder.table("project", "optional-dependencies").values() for each in texts(extra)]
    declared += [
        line.partition("#")[0].strip(" \\")
        for name in folder.requirement_files
        for line in folder.read(name).splitlines()
    ]
    locked = re.findall(r'name = "(.+)"\nversion = "(.+)"', folder.read("uv.lock") + folder.read("poetry.lock"))
    pins = {needs.name_of(each): each for each in [*declared, *(f"{name}=={version}" for name, version in locked)]}
    return [pins.get(tool, tool)]


def _configured(folder: Folder) -> list[CiStep]:
    """The tools that have settings here, for a repository whose CI and hooks name none."""
    older = "\n".join(folder.read(name) for name in ("setup.cfg", "tox.ini", ".flake8", "mypy.ini", ".mypy.ini"))
    ruff = folder.read("ruff.toml") + folder.read(".ruff.toml")
    found = {
        "ruff check .": bool(ruff or folder.table("tool", "ruff")),
        "ruff format .": "[format]" in ruff or "format" in folder.table("tool", "ruff"),
        "black .": "black" in folder.table("tool") and not folder.table("tool", "ruff"),
        "isort .": "isort" in folder.table("tool") and not folder.table("tool", "ruff"),
        "flake8": "[flake8]" in older and not (ruff or folder.table("tool", "ruff")),
        f"mypy {_to_type_check(folder, older)}": "mypy" in folder.table("tool") or "[mypy]" in older,
    }
    return ci.steps_of(folder.files, folder.path, "\n".join(command for command, is_used in found.items() if is_used))


def _to_type_check(folder: Folder, older: str) -> str:
    if {"files", "packages", "modules"} & {*folder.table("tool", "mypy")} or re.search(r"(?m)^files\s*=", older):
        return ""
    tops = {name.partition("/")[0] for name in folder.names if re.fullmatch(r"src/.*\.py|\w+/__init__\.py", name)}
    return shlex.join(sorted(top for top in tops if not _NOT_SOURCE.fullmatch(top))) or "."


def _skipping_environment(folder: Folder, step: CiStep) -> list[str]:
    """flake8 would read all of .venv. Its option replaces the setting of that name, so it must repeat that."""
    if step.values[0] != "flake8" or step.script.files or any("--extend-exclude" in word for word in step.values):
        return []
    if any(folder.has(word) or folder.files.below(word.rstrip("/")) for word in step.values[1:] if word != "."):
        return []
    settings = "\n".join(folder.read(name) for name in ("setup.cfg", "tox.ini", ".flake8"))
    own = re.search(r"(?m)^extend[-_]exclude\s*=((?:.*)(?:\n[ \t].*)*)", re.sub("#.*", "", settings))
    folders = [VENV, *(own[1].replace(",", " ").split() if own else ())]
    return [shlex.quote(f"--extend-exclude={','.join(folders)}")]
