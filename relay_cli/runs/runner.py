"""The one way Relay runs an agent without a terminal."""

import json
import math
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from relay_cli import agents
from relay_cli.agents.protocol import BASIC_VARIABLES, AgentAdapter, Event, Fault, Launch, RunReport, is_among
from relay_cli.errors import RelayError
from relay_cli.runs import log, usage
from relay_cli.store import orphans, outputs
from relay_cli.store.processes import lines, tethered

RUN_VARIABLE = "RELAY_RUN_ID"  # in the environment of the agent and of everything that it starts


class OverBudget(Exception):
    """The run has used `Launch.max_tokens`."""


@dataclass(frozen=True)
class RunOutcome:
    run_id: str
    ok: bool
    output: str  # the agent's last words
    error: str | None
    conversation: str | None
    input_tokens: int
    output_tokens: int
    cost_usd: float | None  # None where the program does not say
    seconds: float
    advice: str | None = None  # what the user could change, where the agent was refused something
    fault: Fault | None = None  # set when the service, and not the work, made it fail
    timed_out: bool = False
    usage_reported: bool = True
    used_tools: bool = False

    @property
    def spent(self) -> str:
        tokens = f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out"
        return f"{self.seconds:.0f} s, {tokens if self.usage_reported else 'tokens unknown'}"


def run(
    agent: AgentAdapter,
    launch: Launch,
    *,
    name: str,
    workflow_id: str | None = None,
    parent_run_id: str | None = None,
    run_id: str | None = None,
    project: str | None = None,
    timeout: float | None = None,
    on_event: Callable[[Event], None] | None = None,
    cancelled: threading.Event | None = None,
) -> RunOutcome:
    """Run one prompt to its end. A run that fails is an outcome.

    An exception from `on_event` ends the agent, and so does `cancelled`, which is Ctrl-C for a run in a thread.
    """
    report = RunReport(conversation=launch.conversation)
    timed_out = False
    with log.span(
        name, "agent", workflow_id, parent_run_id, agent.name, run_id, project=project, model=launch.model
    ) as record:
        try:
            _drive(agent, launch, report, record, timeout, on_event, cancelled)
        except TimeoutError:
            report.error, report.fault = f"{agent.title} did not finish in {timeout:g} s", None
            timed_out = True
        except OverBudget:
            report.error, report.fault = f"{agent.title} was stopped at the budget", None
        finally:
            if not report.finished:
                # Agents run commands in process groups of their own, and end them on SIGTERM but cannot on SIGKILL.
                orphans.end(RUN_VARIABLE, record.run_id)
            agent.conclude(launch, report)
            _take_usage(agent, report, record)
        record.status, record.error = "failed" if report.error else "ok", report.error
    return RunOutcome(
        run_id=record.run_id,
        ok=not report.error,
        output=report.output,
        error=report.error,
        conversation=report.conversation,
        input_tokens=report.input_tokens,
        output_tokens=report.output_tokens,
        cost_usd=report.cost_usd,
        seconds=record.seconds,
        advice=report.advice,
        fault=report.fault if report.error else None,
        timed_out=timed_out,
        usage_reported=report.usage_reported,
        used_tools=report.used_tools,
    )


def _take_usage(agent: AgentAdapter, report: RunReport, record: log.Run) -> None:
    """Put what the run used into its record. One that was cut short has not said, and its transcript has."""
    if not report.usage_reported and (used := usage.between(agent, report.conversation, report.began)):
        report.usage_reported, report.cost_usd = True, used.cost_usd
        report.input_tokens, report.output_tokens = used.input_tokens, used.output_tokens
    record.usage_reported = report.usage_reported
    record.conversation, record.cost_usd = report.conversation, report.cost_usd
    record.input_tokens, record.output_tokens = report.input_tokens, report.output_tokens


def _drive(
    agent: AgentAdapter,
    launch: Launch,
    report: RunReport,
    record: log.Run,
    timeout: float | None,
    on_event: Callable[[Event], None] | None,
    cancelled: threading.Event | None,
) -> None:
    """Feed the agent's output to `report`, and keep it in the run's folder."""
    folder = log.folder(record.run_id)
    command = agent.headless(launch)
    environment = agents.environment(command)
    if launch.only_basic_variables:
        allowed = (*BASIC_VARIABLES, *agent.sign_in_variables(), *command.env)
        environment = {name: value for name, value in environment.items() if is_among(name, allowed)}
    environment[RUN_VARIABLE] = record.run_id
    if not shutil.which(agent.program, path=environment.get("PATH")):
        message = f"{agent.title} is not installed: there is no `{agent.program}` on PATH"
        raise RelayError(message, agent.install_command)
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    token_cap = usage.TokenCap(agent, launch.max_tokens, report.began)

    def keep_waiting() -> bool:
        if cancelled and cancelled.is_set():
            raise KeyboardInterrupt
        if time.monotonic() >= deadline:
            raise TimeoutError
        if report.conversation != record.conversation:  # so that its transcript can be found after a kill
            record.conversation = report.conversation
            log.save(record)
        if not report.finished and token_cap.is_passed(report.conversation):
            raise OverBudget
        return True

    # Files and not pipes for the prompt and stderr, so that neither side can block on a full one.
    with (
        tempfile.TemporaryFile(dir=folder) as prompt,
        open(folder / "stderr.log", "w+b") as stderr,
        closing(outputs.Log(folder / "output.jsonl")) as kept,
    ):
        prompt.write((command.stdin or "").encode(errors="replace"))
        prompt.seek(0)
        streams = {"stdin": prompt, "stdout": subprocess.PIPE, "stderr": stderr}
        with tethered(command.argv, cwd=launch.cwd, env=environment, **streams) as child:
            for line in lines(child, keep_waiting):
                kept.write(line)
                for event in _events(agent, line, report):
                    report.used_tools |= event.kind == "tool_call"
                    if on_event and (launch.stream or event.kind != "text_delta"):
                        on_event(event)
        if not report.error and (child.returncode or not report.finished):
            stderr.seek(0)
            said = " ".join(stderr.read()[-2000:].decode(errors="replace").strip().splitlines()[-3:])
            how = f"was killed by signal {-child.returncode}" if child.returncode < 0 else f"exited {child.returncode}"
            report.error = f"{agent.title} {how}: {said}" if said else f"{agent.title} {how} before it had finished"


def _events(agent: AgentAdapter, line: bytes, report: RunReport) -> list[Event]:
    try:
        return list(agent.read(json.loads(line), report))
    except (ValueError, LookupError, TypeError, AttributeError):
        # A wrapper's banner, the half line of a killed agent, or a shape from a newer program: not worth the run.
        return []
