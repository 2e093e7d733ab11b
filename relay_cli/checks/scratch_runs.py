"""Run checks on any tree in scratch checkouts, several at once where they cannot disturb each other."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from relay_cli.checkouts import isolated, mirrors, scratch
from relay_cli.checkouts.commands import Limits, Ran
from relay_cli.checkouts.confinement import Confinement
from relay_cli.checkouts.isolated import Isolated
from relay_cli.checkouts.preparation import Unready
from relay_cli.checkouts.scratch import Blueprint, Isolation, Worktree
from relay_cli.checks import verdicts
from relay_cli.checks.planning import Planned
from relay_cli.checks.verdicts import CheckSetting, CheckVerdict
from relay_cli.git import changes, worktrees
from relay_cli.runners.protocol import Obstacle, Selection
from relay_cli.sandboxes import refusals
from relay_cli.text import Progress, silent

TRIES_IF_KILLED = 3
MOST_LOANS = 5  # a run may name only the first thing that its home lacks
# In an isolated task's edits, notes and variables, these stand for the checkout, and for a folder beside it.
CHECKOUT, NOTES = "@RELAY_CHECKOUT@", "@RELAY_NOTES@"

Scratch = Worktree | Isolated


@dataclass(frozen=True)
class Task:
    tree: str  # the hash of a tree or a commit
    checks: Sequence[Planned]
    changed: Sequence[str]
    log: Path  # this run's own; several checks append to it
    edits: Mapping[str, bytes] = field(default_factory=dict)  # with isolation: files written over the tree
    selection: Selection = field(default_factory=Selection)  # with isolation, to stop early skips later checks too
    report: Progress = silent
    seconds: Mapping[str, float] = field(default_factory=dict)  # by command: a limit below the check's own timeout
    deadline: float | None = None  # by time.monotonic(); no check runs past it
    memory: int | None = None  # bytes, for all of a check's processes together
    is_sound: bool = True  # false for old or broken code: with isolation, nothing that it leaves reaches a later run
    notes: Mapping[str, bytes] = field(default_factory=dict)  # files for the folder NOTES
    variables: Mapping[str, str] = field(default_factory=dict)  # each goes in front of any value that it has


@dataclass(frozen=True)
class Finished:
    verdicts: Sequence[tuple[Planned, CheckVerdict]]
    # What the sandbox refused to the checks that failed or skipped tests
    refused_folders: Sequence[Path] = ()
    refused_servers: Sequence[str] = ()
    tried_network: bool = False
    altered: Sequence[str] = ()  # without isolation: the files that the checks changed, as git sees it
    left: str = ""  # the tree with those changes
    folder: Path | None = None  # the checkout
    notes: Mapping[str, str] = field(default_factory=dict)  # the files that the run added to the folder NOTES

    @property
    def verdict(self) -> CheckVerdict:
        """The last check's."""
        return self.verdicts[-1][1]


