"""The workflows of GitHub, Gitea and Forgejo that run on a pull request."""

import itertools
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from relay_cli.ecosystems.ci import model
from relay_cli.ecosystems.ci.model import UNKNOWN, CiScript
from relay_cli.ecosystems.documents import items, merged, parse_yaml, table, texts
from relay_cli.ecosystems.protocol import Files

WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_SECRET = re.compile(r"secrets[.\[](?!\W*(GITHUB_TOKEN|\w*(CODECOV|COVERALLS)))", re.IGNORECASE)
_NOT_FOR_PULLS = re.compile(
    r"(?<!!)(startsWith|contains)\(\s*github\.(event\.)?ref\b|github\.ref(_type|_name)?\s*==|(?<![!\w])failure\(\)"
    r"|event_name\s*==\s*.(?!pull_request)|event_name\s*!=\s*.pull_request|^\s*false\s*$"
    r"|(?<!!)contains\(\s*github\.event\.pull_request\.labels"
)
_OTHER_SYSTEM = re.compile("windows|ubuntu|linux" if sys.platform == "darwin" else "windows|macos", re.IGNORECASE)
_ONLY_ELSEWHERE = re.compile(
    r"(==\s*|(?<!!)(?:startsWith|contains)\([^,]*,\s*)'(windows|macos)[^']*'(?!.*\|\|)", re.IGNORECASE
)
_PLUMBING = re.compile(r"checkout|setup|cache|artifact|install|toolchain|harden-runner|alls-green|paths-filter|codecov")
# What an action runs. {version} and the other names are its inputs.
_ACTIONS = {
    "pre-commit/action": "pre-commit run",
    "j178/prek-action": "pre-commit run",
    "tox-dev/action-pre-commit-uv": "pre-commit run",
    "astral-sh/ruff-action": "pip install ruff{pin}\nruff {args|check} {src|.}",
    "chartboost/ruff-action": "pip install ruff{pin}\nruff {args|check} {src|.}",
    "psf/black": "pip install black{pin}\nblack {options|--check} {src|.}",
    "golangci/golangci-lint-action": "golangci-lint run {args|}",
    "dominikh/staticcheck-action": "staticcheck ./...",
    "actions-rs/cargo": "cargo {command|} {args|}",
    "actions-rs/clippy-check": "cargo clippy {args|}",
}
_MOST_ENTRIES = 256  # GitHub's own limit for a matrix
_MOST_NESTED = 4

Values = Mapping[str, str]  # by expression: "matrix.os", "inputs.name", "env.CI"


def scripts(files: Files) -> Iterator[CiScript]:
    for path in sorted(filter(WORKFLOW.fullmatch, files.paths)):
        workflow = parse_yaml(files.read(path))
        if _runs_on_pulls(workflow.get("on")):
            yield from _of_workflow(files, path, workflow, {}, _MOST_NESTED)


def _runs_on_pulls(events: object) -> bool:
    """A push to any branch counts too. `pull_request_target` runs the base's code, not the change."""
    names = [*table(events), *texts(events)]
    push = table(events, "push")
    branches = texts(push.get("branches"))
    is_any_branch = bool({"*", "**"} & {*branches}) or not (branches or "tags" in push)
    is_only_closing = texts(table(events, "pull_request").get("types")) == ["closed"]
    return ("pull_request" in names and not is_only_closing) or ("push" in names and is_any_branch)


def _of_workflow(files: Files, path: str, workflow: dict[str, Any], given: Values, depth: int) -> Iterator[CiScript]:
    inputs = table(workflow, "on", "workflow_call", "inputs")
    given = {**_named("inputs", {name: table(each).get("default", "") for name, each in inputs.items()}), **given}
    for name, job in table(workflow, "jobs").items():
        job = merged(job)
        if not _applies(job):
            continue
        for number, entry in enumerate(_matrix(job)):
            values = {**given, **entry}
            if "windows" in _resolved(str(job.get("runs-on")), values).lower():
                continue
            label = " ".join([name, *(entry.values() if number else ())])
            called = str(job.get("uses", ""))
            if called.startswith("./") and depth:
                passed = {key: _resolved(value, values) for key, value in _named("inputs", table(job, "with")).items()}
                yield from _of_workflow(files, called[2:], parse_yaml(files.read(called[2:])), passed, depth - 1)
            elif called:
                yield CiScript(called.partition("@")[0], path, label, withheld="another repository's workflow")
            else:
                yield from _of_job(files, CiScript("", path, label), workflow, job, values)


def _of_job(files: Files, blank: CiScript, workflow: object, job: dict[str, Any], values: Values) -> Iterator[CiScript]:
    defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
    withheld = model.MAY_DEPLOY if job.get("environment") else model.NEEDS_SERVICE if job.get("services") else ""
    variables = table(workflow, "env") | table(job, "env")
    folder = str(defaults.get("working-directory", ""))
    start = replace(blank, folder=folder, variables=variables, withheld=withheld)
    yield from _of_steps(files, start, job.get("steps"), values, _MOST_NESTED)


