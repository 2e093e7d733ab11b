"""A project's proof: making it, keeping it while the change stays the same, and settling its doubts."""

from collections.abc import Sequence

from relay_cli.config.models import Record, upgraded_by
from relay_cli.errors import RelayError
from relay_cli.evidence import criteria_file, rounds
from relay_cli.evidence.rounds import Rework
from relay_cli.git import changes, worktrees
from relay_cli.git.changes import Change
from relay_cli.projects import access, check_status, checks, questions, settings, upgrade, workspace
from relay_cli.projects.records import Project, State
from relay_cli.proof import explanations, judge, prover
from relay_cli.proof.criteria import Criterion
from relay_cli.proof.model import Report
from relay_cli.proof.reasons import Explanation
from relay_cli.proof.request import ENGINE, Request, conditions
from relay_cli.proof.roles import Roles
from relay_cli.proof.verdict import Verdict, describe, with_remedy
from relay_cli.store import records
from relay_cli.text import Progress, counted, listed, silent


class StoredProof(Record):
    """`proof.json`, in the project's folder: the report that its gates and its pull request go by."""

    _upgrade = upgraded_by(upgrade.proof)

    change: Change
    proof: Report
    claims: str = ""  # a hash of the requirements and `criteria.json`
    criteria: list[Criterion] | None = None


def mode(project: Project) -> str:
    return settings.of(project).config.proof.mode


def touches_code(project: Project, present: Change) -> bool:
    """Whether the change may need experiments."""
    roles = Roles(settings.of(project).config.proof.tests)
    changed = changes.paths(project.repo, present.base, present.tree)
    return mode(project) != "off" and any(roles.of(path) != "inert" for path in changed)


def known(project: Project, state: State, present: Change) -> Verdict | None:
    """The verdict on the present change, if it has been proved with the present checks and settings. Runs nothing."""
    if (stored := _stored(project, present)) is None:
        return None
    if stored.proof.engine == ENGINE and stored.proof.conditions != _conditions(project, present):
        return None
    return _verdict(project, state, stored)


def as_it_stood(project: Project, state: State, change: Change) -> Verdict | None:
    """The verdict on a change that has merged or was archived, whatever the checks and settings have become."""
    stored = _stored(project, change)
    return _verdict(project, state, stored) if stored else None


def prove(project: Project, report: Progress, retries: bool = False) -> Verdict:
    """Do whatever of the proof is missing for the committed change. With `retries`, also what was not tried."""
    present = workspace.change(project)
    with check_status.alone(project, report):
        check_status.begin(project, "proving the change")
        earlier = _stored(project, present)
        found = prover.prove(request(project, present, report, earlier.proof if earlier else None, retries))
    is_same = earlier and (earlier.proof.observations, earlier.proof.engine) == (found.observations, found.engine)
    stored = (
        earlier.model_copy(update={"proof": found}) if earlier and is_same else StoredProof(change=present, proof=found)
    )
    if found.runs and not is_same:
        project.log("proved", f"ran {counted(found.runs, 'experiment')}: {counted(len(found.doubts), 'doubt')}")
    if (claims := criteria_file.fingerprint(project)) != stored.claims or criteria_file.may_change(stored.criteria):
        before = judge.on_old_code(found.observations)
        stored.claims, stored.criteria = claims, criteria_file.judge(project, present, before, report)
    if stored != earlier:
        records.write(project.dir / "proof.json", stored)
    verdict = _verdict(project, project.state(), stored)
    if not any(doubt.needs_network for doubt in verdict.open):
        questions.withdraw(project, "network")
    if not verdict.open:
        questions.withdraw(project, "doubt")
    return verdict


def renew(project: Project) -> None:
    """Prove a validated change again if its proof is missing, or is of other checks or of an older engine."""
    present, state = workspace.change(project), project.state()
    stored, validated = _stored(project, present), state.evidence.validated
    is_current = stored and stored.proof.engine == ENGINE and known(project, state, present)
    is_due = stored or (validated and validated.tree == present.tree)
    if is_due and not is_current and mode(project) != "off" and not checks.not_passed(project, present.tree):
        prove(project, silent)


def by_hand(project: Project, report: Progress) -> Verdict:
    """Prove the change because somebody asked. The checks go first, since validate will need them too."""
    if (present := workspace.change(project)).base == present.head:
        raise RelayError(f"there is nothing to prove: {project.slug} has no commit yet", "git commit")
    if dirty := worktrees.uncommitted(workspace.require(project)):
        report(f"warning: only commits are proved, and these are not committed: {listed(dirty)}")
    elif failures := checks.failure_report(checks.run(project, _commands_only(report), only_missing=True)):
        raise RelayError(f"a change is proved once its checks pass: {failures}", "relay check")
    return prove(project, report, retries=True)


def _commands_only(report: Progress) -> Progress:
    """Pass on which check is running, and not what it prints. A failure's report has the end of that."""
    return lambda line: report(line) if line.startswith(("$ ", "Waiting", "Setting up", "Skipped", "warning")) else None


def require(project: Project, report: Progress, is_a_round: bool = True) -> None:
    """Prove the change, and raise `Rework` while anything is open. Asks the person about a doubt that keeps coming."""
    if mode(project) == "off":
        return
    earlier = known(project, project.state(), workspace.change(project))
    verdict = prove(project, report, retries=earlier is None or bool(earlier.open))
    if not (problems := open_problems(verdict)):
        return
    if verdict.is_enforced:
        _ask_about_lasting_causes(project, verdict)
    if is_a_round:
        _count_round(project, verdict)
    fix = 'relay prove, after a commit that mends it; or: relay prove --explain ID "REASON"'
    raise Rework(problems, fix, headline=problems.partition(":\n")[0], counts_itself=bool(verdict.open))


