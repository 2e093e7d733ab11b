"""Run one check, and say whether it passed, failed or could not run."""

import os
import re
import shlex
import signal
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from relay_cli import ecosystems, runners
from relay_cli.checkouts import commands, leftovers, mirrors, preparation, repointing
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.commands import Limits, Ran
from relay_cli.checkouts.layout import Layout
from relay_cli.checks.planning import Planned
from relay_cli.ecosystems.protocol import Linter, Package, holds, join
from relay_cli.git.run import git_dir
from relay_cli.runners import junit, node_modules, tap
from relay_cli.runners.protocol import Case, CheckRun, Obstacle, RunnerReport, Selection
from relay_cli.text import Progress

Status = Literal["passed", "failed", "could not run", "not checked"]  # the last holds no change up

# As dash, bash, make and env put it
_NO_PROGRAM = re.compile(
    r"^(?:\S*sh:|\S+: (?:line )?\d+:)(?: (?:line )?\d+:)? (?:exec: )?(\S+): (?:(?:command )?not found|No such file.*)$"
    r"|^(?:g?make(?:\[\d+\])?|\S*env): ['‘]?([^\s'’]+)['’]?: (?:No such file or directory|Command not found)$",
    re.MULTILINE,
)
# As npm, pnpm, yarn, Bun, make and just put it
_NO_SCRIPT = re.compile(
    r"""(?:Missing script:|(?:ERR_PNPM\w+\s+|error )Command(?= \S+ not found)|Script not found|No rule to make target"""
    r"""|does not contain recipe) ["'`]?([\w:.-]+)"""
)


class Ruling(NamedTuple):
    """What a run comes to where its exit code does not say, as for a linter that fails on the base too."""

    status: Status
    outcome: str
    advice: str = ""
    findings: Sequence[str] = ()


@dataclass(frozen=True)
class CheckVerdict:
    ran: Ran
    cases: Sequence[Case] | None  # None where the runner gave no report
    obstacle: Obstacle | None
    is_local: bool  # the changed code is known to have come from this checkout
    redirect: Mapping[str, str]  # what it took, or would take, to make that so
    ruling: Ruling | None = None
    adds_chosen_files: bool = False  # see `RunnerReport`

    @property
    def counts(self) -> dict[str, int] | None:
        statuses = [case.status for case in self.cases or ()]
        return {status: statuses.count(status) for status in ("passed", "failed", "skipped")} if statuses else None

    @property
    def failing(self) -> list[str]:
        if self.ruling:
            return list(self.ruling.findings)
        return [case.name for case in self.cases or () if case.status == "failed"]

    @property
    def was_killed(self) -> bool:
        """Whether it was ended from outside before it could report, as by `kill`, and not at its own limit."""
        signals = (signal.SIGKILL, signal.SIGTERM)
        is_signalled = any(self.ran.code in (-number, 128 + number) for number in signals)
        return is_signalled and not self.cases and not self.ran.is_out_of_memory

    @property
    def status(self) -> Status:
        if self.ruling:
            return self.ruling.status
        return "could not run" if self.obstacle else "passed" if self.ran.passed else "failed"

    @property
    def outcome(self) -> str:
        if self.ruling:
            return self.ruling.outcome
        return f"could not run: {self.obstacle.reason}" if self.obstacle else self.ran.outcome


@dataclass(frozen=True)
class CheckSetting:
    """Where checks are run, and on what."""

    checkout: Checkout
    layout: Layout
    changed: Sequence[str]
    report: Progress
    selection: Selection = field(default_factory=Selection)
    limits: Limits = commands.NO_LIMITS


