"""A project's proof: making it, keeping it while the change stays the same, and settling its doubts."""

import hashlib
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.git import changes, worktrees
from relay_cli.git.changes import Change
from relay_cli.git.run import git
from relay_cli.projects import access, questions, settings, workspace
from relay_cli.projects.records import Project, State
from relay_cli.proof import trailers
from relay_cli.proof.criteria import Criterion
from relay_cli.proof.model import Doubt, Explanation, Proof
from relay_cli.proof.roles import Roles
from relay_cli.proof.verdict import Verdict, describe
from relay_cli.store import records
from relay_cli.text import Progress, counted, listed, suggestion
from relay_cli.workflow import check_status, checks, criteria_file
from relay_cli.workflow.phase import Rework

if TYPE_CHECKING:
    from relay_cli.proof.lab import Subject

ROUNDS = 2  # with the same doubt, before the person is asked


class Stored(Record):
    """`proof.json`, in the project's folder."""

    change: Change
    settings: str  # what the experiments were run with
    proof: Proof
    commits: str = ""  # a hash of those that were scanned, by their dates and subjects, which a rebase keeps
    scanned: list[Doubt] = Field(default_factory=list)
    trailers: dict[str, Explanation] = Field(default_factory=dict)
    claims: str = ""  # a hash of the requirements and `criteria.json`
    criteria: list[Criterion] | None = None


def mode(project: Project) -> str:
    chosen = settings.of(project).config.proof.mode
    return "report" if chosen == "enforce" and not project.manifest.proves else chosen


def touches_code(project: Project, present: Change) -> bool:
    """Whether the change may need experiments."""
    roles = Roles(settings.of(project).config.proof.tests)
    return mode(project) != "off" and any(map(roles.is_source, changes.paths(project.repo, present.base, present.tree)))


def known(project: Project, state: State, present: Change) -> Verdict | None:
    """The verdict on the present change, if it has been proved. Runs nothing."""
    stored = _stored(project, present)
    return _verdict(project, state, stored) if stored else None


def prove(project: Project, report: Progress, retry: bool = False) -> Verdict:
    """Do whatever of the proof is missing for the committed change. With `retry`, also what could not be tried."""
    present, found = workspace.change(project), settings.of(project)
    wanted = found.config.proof.model_dump_json(exclude={"mode"})
    stored = _stored(project, present)
    is_stuck = stored and not stored.proof.is_complete and (retry or bool(stored.proof.doubts))
    if stored is None or stored.settings != wanted or is_stuck:
        stored = Stored(change=present, settings=wanted, proof=_experiment(project, present, report))
    before = stored.model_dump() if stored.commits else None
    _scan(project, stored, present)
    if (claims := criteria_file.fingerprint(project)) != stored.claims or criteria_file.may_change(stored.criteria):
        stored.claims, stored.criteria = claims, criteria_file.judge(project, present, stored.proof, report)
    if stored.model_dump() != before:
        records.write(project.dir / "proof.json", stored)
    return _verdict(project, project.state(), stored)


def by_hand(project: Project, report: Progress) -> Verdict:
    """Prove the change because somebody asked. The checks go first, since validate will need them too."""
    if (present := workspace.change(project)).base == present.head:
        raise RelayError(f"there is nothing to prove: {project.slug} has no commit yet", "git commit")
    if dirty := worktrees.uncommitted(workspace.require(project)):
        report(f"warning: only commits are proved, and these are not committed: {listed(dirty)}")
    elif failures := checks.failure_report(checks.run(project, _commands_only(report), only_missing=True)):
        raise RelayError(f"a change is proved once its checks pass: {failures}", "relay check")
    return prove(project, report, retry=True)


def _commands_only(report: Progress) -> Progress:
    """Pass on which check is running, and not what it prints. A failure's report has the end of that."""
    return lambda line: report(line) if line.startswith(("$ ", "Waiting", "Setting up", "Skipped", "warning")) else None


def require(project: Project, report: Progress, is_a_round: bool = True) -> None:
    """Prove the change, and raise `Rework` while anything is open. Asks the person about a doubt that keeps coming."""
    if mode(project) == "off":
        return
    verdict = prove(project, report)
    if not (problems := open_problems(verdict)):
        return
    if is_a_round:
        _count_round(project, verdict)
    fix = 'relay prove, after a commit that mends it; or: relay prove --explain ID "REASON"'
    raise Rework(problems, fix, headline=problems.partition(":\n")[0], counts_itself=bool(verdict.open))


def _count_round(project: Project, verdict: Verdict) -> None:
    present = workspace.change(project)
    with project.edit() as state:
        this_round = f"{present.tree}:{max(phase.starts for phase in state.phases.values())}"
        for doubt in verdict.open:
            rounds = state.evidence.doubt_rounds.setdefault(doubt.id, [])
            rounds += [this_round] * (this_round not in rounds)
        if lasting := [doubt for doubt in verdict.open if len(state.evidence.doubt_rounds[doubt.id]) >= ROUNDS]:
            explain = f'relay prove -p {project.slug} --explain {",".join(doubt.id for doubt in lasting)} "REASON"'
            still = "\n".join(map(describe, lasting))
            questions.add(
                state, f"{ROUNDS} rounds have not settled:\n{still}\nSay how to go on, or: {explain}", "doubt"
            )
    questions.stop_if_waiting(project)