def _of_steps(files: Files, start: CiScript, steps: object, values: Values, depth: int) -> Iterator[CiScript]:
    for step in filter(_applies, map(merged, items(steps))):
        written = {name: value for name, value in {**start.variables, **table(step, "env")}.items() if texts(value)}
        variables = {name: _resolved(str(value), values) for name, value in written.items()}
        known = {**values, **_named("env", variables)}
        inputs = {name: _resolved(str(value), known) for name, value in table(step, "with").items()}
        folder = _resolved(str(step.get("working-directory", start.folder)), known)
        script = replace(start, variables=variables, folder=posixpath.normpath(folder).removeprefix(".").lstrip("/"))
        action = str(step.get("uses", "")).partition("@")[0]
        if _SECRET.search(f"{step} {written}"):
            script = replace(script, withheld=start.withheld or model.NEEDS_SECRET)
        if not _PLUMBING.search(action.lower()):  # it may log in for the steps after it
            start = replace(start, withheld=script.withheld)
        if model.SERVER.search(action.partition("/")[2]) or "compose-action" in action:
            start = replace(start, withheld=start.withheld or model.NEEDS_SERVICE)
        if "run" in step and re.match(r"(ba)?sh\b", str(step.get("shell", "sh"))):
            yield replace(script, text=_resolved(str(step["run"]), known))
        elif action.startswith("./") and depth:
            own = parse_yaml(files.read(f"{action[2:]}/action.yml") or files.read(f"{action[2:]}/action.yaml"))
            defaults = {name: table(each).get("default", "") for name, each in table(own, "inputs").items()}
            passed = _named("inputs", defaults | inputs)
            yield from _of_steps(files, script, table(own, "runs").get("steps"), {**values, **passed}, depth - 1)
        elif action.lower() in _ACTIONS:
            yield replace(script, text=_filled(_ACTIONS[action.lower()], inputs))
        elif "nightly" in f"{step.get('uses')} {inputs.get('toolchain')}":
            start = replace(start, withheld=start.withheld or "needs a nightly toolchain")
        elif action and not _PLUMBING.search(action.lower()):
            yield replace(script, text=action)


def _applies(job_or_step: Mapping[str, Any]) -> bool:
    """Whether it can turn a pull request red."""
    condition = str(job_or_step.get("if", ""))
    is_left_out = (_NOT_FOR_PULLS.search(condition) and "||" not in condition) or _ONLY_ELSEWHERE.search(condition)
    return not is_left_out and job_or_step.get("continue-on-error") != "true"


def _matrix(job: Mapping[str, Any]) -> list[Values]:
    """The entry that fits this machine best, then any that differ from it in more than a version or a system."""
    matrix = table(job, "strategy", "matrix")
    axes = {key: value for key, value in matrix.items() if key not in ("include", "exclude") and value != []}
    combinations = itertools.islice(itertools.product(*map(items, axes.values())), _MOST_ENTRIES)
    entries = [dict(zip(axes, each, strict=True)) for each in combinations] if axes else []
    excluded = [table(each) for each in items(matrix.get("exclude")) if table(each)]
    entries = [entry for entry in entries if not any(_agrees(each, entry) for each in excluded)]
    added = []
    for extra in map(table, items(matrix.get("include"))):
        matching = [entry for entry in entries if _agrees({k: v for k, v in extra.items() if k in axes}, entry)]
        for entry in matching:
            entry.update(extra)
        added += [] if matching else [extra]
    distinct: dict[str, Values] = {}
    for values in sorted((_named("matrix", entry) for entry in entries + added), key=_misfit):
        rest = [value for value in values.values() if not re.search(r"\d|ubuntu|macos|windows|stable|lts", value)]
        distinct.setdefault(str(rest), values)
    return list(distinct.values()) or [{}]


def _agrees(part: Mapping[str, Any], entry: Mapping[str, Any]) -> bool:
    return all(entry.get(key) == value for key, value in part.items())


def _misfit(entry: Values) -> tuple[bool, bool, int]:
    words = " ".join(entry.values())
    pythons = (model.python_distance(value) or 0 for key, value in entry.items() if "py" in key)
    return bool(_OTHER_SYSTEM.search(words)), bool(model.SIDE_RUN.search(words)), max(pythons, default=0)


def _named(context: str, values: Mapping[str, Any]) -> dict[str, str]:
    found: dict[str, str] = {}
    for key, value in values.items():
        name = f"{context}.{key}"
        found |= _named(name, value) if isinstance(value, dict) else {name: str(value)}
    return found


def _resolved(text: str, values: Values) -> str:
    """Fill in the expressions that are a name, a quoted text, or the first of those that has a value."""

    def value_of(expression: re.Match[str]) -> str:
        for term in map(str.strip, expression[1].split("||")):
            if quoted := re.fullmatch(r"'([^']*)'", term):
                return quoted[1]
            if not re.fullmatch(r"(matrix|inputs|env)\.[\w.-]+", term):
                return "." if term == "github.workspace" else UNKNOWN
            if values.get(term):
                return _EXPRESSION.sub(lambda _: UNKNOWN, values[term])
        return ""

    return _EXPRESSION.sub(value_of, text)


def _filled(template: str, inputs: Mapping[str, str]) -> str:
    version = inputs.get("version", "").removeprefix("v")
    template = template.replace("{pin}", f"=={version}" if re.fullmatch(r"[\d.]+", version) else "")
    return re.sub(r"\{(\w+)\|([^}]*)\}", lambda slot: " ".join(inputs.get(slot[1], slot[2]).split()), template)
