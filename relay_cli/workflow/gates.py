"""What must be true before each phase counts as done, and whether it is still true later."""

from collections.abc import Callable
from contextlib import suppress

from relay_cli.errors import RelayError
from relay_cli.findings import rules
from relay_cli.findings.model import blockers, describe
from relay_cli.git import changes, rebases, repository, worktrees
from relay_cli.git.changes import Change
from relay_cli.git.run import attempt
from relay_cli.projects import questions, settings, workspace
from relay_cli.projects.records import ChangeRef, Project, State, Waiver
from relay_cli.text import Progress, listed
from relay_cli.workflow import checks, review_file

REVIEW_ROUNDS = 3


class Rework(RelayError):
    """The phase did its job and found the change wanting, so the way on is through implement."""


class Unreviewed(RelayError):
    """No review that counts is about the present change. `advice` is for the one who writes review.json."""

    def __init__(self, why: str, fix: str | None = None, advice: str = "") -> None:
        super().__init__(why + advice, fix)
        self.why = why


def clean(project: Project) -> Change:
    """The worktree's change, provided that all of it is committed on the project's branch."""
    folder, branch = workspace.require(project), project.manifest.branch
    if rebases.in_progress(folder):
        raise RelayError("the worktree is in the middle of a rebase", "git rebase --continue, or: git rebase --abort")
    if (actual := repository.current_branch(folder)) != branch:
        raise RelayError(f"the worktree is on {actual or 'a detached HEAD'}, not {branch}", f"git switch {branch}")
    if dirty := worktrees.uncommitted(folder):
        if (folder / ".gitmodules").exists() and (moved := worktrees.moved_submodules(folder)):
            raise RelayError(
                f"the submodule {listed(moved)} is at another commit than the branch records",
                "git submodule update, unless you moved it on purpose",
            )
        raise RelayError(f"the worktree has uncommitted files: {listed(dirty)}. Commit or remove them", "git status")
    return workspace.change(project)


def written(project: Project, name: str) -> None:
    if not project.text(name):
        raise RelayError(f"{project.dir / name} is missing or empty")


def _clarify(project: Project, report: Progress) -> None:
    written(project, "requirements.md")
    if waiting := project.state().open_questions:
        raise RelayError(f"a question is still open: {waiting[0].text}", questions.command(project, waiting[0]))


def _plan(project: Project, report: Progress) -> None:
    written(project, "plan.md")


def _changed(project: Project, report: Progress) -> None:
    present = clean(project)
    if present.tree == repository.tree_of(project.repo, present.base):
        raise RelayError(f"{project.manifest.branch} does not differ from {project.manifest.base_branch} yet")


def _review(project: Project, report: Progress) -> None:
    record = review_file.read(project)
    review_file.record_findings(project, record)
    present, state = clean(project), project.state()
    if review_file.has_new_requirements(project, record.requirements):
        advice = ": review the change against them, and write review.json again"
        raise Unreviewed("the requirements changed after review.json was written", advice=advice)
    if not review_file.covers(project, record, present):
        raise Unreviewed(
            f"review.json is of {record.change.head[:10]}, and {_edits(project, record.change, present)} changed since",
            advice=f": review the present change, and set head to {present.head}",
        )
    run = state.evidence.review_run
    if review_file.covers(project, run, present) and run:
        record.agent = run.agent
    elif assigned := settings.of(project).config.agents.get("review"):
        raise Unreviewed(f"this repository has {assigned} review each change", "relay phase run review")
    if problems := rules.violations(record.findings, state.evidence.seen_open):
        raise RelayError(f"review.json: {'; '.join(problems)}")
    if blocking := blockers(record.findings):
        findings = "\n".join(f"  {describe(finding)}" for finding in blocking)
        _count_round(project, present, findings)
        raise Rework(f"the review has open findings to fix:\n{findings}", "relay phase reopen implement")
    with project.edit() as state:
        record.change = workspace.remember(present)
        state.evidence.review, state.evidence.failed_rounds, state.evidence.unsettled = record, [], {}


def _count_round(project: Project, present: Change, findings: str) -> None:
    """Asking the gate again about the same review of the same tree is not a new round."""
    with project.edit() as state:
        rounds = state.evidence.failed_rounds
        if (this_round := f"{present.tree}:{state.of('review').starts}") not in rounds:
            rounds.append(this_round)
        if len(rounds) >= REVIEW_ROUNDS:
            waive = f'relay phase done review -p {project.slug} --override "REASON"'
            text = f"{len(rounds)} rounds of review have not passed. Still open:\n{findings}\n"
            questions.add(state, f"{text}Say how to go on, or waive the review with: {waive}", "rounds")
    questions.stop_if_waiting(project)