class Pool:
    """Scratch checkouts of one source. Without `isolation` there is one, with a check's usual access."""

    def __init__(self, source: Blueprint, isolation: Isolation | None = None, size: int | None = None) -> None:
        self._cancelled = threading.Event()
        self.source = replace(source, like=replace(source.like, is_cancelled=self._cancelled.is_set))
        self._plan = isolation and isolated.CheckoutPlan(self.source, Confinement(source.like, isolation))
        confinement = self._plan and self._plan.confinement
        self.size = (size or _cores()) if confinement and confinement.has_private_network else 1
        self.confinement = confinement.gap if confinement else "writes outside the checkout, or use of the network"
        self._stack = ExitStack()
        self._opening, self._turns = threading.Lock(), threading.Condition()
        self._first: Scratch | None = None
        self._free: list[Scratch] = []
        self._busy = 0
        self._has_room = True
        self._warm_up: Task | None = None  # a task of sound code, which fills a new checkout's caches
        self._redirect: tuple[Path, Mapping[str, str]] = (Path(), {})  # from a sound run, and its folder

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cancel()
        try:
            with self._turns:
                self._turns.wait_for(lambda: not self._busy)
        finally:
            with self._opening:
                self._stack.close()

    def cancel(self) -> None:
        """End the running commands, and start no more. Their checks end as if out of time."""
        self._cancelled.set()
        with self._turns:
            self._turns.notify_all()

    def open(self) -> Unready | None:
        """Make the first checkout, if that is still to do, and return why it is not ready."""
        with self._opening:
            if not self._first and not self._cancelled.is_set():
                if self._plan:
                    self._first = self._stack.enter_context(isolated.checkout(self._plan))
                else:
                    self._first = self._stack.enter_context(scratch.worktree(self.source))
                self._free.append(self._first)
            return self._first.unready if self._first else None

    def run(self, task: Task) -> Finished:
        """Run a task's checks in order, in a checkout that is free. Any thread may call this."""
        if not self._cancelled.is_set() and Limits(deadline=task.deadline).timeout(1):
            self.open()
            with self._taken(task) as place:
                if place:
                    return self._run_until_settled(place, task)
        return Finished([(entry, CheckVerdict(Ran(None, 0, 0, ""), None, None, False, {})) for entry in task.checks])

    @contextmanager
    def _taken(self, task: Task) -> Iterator[Scratch | None]:
        """Yield a checkout that no other thread has, or None once the pool is cancelled."""
        with self._turns:
            self._turns.wait_for(lambda: self._cancelled.is_set() or self._free or self._may_grow())
            place = self._free.pop(0) if self._free and not self._cancelled.is_set() else None
            self._busy += 1
        try:
            if not place and not self._cancelled.is_set():
                place = self._another(task)
            yield place
        finally:
            with self._turns:
                self._busy -= 1
                if place:
                    self._free.append(place)
                self._turns.notify_all()

    def _may_grow(self) -> bool:
        if self._busy >= self.size or not isinstance(self._first, Isolated):
            return False
        self._has_room = self._has_room and self._first.has_room_for_a_copy()
        return self._has_room

    def _another(self, task: Task) -> Isolated:
        assert self._plan and isinstance(self._first, Isolated)
        place = self._stack.enter_context(isolated.checkout(self._plan, self._first))
        if self._warm_up and place.compiles:  # a compiler's cache holds paths, so the first's is of little use here
            log = place.notes.with_name("warm-up.log")
            self._run_until_settled(place, replace(self._warm_up, log=log, report=silent, deadline=task.deadline))
        return place

    def _run_until_settled(self, place: Scratch, task: Task) -> Finished:
        """Run a task again while it is killed from outside, or while its home can be given something that it lacks."""
        kills = loans = 0
        while True:
            finished = self._run_isolated(place, task) if isinstance(place, Isolated) else self._run_plain(place, task)
            results = [verdict for _, verdict in finished.verdicts]
            if any(verdict.was_killed for verdict in results) and kills + 1 < TRIES_IF_KILLED:
                kills += 1
            elif not (isinstance(place, Isolated) and task.is_sound):
                return finished
            elif loans < MOST_LOANS and place.lend_missing("\n".join(v.ran.output for v in results if _lacks(v))):
                loans += 1
            else:
                if all(verdict.ran.code is not None and verdict.ran.code >= 0 for verdict in results):
                    place.keep_caches()
                    self._warm_up = self._warm_up or task
                return finished

    def _run_plain(self, place: Worktree, task: Task) -> Finished:
        place.show(task.tree)
        repo, folder = place.checkout.repo, place.checkout.folder
        before = worktrees.working_tree(repo, folder)
        results = [(entry, self._check(place, task, entry, {})) for entry in task.checks]
        after = worktrees.working_tree(repo, folder)
        if after == before:
            return Finished(results, folder=folder)
        place.forget()
        return Finished(results, altered=changes.paths(repo, before, after), left=after, folder=folder)

    def _run_isolated(self, place: Isolated, task: Task) -> Finished:
        results: list[tuple[Planned, CheckVerdict]] = []
        folders: list[Path] = []
        servers: list[str] = []
        tried_network = False
        for entry in task.checks:
            if not results or not place.is_whole:
                place.show(task.tree, {path: _placed(place, text) for path, text in task.edits.items()})
                _notes(place).mkdir(exist_ok=True)
                mirrors.write(_notes(place), {name: _placed(place, text) for name, text in task.notes.items()})
            results.append((entry, verdict := self._check_isolated(place, task, entry)))
            if _lacks(verdict):
                folders += place.refused_paths(verdict.ran.output)
                servers += refusals.servers(verdict.ran.output) if place.is_offline else ()
                tried_network = tried_network or refusals.tried_network(place.notes)
            if task.selection.stops_early and verdict.failing:
                break
        folders, servers, notes = list(dict.fromkeys(folders)), list(dict.fromkeys(servers)), _added_notes(place, task)
        return Finished(results, folders, servers, tried_network, folder=place.checkout.folder, notes=notes)

    def _check_isolated(self, place: Isolated, task: Task, entry: Planned) -> CheckVerdict:
        folder, (origin, known) = place.checkout.folder, self._redirect
        redirect = {name: value.replace(str(origin), str(folder)) for name, value in known.items()}
        variables = {name: os.fsdecode(_placed(place, value.encode())) for name, value in task.variables.items()}
        place.notes.unlink(missing_ok=True)
        try:
            verdict = self._check(place, task, entry, verdicts.in_front(variables, redirect))
        except OSError as error:  # the run may have deleted or locked any of the files that are read after it
            obstacle = Obstacle(f"its results could not be read ({error.strerror})", f"See its log, {task.log}")
            return CheckVerdict(Ran(1, 0, entry.check.timeout, ""), None, obstacle, False, {})
        if reason := refusals.not_started(verdict.ran.code, verdict.ran.output):
            obstacle = Obstacle(f"the sandbox could not be set up ({reason})", f"See its log, {task.log}")
            return replace(verdict, cases=None, obstacle=obstacle)
        if task.is_sound and not verdict.obstacle:
            self._redirect = folder, {name: each for name, each in verdict.redirect.items() if name not in variables}
        return verdict

    def _check(self, place: Scratch, task: Task, entry: Planned, redirect: Mapping[str, str]) -> CheckVerdict:
        limits = Limits(task.seconds.get(entry.run), task.deadline, task.memory)
        setting = CheckSetting(place.checkout, place.layout, task.changed, task.report, task.selection, limits)
        return verdicts.run(setting, entry, task.log, redirect)


def _notes(place: Isolated) -> Path:
    return place.root / "notes"


def _placed(place: Isolated, text: bytes) -> bytes:
    text = text.replace(NOTES.encode(), os.fsencode(_notes(place)))
    return text.replace(CHECKOUT.encode(), os.fsencode(place.checkout.folder))


def _added_notes(place: Isolated, task: Task) -> dict[str, str]:
    try:
        added = [path for path in _notes(place).iterdir() if path.name not in task.notes and path.is_file()]
        return {path.name: path.read_text(errors="replace") for path in added}
    except OSError:  # broken code may have taken the folder away
        return {}


def _lacks(verdict: CheckVerdict) -> bool:
    """Return whether a check may have lacked something: it did not pass, or it skipped tests."""
    return verdict.status != "passed" or any(case.status == "skipped" for case in verdict.cases or ())


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