def open_problems(verdict: Verdict) -> str:
    """What holds the project up, each with what would settle it. Empty if nothing does."""
    doubts = [doubt for doubt in verdict.open if verdict.is_enforced or doubt.kind == "secret"]
    lines = [f"{describe(doubt)} {doubt.remedy}." for doubt in doubts]
    failed = [each for each in verdict.criteria or () if each.status == "failed" and verdict.is_enforced]
    lines += [f"- Criterion {each.number}: {each.detail}. Mend that, or its entry in criteria.json." for each in failed]
    return f"the proof leaves {counted(len(lines), 'doubt')} open:\n" + "\n".join(lines) if lines else ""


def explain(project: Project, ids: Sequence[str], reason: str, by_person: bool, report: Progress) -> Verdict:
    verdict = prove(project, report)
    with project.edit() as state:
        state.evidence.explanations |= explanations_for(verdict, ids, reason, by_person)
    project.log("explained", f"explained {', '.join(ids)}: {reason.strip()}")
    if not (verdict := prove(project, report)).open:
        questions.withdraw(project, "doubt")
    return verdict


def explanations_for(verdict: Verdict, ids: Sequence[str], reason: str, by_person: bool) -> dict[str, Explanation]:
    """Return the explanation under each doubt's id, provided that it may be given."""
    doubts = {doubt.id: doubt for doubt in verdict.proof.doubts}
    if not reason.strip():
        raise RelayError("an explanation needs a reason", 'relay prove --explain ID "REASON"')
    for name in ids:
        if name not in doubts:
            hint = suggestion(name, doubts) if doubts else "there are none"
            raise RelayError(f"{name} is not a doubt about the present change: {hint}", "relay prove")
        if doubts[name].kind == "secret" and not by_person:
            raise RelayError("only a person can waive a secret, from a terminal of their own", 'relay ask "QUESTION"')
    by = "a person" if by_person else "the agent"
    return dict.fromkeys(ids, Explanation(reason=reason.strip(), by=by, time=time.time()))


def refuse_secrets(project: Project, state: State, present: Change) -> None:
    """Raise if a commit to be pushed holds a secret. Waiving a gate does not waive this."""
    if mode(project) == "off":
        return
    stored = _stored(project, present) or Stored(change=present, settings="", proof=Proof())
    _scan(project, stored, present)
    if found := [doubt for doubt in _verdict(project, state, stored).open if doubt.kind == "secret"]:
        lines = "\n".join(f"{describe(doubt)} {doubt.remedy}." for doubt in found)
        waive = f'relay prove -p {project.slug} --explain {found[0].id} "REASON"'
        raise RelayError(f"nothing is pushed while this is open:\n{lines}", f"as a person, if it is no secret: {waive}")


def _stored(project: Project, present: Change) -> Stored | None:
    try:
        stored = records.read(project.dir / "proof.json", Stored)
    except records.Damaged:  # it can be made again
        return None
    return stored if stored and changes.same(project.repo, stored.change, present) else None


def subject(project: Project, present: Change, report: Progress) -> "Subject":
    """Describe a project's change for the experiments, and start their log afresh."""
    from relay_cli.proof.lab import Subject  # which loads the parsers

    found, planned, state = settings.of(project), checks.plan(project, present.tree), project.state()
    results = [result for entry in planned if (result := checks.result_of(state, entry.run, present.tree))]
    passed = {result.run: result.seconds for result in results if result.passed}
    (log := project.dir / "checks" / "proof.log").unlink(missing_ok=True)
    return Subject(access.checkout(project), present, planned, found.config, found.trunk, log, report, passed)


def _experiment(project: Project, present: Change, report: Progress) -> Proof:
    from relay_cli.proof import prover

    with check_status.alone(project, report):
        check_status.begin(project, "proving the change")
        proof = prover.prove(subject(project, present, report))
    if proof.runs:
        project.log("proved", f"ran {counted(proof.runs, 'experiment')}: {counted(len(proof.doubts), 'doubt')}")
    return proof


def _scan(project: Project, stored: Stored, present: Change) -> None:
    history = git(project.repo, "log", "--format=%at %B", present.head, "--not", present.base)
    commits = hashlib.sha256(history.encode(errors="replace")).hexdigest()
    if commits != stored.commits or stored.scanned:  # rewriting a commit to mend it keeps its date and subject
        from relay_cli.proof import scans

        stored.commits, stored.trailers = commits, trailers.parse(history)
        stored.scanned = scans.doubts(project.repo, present, settings.of(project).config.proof.not_secrets)


def _verdict(project: Project, state: State, stored: Stored) -> Verdict:
    judged = state.evidence.review.explained if state.evidence.review else None
    explanations = {
        name: given.model_copy(update={"is_reviewed": None if judged is None else judged.get(name) == given.reason})
        for name, given in (stored.trailers | state.evidence.explanations).items()
    }
    proof = stored.proof.model_copy(update={"doubts": [*stored.scanned, *stored.proof.doubts]})
    return Verdict(proof, explanations, stored.criteria, mode(project) == "enforce")