def _ask_about_lasting_causes(project: Project, verdict: Verdict) -> None:
    """No edit to the change can mend these, so they go to the person at once. An agent can name a check itself."""
    with project.edit() as state:
        for doubt in verdict.open:
            if doubt.needs_network:
                ask = (
                    "May old and broken code reach servers when Relay experiments in this repository? Answer yes or no."
                )
                questions.add(state, f"{doubt.text} {ask}", "network")
            elif doubt.is_lasting and doubt.cause not in ("no check", "runs no test"):
                explain = f'relay prove -p {project.slug} --explain {doubt.id} "REASON"'
                words = f"{with_remedy(doubt)}\nThis is for the person. Mend it and answer, or instead run: {explain}"
                if not any(other.kind == "doubt" for other in state.open_questions):
                    questions.add(state, words, "doubt")
    questions.stop_if_waiting(project)


def answer_about_network(project: Project, answer: str) -> None:
    """Take a person's answer for the whole repository. Anything but a yes is their reason for leaving it untried."""
    if questions.is_assent(answer):
        explanations.allow_network(project.repo, True)
    elif verdict := known(project, project.state(), workspace.change(project)):
        ids = [doubt.id for doubt in verdict.open if doubt.needs_network]
        reason = f"Asked whether experiments may reach servers, they said: {answer}"
        _record(project, verdict, explanations.give(verdict.report, ids, reason, by_person=True))


def _count_round(project: Project, verdict: Verdict) -> None:
    if lasting := rounds.count(project, "doubt", (doubt.id for doubt in verdict.open)):
        explain = f'relay prove -p {project.slug} --explain {",".join(lasting)} "REASON"'
        still = "\n".join(describe(doubt) for doubt in verdict.open if doubt.id in lasting)
        words = f"{rounds.LIMITS['doubt']} rounds have not settled:\n{still}\nSay how to go on, or: {explain}"
        questions.ask(project, words, "doubt")
    questions.stop_if_waiting(project)


def open_problems(verdict: Verdict) -> str:
    """What holds the project up, each with what would settle it. Empty if nothing does."""
    doubts = [doubt for doubt in verdict.open if verdict.is_enforced or doubt.kind == "secret"]
    lines = [with_remedy(doubt) for doubt in doubts]
    failed = verdict.failed_criteria if verdict.is_enforced else []
    lines += [f"- Criterion {each.number}: {each.detail}. Mend that, or its entry in criteria.json." for each in failed]
    return f"the proof leaves {counted(len(lines), 'doubt')} open:\n" + "\n".join(lines) if lines else ""


def explain(project: Project, ids: Sequence[str], reason: str, by_person: bool, report: Progress) -> Verdict:
    verdict = prove(project, report)
    _record(project, verdict, explanations.give(verdict.report, ids, reason, by_person))
    project.log("explained", f"explained {', '.join(ids)}: {reason.strip()}")
    return prove(project, report)


def _record(project: Project, verdict: Verdict, given: dict[str, Explanation]) -> None:
    with project.edit() as state:
        state.evidence.explanations |= given
    if lasting := {d.id: given[d.id] for d in verdict.report.doubts if d.is_lasting and d.id in given}:
        explanations.remember(project.repo, lasting, project.manifest.branch)


def refuse_secrets(project: Project, state: State, present: Change) -> None:
    """Raise if a commit to be pushed holds a secret. Waiving a gate does not waive this."""
    doubts = prover.secret_doubts(project.repo, present, settings.of(project).config.proof.not_secrets)
    if found := _verdict(project, state, StoredProof(change=present, proof=Report(doubts=doubts))).open:
        lines = "\n".join(map(with_remedy, found))
        waive = f'relay prove -p {project.slug} --explain {found[0].id} "REASON"'
        raise RelayError(f"nothing is pushed while this is open:\n{lines}", f"as a person, if it is no secret: {waive}")


def _stored(project: Project, present: Change) -> StoredProof | None:
    stored = records.read_unless_damaged(project.dir / "proof.json", StoredProof)
    return stored if stored and changes.same(project.repo, stored.change, present) else None


def request(
    project: Project, present: Change, report: Progress, earlier: Report | None = None, retries: bool = True
) -> Request:
    found, planned, state = settings.of(project), checks.plan(project, present.tree), project.state()
    results = [result for entry in planned if (result := checks.result_of(state, entry.run, present.tree))]
    passed = {result.run: result.seconds for result in results if result.passed}
    checkout = access.checkout(project)
    return Request(
        checkout, present, planned, found.config, found.trunk, report, passed, earlier=earlier, retries=retries
    )


def _conditions(project: Project, present: Change) -> str:
    return conditions(checks.plan(project, present.tree), settings.of(project).config)


def _verdict(project: Project, state: State, stored: StoredProof) -> Verdict:
    config, own = settings.of(project).config.proof, state.evidence.explanations
    given = explanations.that_hold(project.repo, stored.proof, config, project.manifest.branch, own)
    if (review := state.evidence.review) and review.explained is not None:
        given = {
            name: each.model_copy(update={"is_reviewed": review.explained.get(name) == each.reason})
            for name, each in given.items()
        }
    judged = criteria_file.with_pairings(stored.criteria, review)
    return Verdict(stored.proof, given, judged, mode(project) == "enforce")
