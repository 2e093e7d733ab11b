"""The checks that a tree offers, and what its CI does besides."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from relay_cli.ecosystems import ci, formatters, lint_commands
from relay_cli.ecosystems.ci import choosing, pre_commit
from relay_cli.ecosystems.ci.commands import tool_of
from relay_cli.ecosystems.ci.model import CiStep
from relay_cli.ecosystems.entry_points import EntryPoint
from relay_cli.ecosystems.protocol import Files, Linter, Package
from relay_cli.text import listed, one_line


class Offer(NamedTuple):
    folder: str
    command: str
    packages: tuple[Package, ...]  # those that it tests, or that a linter belongs to
    linter: Linter | None = None
    rewrites: bool = False  # it may edit tracked files


class NotRun(NamedTuple):
    """Something that CI does, and Relay does not."""

    command: str
    source: str
    reason: str = ""


def offered(
    files: Files,
    packages: Sequence[Package],
    entries: Sequence[EntryPoint],
    entry_point_over: Callable[[Package], EntryPoint | None],
) -> list[Offer]:
    found = []
    for entry in entries:
        tested = tuple(package for package in packages if entry_point_over(package) == entry)
        own = tuple(package for package in packages if package.folder == entry.folder)
        for command in entry.checks:
            steps = ci.steps_of(files, entry.folder, command)
            is_linter = command.endswith(" lint") or {step.kind for step in steps} == {"lint"}
            if is_linter and not _is_superseded(files, command, own):
                found.append(_of_linter(files, entry.folder, own, Linter(command)))
            elif not is_linter and (tested or not any(package.follows_ci for package in own)):
                found.append(_offer(entry.folder, command, tested, steps))
    for package in packages:
        commands = () if entry_point_over(package) else package.checks
        tests = [_offer(package.folder, c, (package,), ci.steps_of(files, package.folder, c)) for c in commands]
        others = [offer for offer in (*found, *tests) if offer.folder == package.folder]
        reached = {step.words for offer in others for step in ci.steps_of(files, offer.folder, offer.command)}
        for linter in package.linters:
            steps = ci.steps_of(files, package.folder, linter.run)
            if not steps or any(step.words not in reached for step in steps):
                found.append(_of_linter(files, package.folder, (package,), linter))
                reached |= {step.words for step in steps if not linter.files}
        found += tests
    return found


def _offer(folder: str, command: str, packages: tuple[Package, ...], steps: Sequence[CiStep]) -> Offer:
    return Offer(folder, command, packages, rewrites=any(map(_rewrites, steps)))


def _of_linter(files: Files, folder: str, packages: tuple[Package, ...], linter: Linter) -> Offer:
    """A command that Relay does not know may rewrite files too."""
    steps = [step for step in ci.all_steps_of(files, folder, linter.run) if step.kind != "install"]
    has_unknown = any(step.kind == "other" and step.values[0] not in ("tsc", "vue-tsc") for step in steps)
    rewrites = linter.rewrites or has_unknown or any(map(_rewrites, steps))
    return Offer(folder, linter.run, packages, replace(linter, is_chain=len(steps) > 1), rewrites)


def _rewrites(step: CiStep) -> bool:
    is_fixer = step.script.rewrites or step.values[0] in pre_commit.REWRITING
    return step.kind == "lint" and (is_fixer or formatters.rewrites(tool_of(step), step.values))


def _is_superseded(files: Files, command: str, packages: Sequence[Package]) -> bool:
    """Whether CI lints in another way than by this target."""
    program, target = command.split()
    linting = [step for step in ci.steps(files) if step.kind == "lint"]
    calls = [call.split() for step in linting for call in step.through[:1]]
    is_used = any(call[0] == program and target in call and len(call) > 1 for call in calls)
    return not is_used and bool(linting) and any(package.linters for package in packages)


def not_run(files: Files, commands: Sequence[str]) -> list[NotRun]:
    """What CI does that these checks, which run at the root, do not."""
    done = [step for command in commands for step in ci.steps_of(files, "", command)]
    whole = {part.strip() for command in commands for part in command.split("&&")}
    found: dict[str, NotRun] = {}
    for step in ci.steps(files):
        is_reached = any(own.words == step.words for own in done) or bool(whole & {*step.through})
        if step.kind == "install" or is_reached or (step.kind != "other" and any(_does(own, step) for own in done)):
            continue
        words = step.values if step.kind == "test" else _briefly(step.values)
        command = one_line(re.sub(r"\$UNKNOWN\S*", "…", " ".join(words)), 80)
        found.setdefault(command, NotRun(command, step.script.source, step.script.withheld))
    return [*found.values(), *(NotRun("every step", path, "not readable as YAML") for path in ci.unreadable(files))]


def described(left: Sequence[NotRun], code: Callable[[str], str] = str) -> list[str]:
    """A line for each file and reason."""
    groups: dict[tuple[str, str], list[str]] = {}
    for each in left:
        groups.setdefault((each.source, each.reason), []).append(code(each.command))
    return [
        f"{code(source)}: {listed(commands, 12)}" + (f" ({reason})" if reason else "")
        for (source, reason), commands in groups.items()
    ]


def _does(own: CiStep, step: CiStep) -> bool:
    """Whether one of Relay's own steps does what a step of CI does."""
    if own.kind != step.kind or tool_of(own) != tool_of(step) or not step.script.folder.startswith(own.script.folder):
        return False
    return step.kind == "lint" or choosing.part_of(own) in ([], choosing.part_of(step))


def _briefly(words: Sequence[str]) -> list[str]:
    """A program and the words that say what it is asked to do."""
    verbs = [word for word in lint_commands.operands_of(words[1:]) if re.fullmatch(r"[\w:./-]+", word)]
    is_starter = words[0] in ("sudo", "npm", "pnpm", "yarn", "bun", "make", "apt", "apt-get")
    return [words[0], *(["-c"] if "-c" in words[1:2] else []), *verbs[: 4 if is_starter else 1]]
