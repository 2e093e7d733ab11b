"""A commit's checks: from GraphQL's rollup, or from the Actions and status APIs for a token that cannot read that."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from relay_cli.forges.errors import ForgeError
from relay_cli.forges.github.client import GitHubApi
from relay_cli.forges.model import Repository
from relay_cli.forges.snapshots import CheckState, CiCheck

FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "ACTION_REQUIRED", "STARTUP_FAILURE", "CANCELLED", "STALE")
_PASSED = ("SUCCESS", "NEUTRAL", "SKIPPED")
_FOR_A_PERSON = ("ACTION_REQUIRED", "WAITING")  # the second is a deployment that needs a reviewer
_ANNOTATIONS, _REPORT_CHARACTERS = 30, 4_000

Node = dict[str, Any]


def from_rollup(contexts: Iterable[Node], suites: Iterable[Node] = ()) -> tuple[CiCheck, ...]:
    """Return the newest run of each check, plus the workflows that have no check run yet."""
    checks = map(_context, sorted(contexts, key=lambda node: node.get("databaseId") or 0))
    # GitHub makes a suite for every app that is installed, and most never leave `QUEUED`. Only a workflow's counts.
    workflows = [
        _workflow(run["workflow"]["name"], run["event"], run["databaseId"], suite, run["url"])
        for suite in suites
        if (run := suite["workflowRun"])
    ]
    return _with_workflows(checks, workflows)


def from_rest(client: GitHubApi, repository: Repository, commit: str, overall: str | None) -> tuple[CiCheck, ...]:
    """Read checks through REST, for a fine-grained token. Other apps' show only in `overall`, the rollup's state."""
    root, checks = f"/repos/{repository.full_name}", []
    runs = _listed(client, f"{root}/actions/runs", "workflow_runs", head_sha=commit)
    newest = {(run["workflow_id"], run["event"]): run for run in sorted(runs or (), key=lambda run: run["id"])}.values()
    for run in newest:
        for job in _listed(client, f"{root}/actions/runs/{run['id']}/jobs", "jobs") or ():
            result, name = _result(job), job["name"]
            checks.append(
                CiCheck(
                    name, _state(result), str(job["id"]), run["name"], run["event"], result, job["html_url"], job["id"]
                )
            )
    for status in _listed(client, f"{root}/commits/{commit}/status", "statuses") or ():
        attempt = f"{status['node_id']}@{status['created_at']}"
        checks.append(_status(status["context"], status["state"], attempt, status["target_url"], status["description"]))
    found = _with_workflows(checks, [_workflow(r["name"], r["event"], r["id"], r, r["html_url"]) for r in newest])
    states = {check.state for check in found}
    if (overall is None and runs is None) or (overall and _state(overall) not in states and states <= {"passed"}):
        result = overall or "UNREADABLE"
        state: CheckState = _state(result) if overall and _state(result) != "failed" else "held"
        return (*found, CiCheck("checks that this token cannot read", state, result, result=f"HIDDEN_{result}"))
    return found


def report(repository: Repository, check_run: int) -> str:
    """Return the title, summary and line annotations of another app's check run."""
    client, path = GitHubApi(repository.host), f"/repos/{repository.full_name}/check-runs/{check_run}"
    output = client.rest("GET", path)["output"]
    notes = client.rest("GET", f"{path}/annotations", params={"per_page": 100}) if output["annotations_count"] else []
    notes.sort(key=lambda note: (note["annotation_level"] != "failure", note["annotation_level"] != "warning"))
    lines = [
        f"{note['path']}:{note['start_line']}: {note['annotation_level']}: {(note['message'] or '')[:300]}"
        for note in notes[:_ANNOTATIONS]
    ]
    if (more := output["annotations_count"] - len(lines)) > 0:
        lines.append(f"and {more} more")
    said = "\n".join(filter(None, (output["title"], output["summary"], output["text"])))
    return "\n".join(filter(None, (said[:_REPORT_CHARACTERS], *lines)))


def _listed(client: GitHubApi, path: str, key: str, **params: str) -> list[Node] | None:
    """Return every page of a list, or None if the token may not read it."""
    found: list[Node] = []
    for page in count(1):
        if (answer := client.get_if_allowed(path, **params, per_page=100, page=page)) is None:
            return None
        found += answer[key]
        if len(found) >= answer["total_count"]:
            return found
        if not answer[key]:
            break
    raise ForgeError(f"GitHub cut short the list at {path}", transient=True)


def _with_workflows(checks: Iterable[CiCheck], workflows: list[CiCheck]) -> tuple[CiCheck, ...]:
    """Add the workflows whose state no job shows: those that await approval, cannot start or are between stages."""
    newest = list({(check.source, check.event, check.name): check for check in checks}.values())
    for workflow in {(w.source, w.event): w for w in sorted(workflows, key=lambda w: int(w.run))}.values():
        own = [check.state for check in newest if (check.source, check.event) == (workflow.source, workflow.event)]
        is_unseen = not own if workflow.state == "failed" else not {workflow.state, "held"} & set(own)
        if workflow.state != "passed" and is_unseen:
            newest.append(workflow)
    return tuple(newest)


def _workflow(name: str, event: str, run: int, progress: Node, url: str) -> CiCheck:
    result = _result(progress)
    return CiCheck(f"workflow {name}", _state(result), str(run), name, event, result, url)


def _status(name: str, state: str, attempt: str, url: str | None, description: str | None) -> CiCheck:
    return CiCheck(name, _state(state.upper()), attempt, result=state.upper(), url=url, description=description)


def _context(node: Node) -> CiCheck:
    if node["__typename"] == "StatusContext":
        attempt = f"{node['id']}@{node['createdAt']}"
        return _status(node["context"], node["state"], attempt, node["targetUrl"], node["description"])
    suite, result = node["checkSuite"], _result(node)
    app, run = (suite["app"] or {}).get("slug", ""), suite["workflowRun"]
    return CiCheck(
        name=node["name"],
        state=_state(result),
        run=str(node["databaseId"]),
        source=run["workflow"]["name"] if run else app,
        event=run["event"] if run else "",
        result=result,
        url=node["detailsUrl"],
        job=node["databaseId"] if app == "github-actions" else None,
        app_run=None if app == "github-actions" else node["databaseId"],
    )


def _result(node: Node) -> str:
    status: str = (node["status"] or "").upper()
    return (node["conclusion"] or "").upper() if status == "COMPLETED" else status


def _state(result: str) -> CheckState:
    if result in _FOR_A_PERSON:
        return "held"
    return "failed" if result in FAILED else "passed" if result in _PASSED else "pending"
