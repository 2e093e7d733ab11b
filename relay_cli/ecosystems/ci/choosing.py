"""Choose among CI's steps those that Relay runs, and write each as a command of its own."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from relay_cli.ecosystems import entry_points, formatters
from relay_cli.ecosystems.ci import model
from relay_cli.ecosystems.ci.commands import tool_of
from relay_cli.ecosystems.ci.model import CiStep, unquoted
from relay_cli.ecosystems.protocol import Files, Linter, resolved

# These only report to CI, or share the tests among its machines.
_REPORTING = re.compile(
    r"--?(cov(er)?[\w-]*|junit-?xml|basetemp|html|color|splits|group|shard[\w-]*|output-format|out-format)(=.*)?"
)
_TAKES_NO_VALUE = re.compile(r"--?(cover|cov-(append|branch|reset))|.*=.*")
_CHOOSES = ("-m", "-k", "-run", "-p", "--package", "--test", "--lib", "--doc", "--tests", "--doctest-modules")
_LEAVES_OUT = ("--ignore", "--ignore-glob", "--deselect", "--exclude-tag")
# With one of these a runner runs no test, or only those that it remembers, or takes any result as the right one.
_CHECKS_NOTHING = re.compile(
    r"--(collect-only|co|no-run|benchmark-only|codspeed|help|version|fixtures|markers|setup-(only|plan)|listTests)"
    r"|-(bench|fuzz|c|list|h|update)|--(lf|last-failed|testmon|picked|onlyChanged|changed(Since)?)"
    r"|--(snapshot-update|(test-)?update(-snapshots?|Snapshot)?|force-regen|regen-all)"
)
# A variable that points at CI's own machine would, here, point at the user's.
_OF_THE_MACHINE = re.compile(
    r"(?i)(\w*_)?(HOST|SERVER|ENDPOINT|PORT|URL|URI|DSN|PROXY|INDEX|TOKEN|PASSWORD|HOME|DIR|PATH|COLORS?|FORMAT|FILE)|CI|TERM|PG\w+"
    r"|(LD|DYLD|PIP|UV|POETRY|PDM|NPM|GITHUB|GH|GIT|TOX|COVERAGE|CODECOV|VIRTUALENV|CARGO|RUSTUP|USING|CIBW|PNPM)_\w*"
    r"|TOXENV|GO(TOOLCHAIN|OS|ARCH|CACHE)|RUST(DOC)?FLAGS|\w*(DATABASE|DB_|POSTGRES|MYSQL|REDIS|MONGO|AWS_|VERSION)\w*"
)


def tests(steps: Sequence[CiStep], runners: Collection[str]) -> list[CiStep]:
    """One step for each part of the suite that CI runs. One that is withheld comes only if there is no other."""
    found = [step for step in steps if step.kind == "test" and tool_of(step) in runners]
    found = [step for step in found if not _checks_nothing(step) and not step.script.files]
    found = [step for step in found if not step.script.withheld] or found[:1]
    found = [step for step in found if not model.SIDE_RUN.search(step.script.job)] or found[:1]
    parts: dict[tuple[str, ...], CiStep] = {}
    for step in found:
        parts.setdefault((step.script.folder, *part_of(step)), step)
    whole = [step for step in parts.values() if not part_of(step)]
    return [
        step for step in parts.values() if step in whole or all(w.script.folder != step.script.folder for w in whole)
    ]


def _checks_nothing(step: CiStep) -> bool:
    options = [word.partition("=")[0] for word in step.values[1:]]
    updates_snapshots = "-u" in options and tool_of(step) in ("jest", "vitest", "ava")
    return updates_snapshots or any(map(_CHECKS_NOTHING.fullmatch, options))


def misses_all(files: Files, step: CiStep, test_files: Collection[str]) -> bool:
    """Whether a step names only files and folders that hold none of these, as one that tests a README does."""
    paths = [resolved(step.script.folder, word) for word in part_of(step) if word[:1] != "-"]
    is_by_path = bool(paths) and all(path in files.paths or files.below(path) for path in paths)
    if not is_by_path or any(word.partition("=")[0] in (*_LEAVES_OUT, "-m", "-k", "-p") for word in part_of(step)):
        return False
    return not any(f"{test}/".startswith(f"{path}/") for path in paths for test in test_files)


def whole_suite(files: Files, steps: Sequence[CiStep], folder: str, runner: str) -> str | None:
    """The command by which CI runs all of a package's tests on this kind of machine, if it is not through make."""
    native = [
        step
        for step in steps
        if not re.search(r"--target\b| \+|GO(OS|ARCH)", f"{' '.join(step.values)} {step.script.variables}")
    ]
    native.sort(key=lambda step: ("--all-features" not in step.values, "--no-default-features" in step.values))
    for step in tests(native, [runner]):
        if not (part_of(step) or step.script.withheld or step.script.folder != folder):
            return None if is_run_by_entry_point(files, step, folder) else as_test(step, folder)
    return None


