"""Keep the checks that an agent found for a repository, so that its next project need not search again."""

from relay_cli.checkouts import consent
from relay_cli.checkouts.consent import KeptChecks
from relay_cli.checks.planning import NAMED
from relay_cli.errors import RelayError
from relay_cli.evidence import proving
from relay_cli.projects import checks, settings, workspace
from relay_cli.projects.records import Project, State
from relay_cli.proof import judge
from relay_cli.proof.observations import NotTried, TestsPass
from relay_cli.proof.verdict import Verdict
from relay_cli.text import Progress, listed


def keep(project: Project, report: Progress) -> list[str]:
    """Confirm by experiment that the named checks run the tests, and keep them. Returns their commands."""
    if (found := settings.of(project)).config.checks is not None:
        raise RelayError(f"this repository's checks are those in {found.source}, so add to them there")
    if not (named := _named(project)):
        raise RelayError(f"{project.slug} has named no check to keep", 'relay check --add "COMMAND"')
    if not _confirms(proving.by_hand(project, report)):
        problem = f"Relay has not seen {listed([f'`{run}`' for run in named])} run a test file, so nothing was kept"
        raise RelayError(problem, f"relay prove {project.slug}, after a commit that changes code")
    kept, replaced = consent.kept_checks(project.repo), project.state().evidence.replaced_checks
    together = KeptChecks(commands=[*kept.commands, *named], replaced=sorted({*kept.replaced, *replaced}))
    consent.keep_checks(project.repo, together)
    return named


def offer(project: Project, state: State) -> str | None:
    """The question for a person, where only the agent's checks run the tests and the proof has seen them do so."""
    if not state.evidence.named_checks or settings.of(project).config.checks is not None:
        return None
    present = workspace.change(project)
    if any(entry.may_test and entry.source != NAMED for entry in checks.plan(project, present.tree)):
        return None
    if not ((verdict := proving.known(project, state, present)) and _confirms(verdict)):
        return None
    commands = listed([f"`{run}`" for run in _named(project)])
    return f"{commands} runs this repository's tests. To keep it for later projects: relay check {project.slug} --keep"


def _named(project: Project) -> list[str]:
    return [entry.run for entry in checks.plan(project, workspace.change(project).tree) if entry.source == NAMED]


def _confirms(verdict: Verdict) -> bool:
    seen = verdict.report.observations
    return bool(judge.of_type(TestsPass, seen)) and all(gap.cause != "not run" for gap in judge.of_type(NotTried, seen))
