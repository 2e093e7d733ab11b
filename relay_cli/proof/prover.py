"""The one way in: scan a change, experiment on it unless that has been done, and report."""

from pathlib import Path

from relay_cli import sandboxes
from relay_cli.git.changes import Change
from relay_cli.git.run import git
from relay_cli.proof import explanations, judge, leftovers, secrets, wording
from relay_cli.proof.model import Doubt, Report, digest, doubt_id
from relay_cli.proof.observations import Leftover, Observation, Secret
from relay_cli.proof.request import ENGINE, Request, conditions
from relay_cli.proof.store import Store


def prove(request: Request) -> Report:
    repo, change = request.checkout.repo, request.change
    history = git(repo, "log", "--format=%at %B", change.head, "--not", change.base)
    tried = _experiments(request)
    seen: list[Observation] = [fact for fact in tried.observations if not isinstance(fact, Secret | Leftover)]
    # Rewriting a commit to mend it keeps its date and message, so only a scan that found nothing can stand.
    if tried.commits != digest(history) or len(seen) < len(tried.observations) or request.config.proof.not_secrets:
        seen += [*_secrets(repo, change, request.config.proof.not_secrets), *leftovers.scan(repo, change)]
    of_the_run = tried.model_dump(include={"engine", "conditions", "is_final", "runs", "seconds"})
    of_the_commits = {"trailers": explanations.in_commits(history), "commits": digest(history)}
    return wording.report(seen).model_copy(update=of_the_run | of_the_commits)


def secret_doubts(repo: Path, change: Change, not_secrets: list[str]) -> list[Doubt]:
    """Scan the commits as they are now, and run no experiment."""
    raised = judge.doubts(_secrets(repo, change, not_secrets))
    return [wording.doubt(each) for each in raised]


def _secrets(repo: Path, change: Change, not_secrets: list[str]) -> list[Observation]:
    return [fact for fact in secrets.scan(repo, change) if doubt_id("secret", fact.fingerprint) not in not_secrets]


def _experiments(request: Request) -> Report:
    def will_do(report: Report | None) -> bool:
        is_current = report and (report.engine, report.conditions) == (ENGINE, wanted)
        return bool(report and is_current and (report.is_final or not request.retries))

    wanted = conditions(request.checks, request.config)
    if request.earlier and will_do(request.earlier):
        return request.earlier
    from relay_cli.proof import earlier, lab, series  # which load the parsers

    store, sandbox = Store(request.checkout.repo), sandboxes.available()
    versions, access = lab.versions_of(request), (lab.may_use_network(request), sandbox.name if sandbox else "")
    code, tests = (request.key(files, *access) for files in earlier.what_matters(versions))
    key = code + tests
    if (report := store.results(key).report) and will_do(report):
        return report
    with store.alone(key, request.report) as logs:
        results = store.results(key)
        if not (results.report and results.report.is_final):  # as it may be after the wait
            before, results.tree = earlier.usable(versions, store.latest(code)), versions.new
            results.report = series.run(request, versions, results, before, logs, lambda: store.keep(key, results))
            results.report.engine, results.report.conditions = ENGINE, wanted
            store.keep(key, results)
        return results.report