def plain_linters(files: Files, steps: Sequence[CiStep], folder: str, tools: Collection[str]) -> list[Linter]:
    """The linters that come with the toolchain, or that the user has installed."""
    chosen = [step for step in linters(steps, tools) if not any(word.startswith("+") for word in step.values)]
    return [as_linter(step, folder) for step in chosen if not is_run_by_entry_point(files, step, folder)]


def part_of(step: CiStep) -> list[str]:
    """The words by which a step runs only some of the tests."""
    values = [unquoted(word) for word in _words(step)]
    start = next((at for at, word in enumerate(values) if word.endswith(tool_of(step).split()[-1])), 0) + 1
    pairs = zip(["", *values[start:]], values[start:], strict=False)
    options = {*_CHOOSES, *_LEAVES_OUT}
    chosen = [word for before, word in pairs if {before, word.partition("=")[0]} & options or _is_path(before, word)]
    return [word.rstrip("/") for word in chosen if word not in (".", "./...", "test", "discover", "run")]


def _is_path(before: str, word: str) -> bool:
    is_value = before.startswith("-") and not re.fullmatch(r"-[vqxsb]+|-race|-r\w+|--verbose|.*=.*", before)
    return not word.startswith("-") and not is_value


def linters(steps: Sequence[CiStep], tools: Collection[str]) -> list[CiStep]:
    """Each tool's steps in the first job that runs it. A pre-commit hook yields to a job that runs the same tool."""
    jobs: dict[tuple[str, str], tuple[str, str]] = {}
    found: dict[object, CiStep] = {}
    for step in sorted(steps, key=lambda step: step.script.files is not None):
        is_ours = step.kind == "lint" and (step.values[0] in tools or tool_of(step) in tools)
        is_known = not any("$" in word or "`" in word for word in _words(step, keeps_unknown=True))
        if not is_ours or not is_known or step.script.withheld or "--exit-zero" in step.values:
            continue
        if jobs.setdefault((step.script.folder, tool_of(step)), step.job) == step.job:
            found.setdefault((step.script.folder, step.words, step.script.files), step)
    return list(found.values())


def as_linter(step: CiStep, folder: str, programs: str = "", extra: Sequence[str] = ()) -> Linter:
    tool, words = tool_of(step), [*_words(step), *extra]
    looking = formatters.looking(tool, words)
    mending = words if step.script.rewrites else formatters.mending(tool, words)
    return Linter(
        run=_in_place(step, folder, " ".join(looking)),
        mend=_in_place(step, folder, " ".join(mending)) if mending else "",
        rewrites=step.script.rewrites or formatters.rewrites(tool, looking),
        files=step.script.files,
        programs=programs,
    )


def as_test(step: CiStep, folder: str, starter: str = "") -> str:
    return _in_place(step, folder, " ".join([*variables(step), starter + " ".join(_words(step))]))


def variables(step: CiStep) -> list[str]:
    """The assignments of the variables that CI sets for a step, and that mean the same here."""
    return [
        f"{name}={shlex.quote(value)}"
        for name, value in step.script.variables.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name) and not _OF_THE_MACHINE.fullmatch(name)
        if value and not re.search(r"[$`\n]|://|^[/~]|/bin/", value) and not model.SERVER.search(value)
    ]


def is_run_by_entry_point(files: Files, step: CiStep, folder: str) -> bool:
    """Whether CI reaches it through a target of the Makefile or justfile that Relay runs anyway."""
    calls = [command.split() for command in step.through]
    if not calls or step.script.folder != folder or any(call[0] not in entry_points.FILES for call in calls):
        return False
    entries = (
        entry for entry in entry_points.find(files, folder) if not (entry.has_own_environment or entry.is_optional)
    )
    return any(entry.program == calls[0][0] and {*entry.targets} & {*calls[0]} for entry in entries)


def _in_place(step: CiStep, folder: str, command: str) -> str:
    inner = posixpath.relpath(step.script.folder or ".", folder or ".")
    return command if inner == "." else f"cd {shlex.quote(inner)} && {command}"


def _words(step: CiStep, keeps_unknown: bool = False) -> list[str]:
    """A step's words, less the options that are for CI alone, or whose values only CI has."""
    kept: list[str] = []
    is_value_due = False
    for word in step.words:
        is_value, is_value_due = is_value_due and not word.startswith("-"), False
        if _REPORTING.fullmatch(unquoted(word)):
            is_value_due = not _TAKES_NO_VALUE.fullmatch(word)
        elif is_value:
            continue
        elif keeps_unknown or not re.search(r"[$`]|[<>]\(", word):
            kept.append(word)
        elif not word.startswith("-") and re.fullmatch(r"--[\w-]+|-[kmnpo]", kept[-1] if kept else ""):
            kept.pop()
    return kept