def run(setting: CheckSetting, entry: Planned, log: Path, redirect: Mapping[str, str]) -> CheckVerdict:
    """Run a check, and once more if that puts its environment right. `redirect` is from an earlier verdict."""
    present = {(package.ecosystem, package.folder): package for package in setting.layout.packages}
    # The check is the trunk's, though the change may have given its package other checks, or deleted its last test.
    own = [replace(present.pop((p.ecosystem, p.folder), p), checks=p.checks) for p in entry.packages]
    packages = [*own, *(p for p in present.values() if not own or holds(entry.folder, p.folder))]
    own = own or packages  # what is installed for a package below must not stand in for its own
    env = setting.checkout.environment(own, as_fallback=entry.is_configured)
    if entry.linter:
        return _lint(setting, entry, entry.linter, env, log)
    verdict = _attempt(setting, entry, packages, env, log, redirect)
    if verdict.obstacle and not entry.is_configured and preparation.has_failed(setting.checkout, own):
        setting.report("The checkout could not be prepared, so trying the environment that Relay was started in")
        env = setting.checkout.environment(own, as_fallback=True)
        verdict = _attempt(setting, entry, packages, env, log, redirect)
    if verdict.obstacle and verdict.redirect != redirect:
        setting.report(f"{verdict.obstacle.reason}; running the check again, on this checkout's code")
        verdict = _attempt(setting, entry, packages, env, log, verdict.redirect)
    return verdict


def _lint(setting: CheckSetting, entry: Planned, linter: Linter, env: Mapping[str, str], log: Path) -> CheckVerdict:
    checkout, command = setting.checkout, entry.run
    if linter.programs:
        env = in_front({"PATH": str(checkout.folder / entry.folder / linter.programs)}, env)
    outputs = [join(package.folder, name) for package in entry.packages for name in package.outputs]
    with _reports_folder(checkout) as reports, leftovers.hidden(checkout.folder, outputs):
        if linter.files and linter.files.are_passed:  # by a file, since one argument's length has a limit
            taken = filter(linter.files.takes, setting.layout.paths)
            paths = [path for path in taken if repointing.is_text_file(checkout.folder / path)]
            if not paths:
                return CheckVerdict(Ran(0, 0, entry.check.timeout, ""), None, None, False, {})
            (reports / "files").write_bytes(
                os.fsencode(f"set -- {shlex.join(f'./{p}' if p[0] == '-' else p for p in paths)}")
            )
            command = f'. {shlex.quote(str(reports / "files"))} && {command} "$@"'
        ran = commands.run(checkout, command, env, log, entry.check.timeout, setting.report)
    lacks = re.search(r"no such command: `(.+)`|'(cargo-\w+)' is not installed|Failed to spawn: `(.+)`", ran.output)
    missing = Obstacle(f"{''.join(lacks.groups(''))} is not installed", "Install it") if lacks else None
    if gone := _NO_SCRIPT.search(ran.output):
        missing = Obstacle(f"there is no script or target named {gone[1]}", "Put it back")
    return judge(ran, [RunnerReport(obstacle=missing or node_modules.wrong_version(ran.output))])


def _attempt(
    setting: CheckSetting,
    entry: Planned,
    packages: Sequence[Package],
    env: Mapping[str, str],
    log: Path,
    redirect: Mapping[str, str],
) -> CheckVerdict:
    checkout, check = setting.checkout, entry.check
    groups = [(each, [p for p in packages if p.ecosystem == each.name]) for each in ecosystems.ALL]
    # An experiment needs each test's name, also where no manifest and no changed file tells the language.
    telling = [*setting.changed, *(setting.layout.paths if checkout.apart and not entry.packages else ())]
    groups = [(each, own) for each, own in groups if own or any(p.endswith(each.suffixes) for p in telling)]
    outputs = [join(package.folder, name) for package in packages for name in package.outputs]
    with _reports_folder(checkout) as reports, leftovers.hidden(checkout.folder, () if checkout.apart else outputs):
        others = _other_checkouts(checkout)
        run = CheckRun(
            check.run, in_front(redirect, env), checkout.folder, reports, setting.changed, others, setting.selection
        )
        used = [(runner, own) for each, own in groups for runner in runners.ALL if runner.ecosystem == each.name]
        for runner, own in used:
            run = runner.instrument(run, own)
        began = time.time()
        ran = commands.run(checkout, run.command, run.env, log, check.timeout, setting.report, run.show, setting.limits)
        said = [runner.read(run, own, ran.output) for runner, own in used]
    if check.junit:  # a report that an earlier run left says nothing of this one
        written = (path for path in checkout.folder.glob(check.junit) if path.stat().st_mtime >= began - 0.02)
        said = [
            RunnerReport(cases=junit.read(written, checkout.folder)),
            *(replace(each, cases=None) for each in said),
        ]
    if ran.code is not None and all(each.cases is None for each in said):
        said.append(RunnerReport(cases=tap.read(checkout.folder, ran.output, ran.passed)))
    verdict = judge(ran, [*said, RunnerReport(obstacle=_empty_submodule(checkout, ran))], entry.is_configured)
    return replace(verdict, redirect=in_front(verdict.redirect, redirect))


