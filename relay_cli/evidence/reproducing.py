"""Run the commands of a project's findings: on both sides at first, and then on each new head."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from relay_cli.checkouts import mirrors
from relay_cli.comparisons import sides
from relay_cli.comparisons.sides import CommandOrPage
from relay_cli.errors import RelayError
from relay_cli.findings import reproductions
from relay_cli.findings.model import Finding, describe
from relay_cli.findings.reproductions import Replaced, Reproduction
from relay_cli.git.changes import Change
from relay_cli.git.run import query
from relay_cli.projects import comparing
from relay_cli.projects.records import Project, State
from relay_cli.store import paths
from relay_cli.text import Progress


def reproduce(project: Project, findings: Sequence[Finding], present: Change, report: Progress) -> dict[str, str]:
    """Try each command that is new or replaced, and record those that show a fault. Return the others' problems."""
    evidence, problems = project.state().evidence, {}
    for finding in findings:
        known, seen = evidence.reproductions.get(finding.id), evidence.seen_open.get(finding.id)
        if finding.status == "dismissed" or not (finding.command or finding.page):
            continue
        if known and not reproductions.is_rewritten(finding, known):
            continue
        if known and not reproductions.has_new_reason(finding, known):
            problems[finding.id] = f"its command is `{known.what}`. To replace that, say why in command_reason"
            continue
        faulty = known.faulty_tree if known else seen.tree if seen and finding.status == "fixed" else present.tree
        if finding.is_open or query(project.repo, "cat-file", "-e", faulty) is None:
            faulty = present.tree
        if problem := _record(project, finding, known, present.base, faulty, report):
            problems[finding.id] = f"not reproduced, as {problem}"
    return problems


def _record(
    project: Project, finding: Finding, known: Reproduction | None, base: str, faulty: str, report: Progress
) -> str | None:
    report(f"Reproducing {finding.id}")
    scripts = _keep_scripts(project)
    with sides.opened(comparing.request(project, base, faulty, report)) as both:
        seen = both.compare(_trial(project, finding.command, finding.page, scripts)).shortened()
    if problem := reproductions.why_not(seen):
        return problem
    replaced = [*known.replaced, Replaced(what=known.what, reason=finding.command_reason or "")] if known else []
    with project.edit() as state:
        state.evidence.reproductions[finding.id] = Reproduction(
            command=finding.command,
            page=finding.page,
            scripts=scripts,
            faulty_tree=faulty,
            first=seen,
            latest_tree=faulty,
            latest=seen.after,
            replaced=replaced,
        )
    return None


def run_again(project: Project, findings: Sequence[Finding], present: Change, report: Progress) -> list[str]:
    """Run each recorded command on the present tree. Describe the findings that are marked fixed and still fail."""
    fixed = {finding.id: finding for finding in findings if finding.status == "fixed"}
    failing = []
    for name, known in project.state().evidence.reproductions.items():
        if known.latest_tree != present.tree or (name in fixed and not known.latest.passed):
            report(f"Running the command of {name} again")
            with sides.opened(comparing.request(project, present.base, present.tree, report)) as both:
                known.latest = both.after(_trial(project, known.command, known.page, known.scripts)).shortened()
            known.latest_tree = present.tree
            with project.edit() as state:
                state.evidence.reproductions[name] = known
        if name in fixed and not known.latest.passed:
            failing.append(f"{describe(fixed[name])}. It is marked fixed, but `{known.what}` gives {known.latest.gist}")
    return failing


def not_seen_to_pass(state: State, present: Change) -> list[str]:
    """Return the ids of the fixed findings whose commands have not passed on the present tree."""
    review, known = state.evidence.review, state.evidence.reproductions
    fixed = [each.id for each in review.findings if each.status == "fixed" and each.id in known] if review else []
    return [name for name in fixed if known[name].latest_tree != present.tree or not known[name].latest.passed]


def refuse_rewriting(project: Project, findings: Sequence[Finding]) -> None:
    """Raise if the code's author has changed a finding's command."""
    evidence = project.state().evidence
    for finding in findings:
        known, seen = evidence.reproductions.get(finding.id), evidence.seen_open.get(finding.id)
        is_reviewers = evidence.replacements.get(finding.id) == asked_for(finding)
        if not known and not is_reviewers and (untried := evidence.replacements.get(finding.id)):
            raise RelayError(
                f"review.json: only a reviewer can replace the command of {finding.id}. Put back "
                f"`{untried[0] or untried[1]}`, and say in its reason why you think it mistaken"
            )
        if known and seen and reproductions.is_rewritten(finding, known) and not is_reviewers:
            raise RelayError(
                f"review.json: only a reviewer can replace the command of {finding.id}. Put back `{known.what}`, "
                "with no new command_reason, and say in its reason why you think it mistaken"
            )


def note_replacements(project: Project, findings: Sequence[Finding]) -> None:
    """Record the commands as the reviewer has left them, whether or not its gate has tried them yet."""
    with project.edit() as state:
        state.evidence.replacements = {each.id: asked_for(each) for each in findings if each.command or each.page}


def asked_for(finding: Finding) -> list[str | None]:
    return [finding.command, finding.page, finding.command_reason]


def _trial(project: Project, command: str | None, page: str | None, scripts: str) -> CommandOrPage:
    kept = str(_copies(project) / scripts)
    command = command and command.replace(str(comparing.scripts(project)), kept)
    return CommandOrPage(command, page, variables={comparing.SCRIPTS: kept})


def _copies(project: Project) -> Path:
    return project.dir / "reproductions"


def _keep_scripts(project: Project) -> str:
    """Copy the scripts as they are now, so that no later edit can make a command pass. Return the copy's name."""
    source, digest = paths.make_dir(comparing.scripts(project)), hashlib.sha256()
    for file in sorted(path for path in source.rglob("*") if path.is_file()):
        digest.update(bytes(file.relative_to(source)) + b"\0" + hashlib.sha256(file.read_bytes()).digest())
    copy = _copies(project) / digest.hexdigest()[:12]
    if not copy.exists():
        mirrors.remove(partial := copy.with_suffix(".partial"))
        shutil.copytree(source, partial, ignore_dangling_symlinks=True)
        partial.rename(copy)
    return copy.name
