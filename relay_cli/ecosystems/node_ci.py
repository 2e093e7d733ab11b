"""What a Node package's CI and scripts say of how to install, lint and test it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from relay_cli.ecosystems import ci, formatters, node_scripts
from relay_cli.ecosystems.ci import choosing
from relay_cli.ecosystems.ci.commands import tool_of
from relay_cli.ecosystems.ci.model import CiStep
from relay_cli.ecosystems.protocol import Files, Linter, join

_INSTALL_OPTIONS = ("--legacy-peer-deps", "--force", "--ignore-engines", "--no-strict-peer-dependencies")
_ALWAYS = ("lint", "typecheck")
_IF_THEY_ONLY_LINT = re.compile(r"check|types|tsc|(check|test|lint)[:-]types|type-check|(format|fmt|prettier)[:-]check")
_LINTERS = ("eslint", "prettier", "biome", "oxlint", "oxfmt", "xo", "standard", "stylelint", "tsc", "vue-tsc", "tsd")
_RUNNERS = ("jest", "vitest", "mocha", "_mocha", "ava", "tap", "tape", "uvu", "jasmine", "borp", "node", "tsx")
_PROGRAMS = "node_modules/.bin"


def install_options(steps: Sequence[CiStep], manager: str) -> list[str]:
    installs = [step.values for step in steps if step.kind == "install" and step.values[0] == manager]
    own = [words for words in installs if not any(re.fullmatch(r"-\w*g\w*|--global", word) for word in words)]
    return [option for option in _INSTALL_OPTIONS if any(option in words for words in own)]


def tests(files: Files, steps: Sequence[CiStep], folder: str, manager: str) -> list[str]:
    """How CI tests a package that has no `test` script."""
    found = []
    for step in choosing.tests(steps, _RUNNERS):
        script = _script_of(step)
        if step.script.withheld or step.script.folder != folder:
            continue
        inner = ci.all_steps_of(files, folder, f"{manager} run {script}")
        if script and all(other.kind in ("test", "lint") for other in inner):
            found.append(f"{manager} run {script}")
        else:
            bare = replace(step, script=replace(step.script, variables={}))
            found.append(choosing.as_test(bare, folder, "" if step.values[0] == "node" else f"{_PROGRAMS}/"))
    return list(dict.fromkeys(found))


def with_variables(steps: Sequence[CiStep], scripts: str, command: str) -> str:
    """Add the variables that CI gives the tests, and that the package's `scripts` do not set themselves."""
    step = next((step for step in choosing.tests(steps, _RUNNERS) if not step.script.withheld), None)
    given = choosing.variables(step) if step else []
    return " ".join([*(each for each in given if f"{each.partition('=')[0]}=" not in scripts), command])


def linters(files: Files, steps: Sequence[CiStep], folder: str, manager: str) -> list[Linter]:
    scripts = node_scripts.of(files, folder)
    own = [
        step for step in steps if step.script.folder == folder and not step.script.withheld and not step.script.files
    ]
    in_ci = [name for name in dict.fromkeys(map(_script_of, own)) if name in scripts]
    found, reached = [], set[str]()
    for name in dict.fromkeys(
        [*(name for name in _ALWAYS if name in scripts), *in_ci, *filter(_IF_THEY_ONLY_LINT.fullmatch, scripts)]
    ):
        inner = ci.all_steps_of(files, folder, command := f"{manager} run {name}")
        if name in _ALWAYS or (name != "test" and inner and all(_only_looks(files, step) for step in inner)):
            found.append(Linter(command, _mend(inner, scripts, name, manager), programs=_PROGRAMS))
            reached |= set(map(tool_of, inner))
    reached |= set(map(tool_of, ci.steps_of(files, folder, f"{manager} run test")))
    direct = [step for step in choosing.linters(own, _LINTERS) if tool_of(step) not in reached]
    return found + [choosing.as_linter(step, folder, _PROGRAMS) for step in direct]


def _script_of(step: CiStep) -> str:
    """The outermost script through which CI reaches a step."""
    return next(filter(None, (node_scripts.named(command.split()) for command in step.through)), "")


def _only_looks(files: Files, step: CiStep) -> bool:
    """The compiler writes nothing where its settings say so."""
    if formatters.rewrites(tool_of(step), step.values):
        return False
    settings = files.read(join(step.script.folder, "tsconfig.json"))
    return step.kind == "lint" or (
        step.values[0] in ("tsc", "vue-tsc") and bool(re.search(r'"noEmit":\s*true', settings))
    )


def _mend(steps: Sequence[CiStep], scripts: dict[str, str], name: str, manager: str) -> str:
    for other in (f"{name}:fix", name.replace("check", "fix"), name.removesuffix(":check")):
        if other != name and other in scripts:
            return f"{manager} run {other}"
    mending = (formatters.mending(tool_of(step), step.words) for step in steps if step.kind == "lint")
    return " && ".join(" ".join(words) for words in mending if words)
