"""Run each kind of check in the way that it needs: in place, in a scratch checkout, or beside the base."""

import shlex
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from relay_cli.checkouts import layout
from relay_cli.checkouts.layout import in_folder
from relay_cli.checks import complaints, migrations_probe, planning
from relay_cli.checks.complaints import Complaint
from relay_cli.checks.planning import Planned
from relay_cli.checks.scratch_runs import Finished, Pool, Task
from relay_cli.checks.verdicts import CheckVerdict, Ruling
from relay_cli.ecosystems.protocol import Migrations, join
from relay_cli.git import changes
from relay_cli.git.run import git
from relay_cli.text import Progress, counted, listed, one_line, silent

Attempt = Callable[[Planned, Path], Finished]  # runs a check once, with that log
_MAKES_MIGRATION = {
    "Django": "python3 {file} makemigrations",
    "Alembic": "alembic revision --autogenerate",
    "Flask-Migrate": "flask db migrate",
}


@dataclass(frozen=True)
class CheckRunner:
    """Runs checks on one tree. The pool makes no checkout until one is needed."""

    repo: Path
    pool: Pool
    tree: str
    base: str
    changed: Sequence[str]
    report: Progress
    in_place: Attempt | None = None  # for a worktree that holds the tree
    is_ready: bool = True  # false if its set-up was skipped, or failed

    def run(self, entry: Planned, log: Path) -> Finished:
        if entry.migrations:
            return self._migrate(entry, entry.migrations, log)
        if self.in_place and not entry.rewrites:
            finished = self.in_place(entry, log)
        else:
            finished = self.pool.run(Task(self.tree, [entry], self.changed, log, report=self.report))
        if entry.linter and (entry.rewrites or not finished.altered):
            return _ruled(finished, entry, self._of_linter(entry, finished, log))
        if entry.rewrites and finished.altered:
            rewrote = Ruling("failed", f"rewrites {listed(finished.altered)}", f"Mend that with: {entry.run}")
            return _ruled(finished, entry, rewrote)
        return finished

    def _of_linter(self, entry: Planned, here: Finished, log: Path) -> Ruling | None:
        """Hold the change only to the complaints that it adds. None leaves the verdict as it is."""
        verdict = here.verdict
        if verdict.ran.code is None or (verdict.ran.passed and not here.altered):
            return None
        if verdict.obstacle and not self.is_ready:
            return None
        if verdict.obstacle and not self._may_have_caused(entry, verdict.obstacle.reason):
            return Ruling("not checked", f"not checked: {verdict.obstacle.reason}")
        new = self._complaints(entry, here, self.tree)
        is_same = self.base == self.tree
        if not is_same:
            self.report("Trying it on the base too")
        there = here if is_same else self._on_base(entry, log)
        if there.verdict.ran.passed and not there.altered:
            return None if verdict.obstacle else self._failed(entry, here, new, verdict.outcome)
        if verdict.obstacle and not there.verdict.obstacle:  # the change took it away
            return None
        old = self._complaints(entry, there, self.base)
        if not new and not old and verdict.ran.code == there.verdict.ran.code:
            reason = verdict.obstacle.reason if verdict.obstacle else _last_line(verdict)
            return (
                Ruling("not checked", f"not checked, as it stops on the base too: {reason}") if self.is_ready else None
            )
        added = complaints.added(old, new, changes.renames(self.repo, self.base, self.tree))
        if added or not new:
            outcome = f"adds {counted(len(added), 'complaint')} to the base's" if added and old else verdict.outcome
            return self._failed(entry, here, added, outcome)
        outcome = "fails on the base too" + ("" if is_same else ", and the change adds no complaint")
        if entry.linter and entry.linter.is_chain and not verdict.ran.passed:
            return Ruling("not checked", f"not checked past its first command that fails: that {outcome}")
        return Ruling("passed", outcome)

    def _may_have_caused(self, entry: Planned, lack: str) -> bool:
        """Whether the change touches the program that a linter lacks, or a file that says how to install or run it."""
        own = {join(entry.folder, name) for name in planning.named_files([lack])}
        own |= {manifest for package in entry.packages for manifest in package.manifests}
        return bool(own & {*self.changed} or planning.defining(self.changed, ()))

    def _on_base(self, entry: Planned, log: Path) -> Finished:
        return self.pool.run(Task(self.base, [entry], (), log.with_suffix(".base.log"), report=silent))

    def _complaints(self, entry: Planned, finished: Finished, tree: str) -> list[Complaint]:
        """What a linter printed, and each line that it rewrote."""
        paths, output = layout.of_tree(self.repo, tree).paths, finished.verdict.ran.output
        found = complaints.read(output, paths, str(finished.folder), entry.folder)
        if finished.left:
            diff = git(
                self.repo, "diff", "--unified=0", "--no-color", "--no-ext-diff", "--no-prefix", tree, finished.left
            )
            found += complaints.of_diff(diff)
        return found

    def _failed(self, entry: Planned, here: Finished, added: Sequence[Complaint], outcome: str) -> Ruling:
        assert entry.linter
        paths = list(dict.fromkeys(each.path for each in added))
        outcome = f"would rewrite {listed(paths or here.altered)}" if here.altered else outcome
        mend = entry.linter.mend or (entry.linter.run if here.altered else "")
        if mend and entry.linter.programs:
            if "&&" in mend:
                mend = f'PATH="$PWD/{entry.linter.programs}:$PATH" sh -c {shlex.quote(mend)}'
            elif not mend.startswith(("PATH=", "npm ", "pnpm ", "yarn ", "bun ")):
                mend = f"{entry.linter.programs}/{mend}"
        if mend and entry.linter.files and entry.linter.files.are_passed:
            mend = f"{mend} {shlex.join(paths or here.altered)}"
        advice = f"To mend what the tool can: {in_folder(entry.folder, mend)}" if mend else ""
        return Ruling("failed", outcome, advice, [one_line(each.line, 200) for each in added])

    def _migrate(self, entry: Planned, migrations: Migrations, log: Path) -> Finished:
        """Apply the base's migrations to a new database, and then the change's to the same."""
        with tempfile.TemporaryDirectory(prefix="relay-database-") as folder:
            script = shutil.copy(migrations_probe.__file__, folder)  # where no module hides the application's
            command = shlex.join(["python3", script, migrations.tool, migrations.file, folder])
            probe = replace(entry, check=entry.check.model_copy(update={"run": in_folder(entry.folder, command)}))
            has_base = join(entry.folder, migrations.file) in layout.of_tree(self.repo, self.base).paths
            old = self._on_base(probe, log).verdict if has_base and self.base != self.tree else None
            finished = self.pool.run(Task(self.tree, [probe], self.changed, log, report=self.report))
        new = finished.verdict
        known = _lines(old or new, migrations_probe.DIFFERS) if has_base else []
        if missing := [line for line in _lines(new, migrations_probe.DIFFERS) if line not in known]:
            mend = in_folder(entry.folder, _MAKES_MIGRATION[migrations.tool].format(file=migrations.file))
            ruling = Ruling("failed", "failed, as the models do not match them", f"Add a migration: {mend}", missing)
        elif has_base and not (old or new).ran.passed:
            ruling = Ruling("not checked", f"not checked, as it stops on the base: {_last_line(old or new)}")
        elif not new.ran.passed:
            outcome = "failed to apply to a database made by the base's"
            ruling = Ruling("failed", outcome, findings=[_last_line(new)])
        elif left_out := _lines(new, migrations_probe.NOT_CHECKED):
            ruling = Ruling("not checked", f"not checked: {left_out[0]}")
        else:
            also = ", though the base's models and migrations differ too" if known else ""
            ruling = Ruling("passed", f"passed{also}")
        return _ruled(finished, entry, ruling)


def _ruled(finished: Finished, entry: Planned, ruling: Ruling | None) -> Finished:
    return replace(finished, verdicts=[(entry, replace(finished.verdict, ruling=ruling))], altered=())


def _lines(verdict: CheckVerdict, start: str) -> list[str]:
    return [line.removeprefix(start) for line in verdict.ran.output.splitlines() if line.startswith(start)]


def _last_line(verdict: CheckVerdict) -> str:
    lines = [line for line in verdict.ran.output.splitlines() if line.strip() and "sqlalche.me" not in line]
    return one_line(lines[-1], 200) if lines else verdict.ran.outcome
