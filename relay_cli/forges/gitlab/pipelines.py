"""Read the jobs of a merge request's pipeline, and a job's log."""

import re
from collections.abc import Iterator

from relay_cli.forges.rest import Api, Json
from relay_cli.forges.snapshots import CheckState, CiCheck
from relay_cli.text import plain

LOG_LINES, LOG_CHARACTERS = 80, 8_000
_MOST_NESTED = 2  # GitLab's own limit for child pipelines
_STATES: dict[str, CheckState] = {
    "success": "passed",
    "skipped": "passed",
    "failed": "failed",
    "canceled": "failed",
    "manual": "held",
}
# The reasons for a job's failure that neither a commit nor a rerun mends
_FOR_A_PERSON = re.compile(
    r"ci_quota_exceeded|.*no_matching_runners?|user_blocked|builds_disabled|deployment_rejected|secrets_.*"
    r"|insufficient_.*_permissions|(protected_environment|ip_restriction)_failure"
)
_CLEAN_UP = re.compile(r"section_start:\d+:(?:after_script|upload_artifacts|archive_cache|cleanup_file_variables)")
_TIMESTAMP = r"\d{4}-\d\d-\d\dT[\d:.]+Z [0-9a-f]{2}[EO]"  # then `+` where a line goes on from the last


def checks(api: Api, data: Json) -> tuple[CiCheck, ...]:
    """Return the jobs of the head's pipeline, and the pipeline itself if no job shows its state."""
    if not (pipeline := data.get("head_pipeline")) or not _is_of_head(api, pipeline, data["sha"]):
        return ()
    if pipeline["status"] == "skipped":
        return (_held(pipeline, "was skipped, so no job has tried this commit"),)
    jobs, whole = list(_jobs(api, pipeline, data["target_project_id"], "", _MOST_NESTED)), _check("pipeline", pipeline)
    if any(job.state == whole.state or (whole.state == "failed" and job.description) for job in jobs):
        return tuple(jobs)
    is_unexplained = whole.state == "failed" and not (jobs or whole.description) and pipeline["status"] == "failed"
    return (*jobs, _held(pipeline, "failed with no job that Relay can read") if is_unexplained else whole)


def _is_of_head(api: Api, pipeline: Json, head: str) -> bool:
    """`head_pipeline` lags behind a push. One that tries a merge runs on a commit that has the head as a parent."""
    if pipeline["sha"] == head or not pipeline["ref"].endswith(("/merge", "/train")):
        return bool(pipeline["sha"] == head)
    commit = api.get_if_allowed(f"/projects/{pipeline['project_id']}/repository/commits/{pipeline['sha']}")
    return bool(commit) and head in commit["parent_ids"]


def _jobs(api: Api, pipeline: Json, home: int, prefix: str, depth: int) -> Iterator[CiCheck]:
    """A job in a fork or another project has no `job`, since `job_log` and `rerun_job` do not look there."""
    is_here, path = pipeline["project_id"] == home, f"/projects/{pipeline['project_id']}/pipelines/{pipeline['id']}"
    if not (is_here or api.get_if_allowed(path)):
        return
    for job in api.pages(f"{path}/jobs"):
        yield _check(prefix + job["name"], job, job["id"] if is_here else None)
    for trigger in api.pages(f"{path}/bridges"):
        own, child = _check(prefix + trigger["name"], trigger), trigger.get("downstream_pipeline")
        inner = list(_jobs(api, child, home, f"{own.name}: ", depth - 1)) if child and depth else []
        causes = [check for check in inner if check.state == "failed" or check.description]
        yield from causes if own.state == "failed" and causes else [own]


def _check(name: str, run: Json, job: int | None = None) -> CiCheck:
    state, reason = _STATES.get(run["status"], "pending"), run.get("failure_reason") or ""
    result = {"failed": "FAILURE", "canceled": "CANCELLED"}.get(run["status"], run["status"].upper())
    description = run.get("yaml_errors")
    if run.get("allow_failure") and state != "pending":  # as is every manual job that blocks nothing
        state = "passed"
    elif state == "failed" and _FOR_A_PERSON.fullmatch(reason):
        state, description = "held", f"could not run: {reason.replace('_', ' ')}"
    elif run["status"] == "failed" and reason not in ("", "script_failure", "unknown_failure"):
        result = reason.upper()
    return CiCheck(name, state, str(run["id"]), "pipeline", "", result, run["web_url"], job, description=description)


def _held(pipeline: Json, why: str) -> CiCheck:
    return CiCheck("pipeline", "held", str(pipeline["id"]), "pipeline", url=pipeline["web_url"], description=why)


def end_of_log(log: str) -> str:
    """Return the last lines before the runner's clean-up, and its own last word on why the job failed."""
    log = re.sub(rf"(?m)^{_TIMESTAMP} ", "", re.sub(rf"\n{_TIMESTAMP}\+", "", log))
    work, *clean_up = _CLEAN_UP.split(log, maxsplit=1)
    verdict = [line for line in _as_drawn("".join(clean_up)) if line.startswith("ERROR: Job failed")]
    return "\n".join([*_as_drawn(work), *verdict][-LOG_LINES:])[-LOG_CHARACTERS:]


def _as_drawn(text: str) -> list[str]:
    redrawn = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return list(filter(None, (plain(line).rstrip() for line in redrawn)))
