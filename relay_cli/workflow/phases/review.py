"""Have fresh eyes judge the change."""

from contextlib import suppress

from relay_cli import agents
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.comparisons import showing
from relay_cli.errors import RelayError
from relay_cli.evidence import criteria_file, proving, reproducing, review_file, rounds
from relay_cli.evidence.rounds import Rework
from relay_cli.findings import reproductions, rules
from relay_cli.findings.model import SEVERITIES, Finding, blockers, describe, place
from relay_cli.findings.reproductions import Reproduction
from relay_cli.git import changes
from relay_cli.git.changes import Change
from relay_cli.git.run import git
from relay_cli.markdown import code, text
from relay_cli.projects import questions, settings, workspace
from relay_cli.projects.records import Project, ReviewRecord, State
from relay_cli.text import Progress, counted, listed
from relay_cli.workflow import facts, waivers
from relay_cli.workflow.phase import Outdated, Phase
from relay_cli.workflow.phases import validate

FINDINGS_SHOWN = 40


class ReviewPhase(Phase):
    # Neither the plan, the notes nor the mail: it judges the change, not the author's account of it.
    reads = ("requirements.md", "review.json")
    writes = ("review.json",)
    sees_mail = False
    evidence = "change"
    settles = "rounds"

    def prepare(self, project: Project, report: Progress, is_headless: bool) -> None:
        """Run the checks and the proof first: a review of a change that must be edited again is paid for twice."""
        if "validate" in project.state().order:
            validate.PHASE.try_ahead(project, report, is_headless)

    def notes(self, project: Project, state: State, agent: AgentAdapter) -> list[str]:
        present = workspace.change(project)
        notes = [*facts.change_so_far(present), f"Head to review: {present.head}"]
        if (earlier := state.evidence.last_reviewed) and (tree := changes.comparable(project.repo, earlier, present)):
            edits = git(project.repo, "diff", "--stat=100", "--stat-count=30", tree, present.tree) or "nothing"
            notes.append(f"Changed since the last review (git diff {tree[:12]} HEAD):\n{edits}")
        if (verdict := proving.known(project, state, present)) and (
            verdict.report.runs or verdict.report.doubts or verdict.criteria
        ):
            notes.append("What Relay's experiments showed. Judge each explanation:\n" + "\n".join(verdict.lines()))
        if paired := criteria_file.paired(project):
            notes.append(
                f"Pairings to confirm or reject: {', '.join(paired)}\n"
                f"They are the author's, in {project.dir / criteria_file.NAME}"
            )
        return [*notes, *facts.how_to_compare(project), *facts.reproduced(state)]

    def gate(self, project: Project, report: Progress) -> None:
        record = review_file.read(project)
        self._record(project, record)
        present, state = workspace.committed_change(project), project.state()
        if project.has_new_requirements(record.requirements):
            advice = ": review the change against them, and write review.json again"
            raise Outdated("the requirements changed after review.json was written", advice=advice)
        if not review_file.covers(project, record, present):
            edits = _edits(project, record.change, present)
            advice = f": review the present change, and set head to {present.head}"
            raise Outdated(f"review.json is of {record.change.head[:10]}, and {edits} changed since", advice=advice)
        if (run := state.evidence.review_run) and review_file.covers(project, run, present):
            record.agent = run.agent
        elif (assigned := settings.of(project).config.agents.get(self.name)) and assigned.agent:
            raise Outdated(f"this repository has {assigned.agent} review each change", "relay phase run review")
        if problems := rules.violations(record.findings, state.evidence.seen_open):
            raise RelayError(f"review.json: {'; '.join(problems)}")
        self._note_commands(project, record)
        unproved = reproducing.reproduce(project, record.findings, present, report)
        self._record(project, record)
        if unproved:
            raise RelayError(
                "review.json goes back to the reviewer, to mend each command, drop its finding, or argue that with no "
                "command:\n" + "\n".join(f"  {name}: {problem}" for name, problem in unproved.items()),
                "relay compare -- 'COMMAND', to see what it does",
            )
        known = project.state().evidence.reproductions
        unfixed = [
            f for f in review_file.unfounded_fixes(project, record.findings, present) if f.severity != "suggestion"
        ]
        lines = [f"  {describe(finding)}{_shown_by(known.get(finding.id))}" for finding in blockers(record.findings)]
        lines += [f"  {line}" for line in reproducing.run_again(project, record.findings, present, report)]
        lines += [f"  {line}" for line in criteria_file.judge_pairings(project, record, is_due=not lines)]
        lines += [f"  {describe(finding)}. It is marked fixed, but no code has changed" for finding in unfixed]
        if findings := "\n".join(lines):
            _count_round(project, findings)
            raise Rework(
                f"the review has open findings to fix:\n{findings}", "relay phase reopen implement", counts_itself=True
            )
        verdict, written = proving.known(project, state, present), (project.dir / "review.json").stat().st_mtime
        given = verdict.explanations if verdict else {}
        record.explained = {name: each.reason for name, each in given.items() if each.time <= written}
        with project.edit() as state:
            record.change = present
            state.evidence.review, state.evidence.unsettled = record, {}
            rounds.forget(state, "review")

    def _record(self, project: Project, record: ReviewRecord) -> None:
        """Record the findings, less any new one whose command has shown nothing yet: the reviewer may drop that."""
        evidence = project.state().evidence
        known = {*evidence.seen_open, *evidence.reproductions}
        kept = [each for each in record.findings if each.id in known or not (each.command or each.page)]
        review_file.record_findings(project, record.model_copy(update={"findings": kept}))

    def lapse(self, project: Project, state: State, present: Change) -> str | None:
        if (passed := state.evidence.review) is None:
            return "Relay has seen no passing review of this change"
        if project.has_new_requirements(passed.requirements):
            return "the requirements changed after the review"
        if not review_file.covers(project, passed, present):
            return f"{_edits(project, passed.change, present)} changed after the review"
        return review_file.late_findings(project)

    def on_waived(self, state: State) -> None:
        rounds.forget(state, "review")
        state.evidence.unsettled.clear()

    def remember(self, project: Project) -> None:
        with suppress(RelayError):  # with no valid review there is nothing to remember
            review_file.record_findings(project, record := review_file.read(project))
            self._note_commands(project, record)

    def _note_commands(self, project: Project, record: ReviewRecord) -> None:
        """Take the commands for the reviewer's own, if it is the reviewer's turn."""
        if (state := project.state()).phase == self.name and state.of(self.name).status == "in-progress":
            reproducing.note_replacements(project, record.findings)

    def section(self, project: Project, state: State, present: Change) -> list[str]:
        record = state.evidence.review
        if not (record and review_file.covers(project, record, present)) or waivers.find(project, state, self, present):
            written = review_file.written_findings(project)
            return _findings(
                "**Review:** waived.", rules.with_seen(written, state.evidence.seen_open), project, present
            )
        if record.agent is None:
            who = "reported by the author's agent; Relay did not run the reviewer."
        else:
            run = state.evidence.review_run
            edited = "" if run and run.findings == record.findings else " Its findings were edited afterwards."
            who = f"Relay ran the reviewer, {agents.get(record.agent).title}.{edited}"
        return _findings(f"**Review:** {who}", record.findings, project, present)

    def after_run(self, project: Project, agent: AgentAdapter, started: float) -> None:
        """The review is this agent's only if this run wrote it."""
        with suppress(RelayError, FileNotFoundError):  # the gate says what is wrong with the file
            if (project.dir / "review.json").stat().st_mtime >= started:
                record = review_file.read(project)
                record.agent = agent.name
                with project.edit() as state:
                    state.evidence.review_run = record

    def summary(self, state: State) -> str:
        found = state.evidence.review
        return f"done, with {counted(len(found.findings), 'finding')}, none blocking" if found else "done"