@contextmanager
def _reports_folder(checkout: Checkout) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="relay-reports-", dir=checkout.apart.writable if checkout.apart else None))
    try:
        yield folder
    finally:
        mirrors.remove(folder)


def _empty_submodule(checkout: Checkout, ran: Ran) -> Obstacle | None:
    """A submodule that could not be fetched, if the run missed a file in it."""
    if not (ran.code and (checkout.folder / ".gitmodules").is_file()):
        return None
    listing = (checkout.folder / ".gitmodules").read_text(errors="replace")
    misses = [line for line in ran.output.splitlines() if "no such file" in line.lower()]
    for path in re.findall(r"^\s*path\s*=\s*(.*\S)", listing, re.MULTILINE):
        if not (checkout.folder / path / ".git").exists() and any(f"{path}/" in line for line in misses):
            return Obstacle(f"the submodule {path} is empty", "Fetch it with: git submodule update --init")
    return None


def judge(ran: Ran, said: Sequence[RunnerReport], may_skip_all: bool = False) -> CheckVerdict:
    """Put together a command's exit code and what each ecosystem read from its run."""
    reports = [each.cases for each in said if each.cases is not None]
    cases = [case for report in reports for case in report] if reports else None
    statuses = {case.status for case in cases or ()}
    misplaced = next((each for each in said if each.elsewhere), None)
    obstacle = None
    if misplaced and misplaced.elsewhere:
        remedy = "Install this checkout's own code in the environment that the check uses"
        obstacle = Obstacle(f"it would test other code than this, as {misplaced.elsewhere}", remedy)
    elif ran.code:
        obstacle = next((each.obstacle for each in said if each.obstacle), None)
        if not obstacle and "failed" not in statuses and (missing := _NO_PROGRAM.findall(ran.output[-2000:])):
            obstacle = Obstacle(f"{''.join(missing[-1])} was not found", "Install it, or add it to the dependencies")
    # A runner that dies before its first test also reports none, and that is a failure. 5 is Python's "no tests".
    if not obstacle and cases == [] and (ran.code in (0, 5) or re.search(r"(?i)no test", ran.output[-2000:])):
        obstacle = Obstacle("no test was collected", "See why the runner finds none", is_lack_of_tests=True)
    if not obstacle and ran.passed and statuses == {"skipped"} and not may_skip_all:
        obstacle = Obstacle("every test was skipped", "Give the tests what they need", is_lack_of_tests=True)
    is_local = not misplaced and any(each.is_local for each in said)
    redirect, adds = misplaced.redirect if misplaced else {}, any(each.adds_chosen_files for each in said)
    return CheckVerdict(ran, cases, obstacle, is_local, redirect, adds_chosen_files=adds)


def describe_counts(counts: Mapping[str, int] | None) -> str:
    """What follows a check's outcome: ": 715 passed, 2 skipped"."""
    return f": {', '.join(f'{number:,} {status}' for status, number in counts.items() if number)}" if counts else ""


def in_front(folders: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """`env`, with each of these variables led by the given folders."""
    joined = {name: f"{first}{os.pathsep}{env.get(name, '')}".split(os.pathsep) for name, first in folders.items()}
    return {**env, **{name: os.pathsep.join(filter(None, dict.fromkeys(parts))) for name, parts in joined.items()}}


def _other_checkouts(checkout: Checkout) -> list[Path]:
    if checkout.apart:
        return list(checkout.apart.other_checkouts)
    admin = git_dir(checkout.folder)
    pointers = admin.parent.glob("*/gitdir") if admin and admin.parent.name == "worktrees" else ()
    linked = (pointer.parent / os.fsdecode(pointer.read_bytes()).strip() for pointer in pointers)
    return [path for path in (checkout.main, *(dot_git.parent for dot_git in linked)) if path != checkout.folder]