def _validate(project: Project, report: Progress) -> None:
    present = clean(project)
    if not waiver(project, project.state(), "review", present) and (late := _late_findings(project)):
        raise Rework(late, "relay phase reopen implement")
    if not checks.plan(project, present.tree) and not project.state().evidence.no_checks_reason:
        raise RelayError(
            "no checks are configured or detected: name one, or say why there can be none",
            'relay check --add "COMMAND", or: relay check --none "REASON"',
        )
    results = checks.run(project, report, only_missing=True)
    if failures := checks.failure_report(results):
        if not any(result.failed for result in results):  # what could not run says nothing against the change
            raise RelayError(failures)
        checks.refer_inherited_failures(project, present.tree)
        questions.stop_if_waiting(project)
        raise Rework(failures, "relay phase reopen implement, or if this change is not the cause: relay check --base")
    if clean(project).tree != present.tree:
        raise RelayError("the worktree changed while the checks ran", "relay phase done validate")
    with project.edit() as state:
        state.evidence.validated = workspace.remember(present)


def _open_pr(project: Project, report: Progress) -> None:
    raise RelayError("open-pr is finished by opening the pull request", "relay pr open")


def _outline(project: Project, report: Progress) -> None:
    written(project, "requirements.md")
    written(project, "plan.md")
    if not project.state().parts:
        raise RelayError("no layer has been added", f'relay stack add {project.slug} "TASK"')


def _ship(project: Project, report: Progress) -> None:
    parts = project.state().parts
    if not parts or not all(parts.values()):
        unmerged = listed([slug for slug, has_merged in parts.items() if not has_merged]) or "everything"
        raise RelayError(f"still to merge: {unmerged}", f"relay stack sync {project.slug}")


GATES: dict[str, Callable[[Project, Progress], None]] = {
    "clarify": _clarify,
    "plan": _plan,
    "implement": _changed,
    "simplify": _changed,
    "review": _review,
    "validate": _validate,
    "open-pr": _open_pr,
    "outline": _outline,
    "ship": _ship,
    "verify": lambda project, report: written(project, "verification.md"),
}


def waiver(project: Project, state: State, phase: str, present: Change) -> Waiver | None:
    """A waiver lasts as long as the evidence that it replaces: validate's for a tree, review's for a change."""
    for given in reversed(state.evidence.waivers):
        if given.phase == "review" and review_file.has_new_requirements(project, given.requirements):
            continue
        if given.phase == phase and (
            given.change.tree == present.tree
            or (phase == "review" and changes.same(project.repo, workspace.recall(given.change), present))
        ):
            return given
    return None


def lapse(project: Project, state: State, phase: str, present: Change) -> str | None:
    """Why review or validate does not hold for the present change, or None when it does."""
    if waiver(project, state, phase, present):
        return None
    evidence = state.evidence
    if phase == "review":
        if evidence.review is None:
            return "Relay has seen no passing review of this change"
        if review_file.has_new_requirements(project, evidence.review.requirements):
            return "the requirements changed after the review"
        if not review_file.covers(project, evidence.review, present):
            return f"{_edits(project, evidence.review.change, present)} changed after the review"
        return _late_findings(project)
    if missing := checks.not_passed(project, present.tree):
        if evidence.validated and evidence.validated.tree != present.tree:
            edited = changes.paths(project.repo, evidence.validated.tree, present.tree)
            return f"{listed(edited)} changed after the checks ran"
        return f"{listed([f'`{entry.run}`' for entry in missing])} has not passed on this tree"
    if not checks.plan(project, present.tree) and not evidence.no_checks_reason:
        return "there are no checks, and no reason for that"
    return None


def _late_findings(project: Project) -> str | None:
    """Describe the blocking findings added after the review passed. Only another review can settle them."""
    evidence = project.state().evidence
    with suppress(RelayError):  # the review that passed is on record, whatever has become of its file
        record = review_file.read(project)
        if blockers(record.findings) or any(finding.id not in evidence.seen_open for finding in record.findings):
            evidence = review_file.record_findings(project, record)
    return f"review.json has open findings: {'; '.join(evidence.unsettled.values())}" if evidence.unsettled else None


def since(project: Project, earlier: ChangeRef, present: Change) -> str | None:
    """What to compare the present tree with to see only the edits made after `earlier`, rebased or not."""
    replayed = changes.replay(project.repo, workspace.recall(earlier), present.base)
    return replayed or (earlier.tree if attempt(project.repo, "cat-file", "-e", earlier.tree).ok else None)


def _edits(project: Project, earlier: ChangeRef, present: Change) -> str:
    tree = since(project, earlier, present)
    edited = changes.paths(project.repo, tree, present.tree) if tree else []
    if edited and tree == earlier.tree and earlier.base != present.base:  # after a conflict, which brings in the base's
        own = {path for each in (earlier, present) for path in changes.paths(project.repo, each.base, each.tree)}
        edited = [path for path in edited if path in own]
    return listed(edited) or "the base"
