"""The jobs of GitLab's pipeline that run on a merge request."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from relay_cli.ecosystems.ci import model
from relay_cli.ecosystems.ci.model import CiScript
from relay_cli.ecosystems.documents import items, merged, parse_yaml, table, texts
from relay_cli.ecosystems.protocol import Files

FILE = ".gitlab-ci.yml"
_MOST_NESTED = 6
_FOR_RELEASES = re.compile(r"\$CI_COMMIT_TAG\s*($|=~|&&)|\$CI_COMMIT_(BRANCH|REF_NAME)\s*==|==\s*.(schedule|web)")


def scripts(files: Files) -> Iterator[CiScript]:
    pipeline = _with_includes(files, FILE, _MOST_NESTED)
    defaults = {key: pipeline[key] for key in ("before_script", "services") if key in pipeline}
    defaults |= merged(pipeline.get("default"))
    for name in pipeline:
        job = defaults | _extended(pipeline, name, _MOST_NESTED)
        if name.startswith(".") or "script" not in job or not _runs_on_merge_requests(job):
            continue
        entries = [table(entry) for entry in items(table(job, "parallel").get("matrix"))]
        variables = table(pipeline, "variables") | table(job, "variables") | next(iter(entries), {})
        known = {key: min(found, key=_misfit) for key, value in variables.items() if (found := texts(value))}
        text = model.lines(_lines(pipeline, [job.get("before_script"), job["script"]], _MOST_NESTED))
        yield CiScript(text, FILE, name, variables=known, withheld=_why_withheld(job))


def _with_includes(files: Files, path: str, depth: int) -> dict[str, Any]:
    own, found = parse_yaml(files.read(path)), dict[str, Any]()
    for entry in items(own.get("include")) if depth else ():
        for local in texts(table(entry).get("local", entry)):
            found |= _with_includes(files, local.lstrip("/"), depth - 1)
    return found | own


def _extended(pipeline: Mapping[str, Any], name: str, depth: int) -> dict[str, Any]:
    own, found = merged(pipeline.get(name)), dict[str, Any]()
    for part in [*(_extended(pipeline, base, depth - 1) for base in texts(own.get("extends")) if depth), own]:
        found |= part | {"variables": table(found, "variables") | table(part, "variables")}
    return found


def _lines(pipeline: Mapping[str, Any], script: object, depth: int) -> list[str]:
    """A script's lines. `!reference [.setup, script]` has been read as a plain list."""
    if not isinstance(script, list) or not depth:
        return texts(script)
    if len(script) == len(texts(script)) == 2 and script[1] in table(pipeline, script[0]):
        return _lines(pipeline, pipeline[script[0]][script[1]], depth - 1)
    return [line for part in script for line in _lines(pipeline, part, depth - 1)]


def _runs_on_merge_requests(job: Mapping[str, Any]) -> bool:
    only = texts(table(job, "only").get("refs", job.get("only")))
    rules = [table(rule) for rule in items(job.get("rules")) if table(rule).get("when") not in ("never", "manual")]
    return (
        job.get("when") not in ("manual", "never", "on_failure")
        and job.get("allow_failure") != "true"
        and (not only or bool({"merge_requests", "branches", "pushes"} & {*only}))
        and ("rules" not in job or any(map(_may_hold, rules)))
    )


def _may_hold(rule: Mapping[str, Any]) -> bool:
    return any(not _FOR_RELEASES.search(part.strip()) for part in str(rule.get("if", "")).split("||"))


def _why_withheld(job: Mapping[str, Any]) -> str:
    if job.get("environment") or job.get("release") or job.get("stage") in ("deploy", "release", "publish"):
        return model.MAY_DEPLOY
    if job.get("secrets") or job.get("id_tokens"):
        return model.NEEDS_SECRET
    return model.NEEDS_SERVICE if job.get("services") else ""


def _misfit(value: str) -> int:
    return model.python_distance(value) or 0
