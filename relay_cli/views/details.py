"""A project's change and its evidence as plain data, for `relay status SLUG`, `relay diff` and the page."""

from relay_cli.config.models import fields_of
from relay_cli.errors import RelayError
from relay_cli.evidence import kept_checks, proving, review_file
from relay_cli.findings import reproductions, rules
from relay_cli.findings.model import Finding, FindingFields
from relay_cli.findings.reproductions import Reproduction, ReproductionView
from relay_cli.git import changes, remotes, repository, worktrees
from relay_cli.git.changes import Change
from relay_cli.git.run import git
from relay_cli.projects import approvals, check_history, checks, workspace
from relay_cli.projects.records import Project, State
from relay_cli.proof import view as proof_view
from relay_cli.views import history
from relay_cli.views.model import AmendmentView, AnswerFields, ChangeView, Json
from relay_cli.workflow import phases, waivers


def view(project: Project) -> ChangeView | None:
    """None for a project whose commits, worktree or base are gone."""
    if not project.repo.is_dir():
        return None
    try:
        state = project.state()
        present = history.change(project, state)
        dirty = worktrees.uncommitted(project.worktree) if _has_checkout(project) else []
        is_past = project.is_archived or (not dirty and history.has_merged(project, present))
        tree = present.tree if is_past else _tree(project, present)
        verdict = (proving.as_it_stood if is_past else proving.known)(project, state, present)
        return {
            "base": present.base,
            "head": present.head,
            "tree": tree,
            "is_past": is_past,
            "commits": _commits(project, present.head, present.base),
            "files": changes.line_counts(project.repo, present.base, tree, finds_renames=True),
            "uncommitted": dirty,
            "unpushed": [] if is_past else _unpushed(project, present),
            "checks": _checks(project, state, tree, is_past),
            "review": review(project, state, present),
            "proof": proof_view.of(verdict) if verdict else None,
            "waivers": _waivers(project, state, present),
            "answers": [
                {**fields_of(AnswerFields, each), "rewritten": approvals.rewritten_since(project, each)}
                for each in state.answered
            ],
            "dropped_checks": [] if is_past else check_history.dropped(project, state, tree),
            "checks_to_keep": None if project.is_archived else kept_checks.offer(project, state),
            "amendments": [fields_of(AmendmentView, amendment) for amendment in state.amendments],
        }
    except RelayError:
        return None


def on_record(state: State, timeline: list[Json]) -> Json:
    """Return the review and the waivers as they last stood, for a project that has no change to hold them against."""
    passed = state.evidence.review

    def was_waived(phase: str) -> bool:
        return [event.get("event") for event in timeline if event.get("phase") == phase][-2:] == ["waived", "done"]

    return {
        "review": passed and {"by": passed.agent, "is_current": not was_waived("review")},
        "waivers": [
            {"phase": given.phase, "reason": given.reason, "holds": was_waived(given.phase)}
            for given in state.evidence.waivers
        ],
    }


def sides(project: Project, since_review: bool) -> tuple[str, str]:
    """The two trees whose difference is the project's work, uncommitted files included."""
    present = workspace.change(project)
    tree = _tree(project, present)
    if not since_review:
        return present.base, tree
    earlier = project.state().evidence.last_reviewed
    if not (earlier and (reviewed := changes.comparable(project.repo, earlier, present))):
        raise RelayError(f"{project.slug} has had no review yet", f"relay diff {project.slug}")
    return reviewed, tree


def _tree(project: Project, present: Change) -> str:
    """Return the tree of the work with what is not committed. An adopted branch may be checked out nowhere."""
    return worktrees.working_tree(project.repo, project.worktree) if workspace.has_checkout(project) else present.tree


def _has_checkout(project: Project) -> bool:
    return not project.is_archived and workspace.has_checkout(project)


def _commits(project: Project, head: str, *left_out: str) -> list[Json]:
    lines = git(project.repo, "log", "--reverse", "--format=%H %s", head, "--not", *left_out).split("\n")
    return [{"commit": line.partition(" ")[0], "subject": line.partition(" ")[2]} for line in lines if line]


def _unpushed(project: Project, present: Change) -> list[Json]:
    remote = project.remotes.push
    pushed = remote and repository.commit_of(project.repo, remotes.tracking_ref(remote, project.remote_branch))
    return _commits(project, present.head, present.base, *filter(None, [pushed]))


def _checks(project: Project, state: State, tree: str, is_past: bool) -> list[Json]:
    found = []
    for entry in checks.plan(project, tree):
        result = checks.result_of(state, entry.run, tree)
        if is_past and result is None:  # it may not have been a check at the time
            continue
        outcome = checks.describe(result) if result else "not run on this tree" if entry.applies else "skipped"
        found.append(
            {
                "run": entry.run,
                "outcome": outcome,
                "passed": result and result.passed,
                "counts": result and result.counts,
            }
        )
    return found


def review(project: Project, state: State, present: Change) -> Json | None:
    """None before any review. `by` is the agent that Relay ran, and None for one that the author's agent reported."""
    evidence = state.evidence
    try:
        record = review_file.read(project)
    except RelayError:
        if evidence.review is None:
            return None
        record = evidence.review
    ran = evidence.review if review_file.covers(project, evidence.review, record.change) else evidence.review_run
    findings = rules.with_seen(record.findings, evidence.seen_open)
    return {
        "by": ran.agent if ran and review_file.covers(project, ran, record.change) else None,
        "is_current": review_file.covers(project, record, present),
        "findings": [_finding(finding, evidence.reproductions.get(finding.id)) for finding in findings],
    }


def _finding(finding: Finding, known: Reproduction | None) -> Json:
    return {
        **fields_of(FindingFields, finding),
        "label": reproductions.label(known.first if known else None),
        "reproduction": known and fields_of(ReproductionView, known),
    }


def _waivers(project: Project, state: State, present: Change) -> list[Json]:
    every = {phase.name: phase for phase in phases.of(project, state)}
    return [
        {
            "phase": given.phase,
            "reason": given.reason,
            "time": given.time,
            "holds": not every[given.phase].evidence
            or waivers.find(project, state, every[given.phase], present) is given,
        }
        for given in state.evidence.waivers
        if given.phase in every
    ]
