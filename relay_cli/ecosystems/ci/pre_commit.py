"""pre-commit's hooks, each as a script that installs its tool from PyPI at the pinned version, and runs it."""

import re
import shlex
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from relay_cli.ecosystems.ci.model import CiScript
from relay_cli.ecosystems.documents import items, parse_yaml, table, texts
from relay_cli.ecosystems.protocol import FileChoice, Files

FILE = ".pre-commit-config.yaml"
_TYPES = {
    "python": r"\.py$",
    "pyi": r"\.pyi$",
    "jupyter": r"\.ipynb$",
    "json": r"\.json$",
    "yaml": r"\.ya?ml$",
    "toml": r"\.toml$",
    "markdown": r"\.md$",
    "rst": r"\.rst$",
    "javascript": r"\.[cm]?js$",
    "ts": r"\.[cm]?ts$",
}
_PYTHON, _TEXT = r"\.pyi?$", ""


class _Hook(NamedTuple):
    package: str
    entry: str
    files: str = _PYTHON
    rewrites: bool = False
    arguments: str = ""  # unless the repository gives its own


_HOOKS = {
    "ruff": _Hook("ruff", "ruff check --force-exclude"),
    "ruff-check": _Hook("ruff", "ruff check --force-exclude"),
    "ruff-format": _Hook("ruff", "ruff format --force-exclude"),
    "black": _Hook("black", "black"),
    "isort": _Hook("isort", "isort --filter-files"),
    "flake8": _Hook("flake8", "flake8", r"\.py$"),
    "mypy": _Hook("mypy", "mypy", arguments="--ignore-missing-imports --scripts-are-modules"),
    "bandit": _Hook("bandit", "bandit", r"\.py$"),
    "pydocstyle": _Hook("pydocstyle", "pydocstyle", r"\.py$"),
    "codespell": _Hook("codespell", "codespell", _TEXT),
    "typos": _Hook("typos", "typos", _TEXT, True, "--write-changes --force-exclude"),
    "yamllint": _Hook("yamllint", "yamllint", _TYPES["yaml"]),
    "pyupgrade": _Hook("pyupgrade", "pyupgrade", r"\.py$", True),
    "django-upgrade": _Hook("django-upgrade", "django-upgrade", r"\.py$", True),
    "autoflake": _Hook("autoflake", "autoflake", r"\.py$", True),
    "reorder-python-imports": _Hook("reorder-python-imports", "reorder-python-imports", r"\.py$", True),
    "add-trailing-comma": _Hook("add-trailing-comma", "add-trailing-comma", r"\.py$", True),
    "blacken-docs": _Hook("blacken-docs", "blacken-docs", r"\.(rst|md|markdown|py|tex)$", True),
    "pyproject-fmt": _Hook("pyproject-fmt", "pyproject-fmt", r"(^|/)pyproject\.toml$", True),
    "trailing-whitespace": _Hook("pre-commit-hooks", "trailing-whitespace-fixer", _TEXT, True),
    "end-of-file-fixer": _Hook("pre-commit-hooks", "end-of-file-fixer", _TEXT, True),
    "debug-statements": _Hook("pre-commit-hooks", "debug-statement-hook", r"\.py$"),
    "check-json": _Hook("pre-commit-hooks", "check-json", _TYPES["json"]),
    "check-toml": _Hook("pre-commit-hooks", "check-toml", _TYPES["toml"]),
    "check-yaml": _Hook("pre-commit-hooks", "check-yaml", _TYPES["yaml"]),
}
PROGRAMS = frozenset(hook.entry.split()[0] for hook in _HOOKS.values())
REWRITING = frozenset(hook.entry for hook in _HOOKS.values() if hook.rewrites and not hook.arguments)


def scripts(files: Files, stage: str = "", named: Collection[str] = ()) -> Iterator[CiScript]:
    """The hooks that run on a commit, and those of another `stage`: all, or the `named` ones."""
    text = files.read(FILE)
    config = parse_yaml(text)
    frozen = dict(re.findall(r"rev:\s*\W?(\w{40})\W?\s*#\s*(?:frozen:)?\s*(\S+)", text))
    skipped = texts(table(config, "ci").get("skip"))
    for repo in map(table, items(config.get("repos"))):
        version = str(frozen.get(str(repo.get("rev")), repo.get("rev"))).removeprefix("v")
        for hook in map(table, items(repo.get("hooks"))):
            name, stages = str(hook.get("id")), texts(hook.get("stages", config.get("default_stages")))
            is_due = not stages or bool({"commit", "pre-commit"} & {*stages})
            is_due = is_due or (stage in stages and (not named or name in named))
            is_local = repo.get("repo") == "local"
            if not is_due or repo.get("repo") == "meta":
                continue
            if is_local and hook.get("language") in ("system", "unsupported"):
                command = " ".join([str(hook.get("entry")), *map(shlex.quote, texts(hook.get("args")))])
                yield CiScript(command, FILE, "local", files=_choice(config, hook, _TEXT))
            elif name in _HOOKS and not is_local and name not in skipped:
                yield _known(config, hook, _HOOKS[name], version)
            else:
                yield CiScript(shlex.quote(name), FILE, name, withheld="unknown to Relay")


def _known(config: dict[str, Any], hook: dict[str, Any], known: _Hook, version: str) -> CiScript:
    pin = f"=={version}" if re.fullmatch(r"\d+\.[\w.]+", version) else ""
    install = shlex.join(["pip", "install", known.package + pin, *texts(hook.get("additional_dependencies"))])
    arguments = shlex.join(texts(hook["args"])) if "args" in hook else known.arguments
    choice = _choice(config, hook, known.files)
    return CiScript(f"{install}\n{known.entry} {arguments}", FILE, hook["id"], files=choice, rewrites=known.rewrites)


def _choice(config: dict[str, Any], hook: dict[str, Any], usual: str) -> FileChoice:
    def of_types(*keys: str) -> str:
        return "|".join(_TYPES[kind] for key in keys for kind in texts(hook.get(key)) if kind in _TYPES)

    wanted = (of_types("types", "types_or") or usual, *texts(config.get("files")), *texts(hook.get("files")))
    left_out = (of_types("exclude_types"), *texts(config.get("exclude")), *texts(hook.get("exclude")))
    return FileChoice(wanted, tuple(filter(None, left_out)), are_passed=hook.get("pass_filenames") != "false")
