"""See the checks pass on the very tree that will be pushed."""

from relay_cli.agents.protocol import AgentAdapter
from relay_cli.errors import RelayError
from relay_cli.evidence import kept_checks, proving, reproducing, review_file, rounds
from relay_cli.evidence.rounds import Rework
from relay_cli.git import changes, worktrees
from relay_cli.git.changes import Change
from relay_cli.projects import checks, hosting, questions, workspace
from relay_cli.projects.records import Project, State
from relay_cli.pulls import check_section
from relay_cli.text import Progress, listed, silent
from relay_cli.workflow import facts, phases, waivers
from relay_cli.workflow.phase import Phase


class Validate(Phase):
    reads = ("requirements.md", "notes.md")
    evidence = "tree"
    settles = "base"

    def notes(self, project: Project, state: State, agent: AgentAdapter) -> list[str]:
        present = workspace.change(project)
        notes = [*facts.change_so_far(present), *facts.how_to_check(project, present, agent)]
        notes += facts.how_to_compare(project)
        return [*notes, facts.where_notes_go(project), *facts.if_published(state)]

    def needs_only_gate(self, project: Project) -> bool:
        """The checks have passed, and whoever describes a small change can also try it."""
        tree, state = workspace.change(project).tree, project.state()
        has_passed = checks.plan(project, tree) and not checks.not_passed(project, tree)
        is_clean = not worktrees.uncommitted(project.worktree)
        return bool(has_passed) and is_clean and "open-pr" in state.order and facts.is_small(project)

    def gate(self, project: Project, report: Progress) -> None:
        present, state = workspace.committed_change(project), project.state()
        is_reviewed = "review" in state.order and not waivers.find(
            project, state, phases.get(project, "review"), present
        )
        if is_reviewed and (late := review_file.late_findings(project)):
            problems = reproducing.reproduce(project, review_file.written_findings(project), present, report)
            more = "".join(f"\n  {name}: {problem}" for name, problem in problems.items())
            raise Rework(late + more, "relay phase reopen implement")
        if not checks.plan(project, present.tree) and not state.evidence.no_checks_reason:
            raise RelayError(
                "no checks are configured or detected: name one, or say why there can be none",
                'relay check --add "COMMAND", or: relay check --none "REASON"',
            )
        results = checks.run(project, report, only_missing=True, tree=present.tree)
        if failures := checks.failure_report(results):
            if not any(result.failed for result in results):  # what could not run says nothing against the change
                raise RelayError(failures)
            checks.refer_inherited_failures(project, present.tree)
            questions.stop_if_waiting(project)
            raise _rework(failures)
        proving.require(project, report)
        passed = state.evidence.review.findings if is_reviewed and state.evidence.review else []
        if is_reviewed and (back := reproducing.run_again(project, passed, present, report)):
            raise Rework("\n".join(back), "relay phase reopen implement")
        if workspace.committed_change(project).tree != present.tree:
            raise RelayError("the worktree changed while the checks ran", "relay phase done validate")
        if offer := kept_checks.offer(project, state):
            report(f"For the person: {offer}")
        with project.edit() as state:
            state.evidence.validated = present
            rounds.forget(state, "checks")

    def try_ahead(self, project: Project, report: Progress, is_headless: bool) -> None:
        """Raise `Rework` now if the gate would later. Stop a headless run whose checks need a person."""
        present = workspace.change(project)
        if worktrees.uncommitted(project.worktree) or waivers.find(project, project.state(), self, present):
            return
        if not (is_headless or proving.touches_code(project, present)):  # a session need not wait for that
            return
        results = checks.run(project, report, only_missing=True)
        stuck = next((result for result in results if result.remedy), None)
        if is_headless and stuck and workspace.awaits_consent(project):  # no run of an agent can mend that
            raise RelayError(
                f"`{stuck.run}` {stuck.outcome}. {project.manifest.unready}",
                f"relay resume {project.slug} --headless --yes",
            )
        if any(result.failed for result in results):
            if is_headless:
                self._try_on_base(project, present, report)
            if not checks.inherited_failures(project, present.tree):
                raise _rework(checks.failure_report(results))
        elif all(result.lets_pass for result in results):
            proving.require(project, report, is_a_round=is_headless)

    def summary_section(self, project: Project, state: State, present: Change) -> list[str]:
        warnings = check_section.warnings(project, state, present)
        if verdict := proving.known(project, state, present):
            return [*verdict.summary(hosting.files_url(project, present.head), state.uploaded), *warnings]
        why = "turned off." if proving.mode(project) == "off" else "not run on this change."
        return [f"**Proof:** {why}", *warnings]

    def lapse(self, project: Project, state: State, present: Change) -> str | None:
        validated = state.evidence.validated
        if missing := checks.not_passed(project, present.tree):
            if validated and validated.tree != present.tree:
                edited = changes.paths(project.repo, validated.tree, present.tree)
                return f"{listed(edited)} changed after the checks ran"
            return f"{listed([f'`{entry.run}`' for entry in missing])} has not passed on this tree"
        if not checks.plan(project, present.tree) and not state.evidence.no_checks_reason:
            return "there are no checks, and no reason for that"
        due = reproducing.not_seen_to_pass(state, present)
        if due and not waivers.find(project, state, phases.get(project, "review"), present):
            return f"the command of {listed(due)} has not passed on this tree"
        if proving.mode(project) != "enforce":
            return None
        verdict = proving.known(project, state, present)
        return (proving.open_problems(verdict) or None) if verdict else "the change has not been proved"

    def section(self, project: Project, state: State, present: Change) -> list[str]:
        return check_section.paragraphs(project, state, present)

    def before_rework(self, project: Project, report: Progress) -> None:
        """A failure that the change did not cause goes to the person, not round and round to implement."""
        self._try_on_base(project, present := workspace.committed_change(project), report)
        checks.refer_inherited_failures(project, present.tree)
        questions.stop_if_waiting(project)

    def _try_on_base(self, project: Project, present: Change, report: Progress) -> None:
        tests = {entry.run for entry in checks.plan(project, present.tree) if entry.may_test}
        results = (each for each in project.state().evidence.checks if each.tree == present.tree)
        if failing := [each.run for each in results if each.failed and each.run in tests]:
            report(f"{self.name}: trying the failed checks on the base commit")
            try:
                checks.run_on_base(project, silent, only=failing, may_ask=False)
            except RelayError as error:
                report(f"{self.name}: {error.message}")


def _rework(failures: str) -> Rework:
    fix = "relay phase reopen implement, or if this change is not the cause: relay check --base"
    return Rework(failures, fix, headline=failures.split(". Its log")[0])


PHASE = Validate("validate")