def _count_round(project: Project, findings: str) -> None:
    if rounds.count(project, "review"):
        waive = f'relay phase done review -p {project.slug} --override "REASON"'
        words = f"{rounds.LIMITS['review']} rounds of review have not passed. Still open:\n{findings}\n"
        questions.ask(project, f"{words}Say how to go on, or waive the review with: {waive}", "rounds")
    questions.stop_if_waiting(project)


def _edits(project: Project, earlier: Change, present: Change) -> str:
    return listed(changes.edited_since(project.repo, earlier, present)) or "the base"


def _findings(heading: str, findings: list[Finding], project: Project, present: Change) -> list[str]:
    if not findings:
        return [f"{heading} No findings."]
    rows = ["| Finding | Severity | Status | Where | Summary | Evidence |", "|---|---|---|---|---|---|"]
    state, shown = project.state(), []
    worst_first = sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity))
    unfixed = review_file.unfounded_fixes(project, findings, present)
    for finding in worst_first[:FINDINGS_SHOWN]:
        status: str = finding.status
        if status == "dismissed":
            status = f"dismissed: {text(finding.reason or '', 200)}"
        elif finding in unfixed:
            status = "marked fixed, with no change to the code"
        known = state.evidence.reproductions.get(finding.id)
        if known and status == "fixed" and not (known.latest.passed and known.latest_tree == present.tree):
            status = "marked fixed, and not seen to pass"
        if known:
            shown.append(_reproduction(finding, known, state, present))
        label = reproductions.label(known.first if known else None)
        where = code(place(finding)) if finding.path else ""
        cells = (text(finding.id, 20), finding.severity, status, where, text(finding.summary), label)
        rows.append(f"| {' | '.join(cells)} |")
    hidden = len(findings) - FINDINGS_SHOWN
    more = [f"{hidden} lesser findings are not shown."] if hidden > 0 else []
    return [heading, "\n".join(rows), *more, *showing.within_limit(shown)]


def _reproduction(finding: Finding, known: Reproduction, state: State, present: Change) -> str:
    columns = {"Base": known.first.before, "When found": known.first.after}
    if known.latest_tree == present.tree != known.faulty_tree:
        columns["Now"] = known.latest
    replaced = "".join(f" A reviewer replaced {code(old.what)}: {text(old.reason)}" for old in known.replaced)
    return f"{text(finding.id, 20)}: {code(known.what)}.{replaced}\n\n{showing.side_by_side(columns, state.uploaded)}"


def _shown_by(known: Reproduction | None) -> str:
    return f" [{reproductions.label(known.first)}: `{known.what}` gave {known.first.after.gist}]" if known else ""


PHASE = ReviewPhase("review")
