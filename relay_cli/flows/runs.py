"""Start and resume a flow's runs, each in `.relay/runs/<id>/` under the folder where it started."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.flows import asking, loading, templates
from relay_cli.flows.definition import Flow
from relay_cli.flows.engine import Ended, Engine
from relay_cli.runs import log
from relay_cli.store import files, records
from relay_cli.store.locks import locked
from relay_cli.text import Progress, silent, suggestion

JOBS = 4


class Started(Record):
    """`flow.json`."""

    file: str
    name: str
    version: str
    input: dict[str, Any]
    jobs: int


@dataclass(frozen=True)
class FlowResult:
    run_id: str
    dir: Path
    steps: dict[str, str]  # each step's status: succeeded, failed or skipped
    handoffs: dict[str, Any]
    exit_code: int = 0  # a terminal step's
    message: str = ""


def run_flow(
    file: str | os.PathLike[str],
    input: Mapping[str, Any] | None = None,
    *,
    answers: Mapping[str, Any] | None = None,
    jobs: int = JOBS,
    report: Progress = silent,
) -> FlowResult:
    """Run a flow's file from the current folder. A failure raises `RelayError`; a question, `Waiting`."""
    flow = loading.load(Path(file))
    given = loading.parse_input(flow, input or {})
    asking.check_names(flow, answers or {})
    loading.require_agents(flow)
    _warn_of_missing_input(flow, given, report)
    run_id, runs = log.new_id(), Path.cwd() / ".relay" / "runs"
    files.write_text(runs / ".gitignore", "*\n")
    started = Started(file=str(flow.file), name=flow.name, version=flow.version, input=given, jobs=jobs)
    records.write(runs / run_id / "flow.json", started)
    return _walk(flow, run_id, runs / run_id, started, answers, report)


def resume_flow(
    run_id: str,
    *,
    answers: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    report: Progress = silent,
    rerun_from: str | None = None,
) -> FlowResult:
    """Go on with a run, from any folder, by the flow's file as it is now. `rerun_from` names a step to run again."""
    run = log.find(run_id)
    if run is None or run.kind != "flow" or not run.folder:
        raise RelayError(f"{run_id} is not the run of a flow", "relay flow runs")
    if (started := records.read(Path(run.folder) / "flow.json", Started)) is None:
        raise RelayError(f"the run's folder, {run.folder}, is gone")
    flow = loading.load(Path(started.file))
    started.input, started.jobs = loading.kept_input(flow, started.input), jobs or started.jobs
    asking.check_names(flow, answers or {})
    if rerun_from is not None and rerun_from not in flow.scope.steps:
        raise RelayError(f"the flow has no step {rerun_from}: {suggestion(rerun_from, flow.scope.steps)}")
    loading.require_agents(flow)
    return _walk(flow, run.run_id, Path(run.folder), started, answers, report, rerun_from)


def _warn_of_missing_input(flow: Flow, given: Mapping[str, Any], report: Progress) -> None:
    """Name each field that a step will not find. The run goes on, since it may never reach that step."""
    for step in flow.scope.everything():
        for name in templates.inputs_of(flow, step):
            if name not in given:
                report(f"warning: step {step.id} needs input.{name}, which was not given: add --input {name}=VALUE")


def _walk(
    flow: Flow,
    run_id: str,
    folder: Path,
    started: Started,
    answers: Mapping[str, Any] | None,
    report: Progress,
    rerun_from: str | None = None,
) -> FlowResult:
    with (
        locked(folder / ".flow.lock", busy=RelayError(f"the run {run_id} is going on in another process")),
        log.span(flow.name, "flow", run_id=run_id, folder=str(folder), outline=flow.outline()) as root,
    ):
        for name in ("handoffs", "logs"):
            (folder / name).mkdir(exist_ok=True)
        report(f"Run {run_id} of {flow.name}")
        engine = Engine(flow, root, folder.parents[2], folder, started.input, dict(answers or {}), started.jobs, report)
        if rerun_from:
            engine.forget_from(rerun_from)
        code, message = 0, ""
        try:
            engine.run()
        except Ended as end:
            code, message = end.step.exit_code, end.step.message
            root.status, root.error = ("failed", message or f"exit code {code}") if code else ("ok", None)
        except KeyboardInterrupt:
            report(f"Interrupted. To go on: relay resume {run_id}")
            raise
    handoffs = {name: value for name, value in engine.values.items() if name != "input"}
    return FlowResult(run_id, folder, engine.steps, handoffs, code, message)
